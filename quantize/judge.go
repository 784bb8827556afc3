package quantize

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
)

const (
	// An output is damaged under soundSQNR, where the error is a tenth of the signal, and badly under ruinedSQNR.
	soundSQNR, ruinedSQNR = 20, 10
	// tolerance is how far, in dB, the interval may reach under a budget that is called met. Fresh samples are promised
	// to come within 2 dB; the rest is kept for the luck of a recipe that was chosen on the samples that score it.
	tolerance = 0.5
	// leastToJudge is the fewest samples that are likely to show an error which strikes one in twenty, such as clipping.
	leastToJudge = 45
)

// judge holds the scores to the budget, and says what to do about damage. check is of the written file.
func (j *job) judge(winner candidate, check *compare.Report, scored *samples) {
	result, goal := j.result, float64(soundSQNR)
	random := slices.ContainsFunc(j.raw.data, (*dataset.Set).Random)
	if j.MinSQNR != nil {
		goal = *j.MinSQNR
	}
	missed := j.missed(winner, check)
	if missed != "" && j.MinSQNR == nil {
		goal = max(goal, result.Accuracy.WorstSQNR()+10) // That is a third of the error.
	}
	if missed != "" {
		result.Missed = append(result.Missed, missed+"; "+j.advise(scored, goal))
	}
	if random {
		j.note("The samples are random, so this file only shows that the model converts: its accuracy means nothing.")
		return
	}
	j.warnOfSamples(winner, check)
	if missed != "" {
		return
	}
	if j.hasBudget() {
		j.doubtBudget(winner.report)
	}
	low, _ := result.Accuracy.WorstInterval()
	doubted := len(result.Accuracy.Warnings)+len(check.Warnings)+len(result.Missed) > 0
	switch damage := j.damage(result.Accuracy); {
	case damage != "":
		j.warn("%s; %s", damage, j.advise(scored, max(goal, soundSQNR)))
	case doubted || j.hasBudget():
	case low < soundSQNR:
		j.note("These samples cannot rule out damage, which begins under %d dB; give a few hundred with --eval.", soundSQNR)
	case result.Accuracy.Samples < leastToJudge && result.ScoredOn != "calibration":
		j.note("So few samples can miss rare errors, so even the interval may be too high; give a few hundred with --eval.")
	}
	result.sound = min(low, leastSoundness(result.Accuracy)) >= soundSQNR && !doubted
}

// warnOfSamples passes on the doubts of the report that saw the most calibration samples, and those of the evaluation.
func (j *job) warnOfSamples(winner candidate, check *compare.Report) {
	if winner.report != nil && winner.report.Samples >= check.Samples {
		check = winner.report
	}
	form := "%s"
	if len(j.Eval) > 0 {
		form = "in the calibration samples, %s"
		for _, warning := range j.result.Accuracy.Warnings {
			j.warn("%s", warning)
		}
	}
	for _, warning := range check.Warnings {
		if !slices.Contains(j.result.Warnings, warning) {
			j.warn(form, warning)
		}
	}
}

// missed says how the result fails its budget, or the check for NaN and infinity.
func (j *job) missed(winner candidate, check *compare.Report) string {
	for _, report := range []*compare.Report{check, j.result.Accuracy} {
		if fault := report.Shortfall(compare.Budget{}); fault != "" {
			return fault
		}
	}
	switch {
	case !j.hasBudget():
	case j.shortfall(winner.report) != "":
		return "the budget cannot be met, and the best model found was written: on held-out samples " + j.shortfall(winner.report)
	case j.shortfall(j.result.Accuracy) != "":
		return "the budget held on held-out calibration samples, but on the evaluation samples " + j.shortfall(j.result.Accuracy)
	}
	return ""
}

// doubtBudget warns if neither the held-out samples nor those for evaluation can tell that the budget will hold.
func (j *job) doubtBudget(heldOut *compare.Report) {
	needed := j.samplesToTell(heldOut)
	if needed <= heldOut.Samples || j.samplesToTell(j.result.Accuracy) <= j.result.Accuracy.Samples {
		return
	}
	j.result.Widening.SamplesNeeded = 2 * needed
	low, high := heldOut.WorstInterval()
	doubt := fmt.Sprintf("the worst SQNR may lie from %s dB, and rare errors go unseen", display.Interval(low, high))
	if j.MinSQNR == nil {
		doubt = fmt.Sprintf("each is worth %.1f points", 100/float64(heldOut.Samples))
	}
	j.warn("qtool cannot tell whether the budget holds on fresh samples: it does on the %d that were held out, but %s; "+
		"that takes about %d samples in --data, or %d in --eval", heldOut.Samples, doubt, 2*needed, needed)
}

// samplesToTell is how many samples like those of a report would show that the budget holds.
func (j *job) samplesToTell(report *compare.Report) int {
	needed := float64(leastToJudge)
	if j.MaxDrop != nil {
		needed = max(needed, 200/max(*j.MaxDrop, 0.1)) // Two samples must fit in the budget.
	}
	if low, _ := report.WorstInterval(); j.MinSQNR != nil && low < *j.MinSQNR-tolerance {
		// An interval narrows with the root of the count.
		tooWide := (report.WorstSQNR() - low) / (report.WorstSQNR() - *j.MinSQNR + tolerance)
		needed = max(needed, float64(report.Samples)*max(tooWide*tooWide, 1.5))
	}
	if needed <= float64(report.Samples) {
		return report.Samples
	}
	unit := max(math.Pow(10, math.Floor(math.Log10(needed)))/2, 50)
	return int(math.Ceil(needed/unit) * unit)
}

// damage names the outputs that came out badly.
func (j *job) damage(report *compare.Report) string {
	var damaged []string
	for _, o := range report.Outputs {
		figure := display.Decibels(o.WorstSQNR())
		switch {
		case soundness(o) >= soundSQNR:
			continue
		case soundness(o) >= ruinedSQNR && (j.MaxDrop != nil || j.MinSQNR != nil && o.ShareEqual == nil):
			continue // The budget says what loss the user accepts.
		case o.ShareEqual != nil:
			figure = display.Percent(*o.ShareEqual) + " equal"
		case o.Variation != nil && o.Variation.SQNR == o.WorstSQNR():
			figure += " about its mean"
		case o.WorstSQNR() < o.SQNR:
			figure += " in some columns"
		}
		damaged = append(damaged, fmt.Sprintf("%q (%s)", display.Short(o.Name, 40), figure))
	}
	text := "damaged the output " + display.List(damaged, mostNamed)
	if j.result.suspect != "" {
		text += ", probably since " + j.result.suspect
	}
	switch {
	case len(damaged) == 0:
		return ""
	case leastSoundness(report) < ruinedSQNR:
		return "quantization badly " + text
	}
	return "quantization " + text
}
