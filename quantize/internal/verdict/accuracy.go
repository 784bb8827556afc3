package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// leastToJudge is the fewest samples that are likely to show an error which strikes one in twenty, such as clipping.
const leastToJudge = 45

// accuracy holds the scores to the budget, and says what to do about damage. It comes last, and settles the statement.
func (v *Verdict) accuracy(run Run) {
	report := run.Accuracy
	if report == nil {
		v.note("Its accuracy is unknown: with no samples the model was not run. Some models lose much in this scheme, " +
			"so give --data, which lets qtool protect the layers that need it and measure the result.")
		return
	}
	report.Judge(run.Budget)
	missed := run.missed()
	if refusal := cmp.Or(append([]string{missed}, v.Missed...)...); refusal != "" && report.Grade != "missed" {
		report.Grade, report.Verdict = "missed", "Not good enough: "+refusal+"."
	}
	if missed != "" {
		v.Missed = append(v.Missed, missed+"; "+run.Advise())
	}
	if slices.ContainsFunc(run.Data, (*dataset.Set).Random) {
		v.note("The samples are random, so this file only shows that the model converts: its accuracy means nothing.")
		return
	}
	if v.doubtSamples(run); missed != "" {
		return
	}
	texts := graph.AsDecoder(run.Model) != nil // Each has a hundred tokens or more.
	if run.HasBudget() && !texts {
		v.doubtBudget(run)
	}
	doubted := len(report.Warnings)+len(run.Check.Warnings)+len(v.Missed) > 0
	switch {
	case report.Damage != "":
		v.warn("%s; %s", run.damage(), run.Advise())
	case doubted || run.HasBudget():
	case texts && report.Grade != "good":
		v.note("So little text cannot rule out damage; give more with --eval.")
	case texts:
	case report.Grade != "good":
		v.note("These samples cannot rule out damage; give a few hundred with --eval.")
	case report.Samples < leastToJudge && report != run.Check:
		v.note("So few samples can miss rare errors, so even the interval may be too high; give a few hundred with --eval.")
	}
	if sqnr := report.WorstSQNR(); report.Damage == "" && sqnr < metric.SoundSQNR && !run.HasBudget() && !metric.TaskNamed(report.Task).Misleading {
		v.note("The outputs themselves have only %s. If the app uses their values in another way than this task, give --min-sqnr %d.",
			display.Decibels(sqnr), metric.SoundSQNR)
	}
	v.Sound = report.Grade == "good" && report.Soundness() >= metric.SoundSQNR && !doubted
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
	budgeted, _ := heldOut.Budgeted()
	if run.MaxDrop != nil && len(heldOut.Metrics) == 0 {
		v.note("With no labels, --max-drop bounds a figure that takes the float model for the truth: %s.", metric.Figures[budgeted.Name].Title)
	}
	needed := run.samplesToTell(heldOut)
	if needed <= heldOut.Samples || run.samplesToTell(run.Accuracy) <= run.Accuracy.Samples {
		return
	}
	v.SamplesNeeded = 2 * needed
	doubt := fmt.Sprintf("the worst SQNR may lie from %s dB, and rare errors go unseen", display.Interval(heldOut.WorstInterval()))
	if run.MinSQNR == nil && metric.Figures[budgeted.Name].Hits && !budgeted.Own {
		doubt = fmt.Sprintf("each is worth %.1f points", 100/float64(heldOut.Samples))
	} else if run.MinSQNR == nil {
		doubt = "rare errors go unseen among so few"
	}
	v.warn("qtool cannot tell whether the budget holds on fresh samples: it does on the %d that were held out, but %s; "+
		"that takes about %d samples in --data, or %d in --eval", heldOut.Samples, doubt, 2*needed, needed)
}

// samplesToTell is how many samples like those of a report would show that the budget holds.
func (run Run) samplesToTell(report *compare.Report) int {
	needed := float64(leastToJudge)
	if m, _ := report.Budgeted(); run.MaxDrop != nil && metric.Figures[m.Name].Hits && !m.Own {
		needed = max(needed, 200/max(*run.MaxDrop, 0.1)) // Two samples must fit in the budget.
	} else if run.MaxDrop != nil && m.DropError() > *run.MaxDrop {
		needed = max(needed, float64(report.Samples)*min(math.Pow(m.DropError()/max(*run.MaxDrop, 0.01), 2), 100))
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

func (run Run) damage() string {
	text := "quantization damaged " + run.Accuracy.Damage
	if run.Accuracy.Soundness() < metric.RuinedSQNR {
		text = "quantization badly damaged " + run.Accuracy.Damage
	}
	if run.Suspect != nil {
		text += ", probably since " + run.Suspect.Reason
	}
	return text
}
