package quantize

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/compare"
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
	run := func(m *ir.Module, on *samples, layers bool) (*compare.Report, error) {
		return compare.Run(j.ctx, j.reference, m, on.data, compare.Options{Runtime: j.Runtime, Layers: layers, Effort: cmp.Or(j.Effort, "standard")})
	}
	// The check is of the written file on calibration samples, whatever else is scored.
	scored, check := j.samplesFor(result.Recipe).some(affordableSamples(final.form)), &compare.Report{}
	if len(scored.data) > 0 {
		if check, err = run(written, scored, j.Layers && len(j.Eval) == 0 && winner.report == nil); err != nil {
			return err
		}
	}
	switch {
	case len(j.Eval) > 0:
		result.ScoredOn, scored = "evaluation", &samples{data: j.Eval}
		result.Accuracy, err = run(written, scored, j.Layers)
	case winner.report != nil:
		result.ScoredOn, scored, result.Accuracy = "held-out", j.raw.heldOut, winner.report
		if j.Layers {
			result.Accuracy, err = run(winner.built.quantized, scored, true)
		}
	case len(scored.data) > 0:
		result.ScoredOn, result.Accuracy = "calibration", check
	default:
		j.note("Its accuracy is unknown: with no samples the model was not run. Some models lose much in this scheme, " +
			"so give --data, which lets qtool protect the layers that need it and measure the result.")
		return nil
	}
	if err != nil {
		return err
	}
	result.Inputs = final.inputRanges(check.Inputs)
	j.judge(winner, check, scored)
	return j.ctx.Err()
}

// inputRanges widens the ranges that some samples gave the inputs to those of all, where statistics have them.
func (f form) inputRanges(inputs []compare.Input) []compare.Input {
	inputs = slices.Clone(inputs)
	for _, port := range ports(f.module) {
		at := slices.IndexFunc(inputs, func(in compare.Input) bool { return in.Name == port.Name || in.Name == port.Signature+"/"+port.Name })
		if f.stats == nil || !port.Input || at < 0 || port.value.Origin != nil {
			continue
		}
		if s := f.stats.Of(port.value); s != nil {
			inputs[at].Min, inputs[at].Max = min(inputs[at].Min, s.Min), max(inputs[at].Max, s.Max)
		}
	}
	return inputs
}
