package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

const (
	// An output is damaged under soundSQNR, where the error is a tenth of the signal, and badly under ruinedSQNR.
	soundSQNR, ruinedSQNR = 20, 10
	// leastToJudge is the fewest samples that are likely to show an error which strikes one in twenty, such as clipping.
	leastToJudge = 45
)

// soundness is the worst SQNR, where ids that are right nine times in ten count as [soundSQNR].
func soundness(o compare.Output) float64 {
	if o.ShareEqual != nil {
		return min(soundSQNR-10-10*math.Log10(1-*o.ShareEqual), metric.MaxSQNR)
	}
	return o.WorstSQNR()
}

// LeastSoundness is the soundness of the worst output, in dB.
func LeastSoundness(r *compare.Report) float64 {
	least := r.WorstSQNR()
	for _, o := range r.Outputs {
		least = min(least, soundness(o))
	}
	return least
}

// accuracy holds the scores to the budget, and says what to do about damage.
func (v *Verdict) accuracy(run Run) {
	report, goal := run.Accuracy, float64(soundSQNR)
	if report == nil {
		v.note("Its accuracy is unknown: with no samples the model was not run. Some models lose much in this scheme, " +
			"so give --data, which lets qtool protect the layers that need it and measure the result.")
		return
	}
	missed := run.missed()
	if run.MinSQNR != nil {
		goal = *run.MinSQNR
	} else if missed != "" {
		goal = max(goal, report.WorstSQNR()+10) // That is a third of the error.
	}
	if missed != "" {
		v.Missed = append(v.Missed, missed+"; "+run.Advise(goal))
	}
	if slices.ContainsFunc(run.Data, (*dataset.Set).Random) {
		v.note("The samples are random, so this file only shows that the model converts: its accuracy means nothing.")
		return
	}
	if v.doubtSamples(run); missed != "" {
		return
	}
	if run.HasBudget() {
		v.doubtBudget(run)
	}
	low, _ := report.WorstInterval()
	doubted := len(report.Warnings)+len(run.Check.Warnings)+len(v.Missed) > 0
	switch damage := run.damage(report); {
	case damage != "":
		v.warn("%s; %s", damage, run.Advise(max(goal, soundSQNR)))
	case doubted || run.HasBudget():
	case low < soundSQNR:
		v.note("These samples cannot rule out damage, which begins under %d dB; give a few hundred with --eval.", soundSQNR)
	case report.Samples < leastToJudge && report != run.Check:
		v.note("So few samples can miss rare errors, so even the interval may be too high; give a few hundred with --eval.")
	}
	v.Sound = min(low, LeastSoundness(report)) >= soundSQNR && !doubted
}

// doubtSamples passes on the doubts of the report that saw the most calibration samples, and those of the evaluation.
func (v *Verdict) doubtSamples(run Run) {
	check, format := run.Check, "%s"
	if run.Winner != nil && run.Winner.Report.Samples >= check.Samples {
		check = run.Winner.Report
	}
	if len(run.Eval) > 0 {
		format = "in the calibration samples, %s"
		for _, warning := range run.Accuracy.Warnings {
			v.warn("%s", warning)
		}
	}
	for _, warning := range check.Warnings {
		if !slices.Contains(v.Warnings, warning) {
			v.warn(format, warning)
		}
	}
}

// missed says how the result fails its budget, or the check for NaN and infinity.
func (run Run) missed() string {
	if fault := cmp.Or(run.Check.Shortfall(compare.Budget{}), run.Accuracy.Shortfall(compare.Budget{})); fault != "" || !run.HasBudget() {
		return fault
	}
	if shortfall := run.Winner.Report.Shortfall(run.Budget); shortfall != "" {
		return "the budget cannot be met, and the best model found was written: on held-out samples " + shortfall
	}
	if shortfall := run.Accuracy.Shortfall(run.Budget); shortfall != "" {
		return "the budget held on held-out calibration samples, but on the evaluation samples " + shortfall
	}
	return ""
}

// doubtBudget warns if neither the held-out samples nor those for evaluation can tell that the budget will hold.
func (v *Verdict) doubtBudget(run Run) {
	heldOut := run.Winner.Report
	needed := run.samplesToTell(heldOut)
	if needed <= heldOut.Samples || run.samplesToTell(run.Accuracy) <= run.Accuracy.Samples {
		return
	}
	v.SamplesNeeded = 2 * needed
	doubt := fmt.Sprintf("the worst SQNR may lie from %s dB, and rare errors go unseen", display.Interval(heldOut.WorstInterval()))
	if run.MinSQNR == nil {
		doubt = fmt.Sprintf("each is worth %.1f points", 100/float64(heldOut.Samples))
	}
	v.warn("qtool cannot tell whether the budget holds on fresh samples: it does on the %d that were held out, but %s; "+
		"that takes about %d samples in --data, or %d in --eval", heldOut.Samples, doubt, 2*needed, needed)
}

// samplesToTell is how many samples like those of a report would show that the budget holds.
func (run Run) samplesToTell(report *compare.Report) int {
	needed := float64(leastToJudge)
	if run.MaxDrop != nil {
		needed = max(needed, 200/max(*run.MaxDrop, 0.1)) // Two samples must fit in the budget.
	}
	if low, _ := report.WorstInterval(); run.MinSQNR != nil && low < *run.MinSQNR-search.Tolerance {
		// An interval narrows with the root of the count.
		tooWide := (report.WorstSQNR() - low) / (report.WorstSQNR() - *run.MinSQNR + search.Tolerance)
		needed = max(needed, float64(report.Samples)*max(tooWide*tooWide, 1.5))
	}
	if needed <= float64(report.Samples) {
		return report.Samples
	}
	unit := max(math.Pow(10, math.Floor(math.Log10(needed)))/2, 50)
	return int(math.Ceil(needed/unit) * unit)
}

// damage names the outputs that came out badly.
func (run Run) damage(report *compare.Report) string {
	var damaged []string
	for _, o := range report.Outputs {
		figure := display.Decibels(o.WorstSQNR())
		switch {
		case soundness(o) >= soundSQNR:
			continue
		case soundness(o) >= ruinedSQNR && (run.MaxDrop != nil || run.MinSQNR != nil && o.ShareEqual == nil):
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
	text := "damaged the output " + display.List(damaged, MostNamed)
	if run.Suspect != "" {
		text += ", probably since " + run.Suspect
	}
	switch {
	case len(damaged) == 0:
		return ""
	case LeastSoundness(report) < ruinedSQNR:
		return "quantization badly " + text
	}
	return "quantization " + text
}
