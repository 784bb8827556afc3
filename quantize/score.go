package quantize

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// samplesToScore is how many calibration samples a result is scored on when there are no others.
const samplesToScore = 24

// affordableSamples is fewer than samplesToScore for a large model, whose check would outlast its calibration.
func affordableSamples(f form) int {
	const least, work = 8, 1.5e9
	return min(max(int(work/f.prices().work), least), samplesToScore)
}

// score runs the model as it was read back, and reports on the best samples at hand.
func (j *job) score(written *ir.Module, final *built, winner candidate) (err error) {
	result := j.result
	run := func(m *ir.Module, data dataset.Data, layers bool) (*compare.Report, error) {
		return compare.Run(j.ctx, j.reference, m, data, compare.Options{Runtime: j.Runtime, Layers: layers, Effort: cmp.Or(j.Effort, "standard")})
	}
	switch {
	case len(j.Eval) > 0:
		result.ScoredOn = "evaluation"
		result.Accuracy, err = run(written, j.Eval, j.Layers)
	case winner.report != nil:
		result.ScoredOn, result.Accuracy = "held-out", winner.report
		if _, err = run(written, j.raw.some(2).data, false); err == nil && j.Layers {
			result.Accuracy, err = run(winner.built.quantized, j.raw.heldOut.data, true)
		}
	case len(j.raw.data) > 0:
		result.ScoredOn = "calibration"
		result.Accuracy, err = run(written, j.samplesFor(result.Recipe).some(affordableSamples(final.form)).data, j.Layers)
	default:
		j.note("With no samples the model was read back and checked, but not run; --eval measures it.")
		return nil
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(j.raw.data, (*dataset.Set).Random) {
		j.note("The samples are random, so this file only shows that the model converts: its accuracy means nothing.")
		return nil
	}
	for _, warning := range result.Accuracy.Warnings {
		j.warn("%s", warning)
	}
	if shortfall := j.shortfall(result.Accuracy); shortfall != "" && len(result.Missed) == 0 {
		j.warn("the budget held on held-out calibration samples, but on the evaluation samples %s", shortfall)
	}
	j.warnOfLoss()
	return nil
}
