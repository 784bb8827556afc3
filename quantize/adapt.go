package quantize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/respell"
)

func (r Recipe) target() *target.Target { return target.Named(cmp.Or(r.Target, "litert")) }

func (r Recipe) checkTarget() error {
	switch t, s := r.target(), r.scheme(); {
	case t.Embedded && !r.calibrated():
		return optionError("the target %s has no float ops with smaller weights, which the scheme %s needs; use --scheme int8", t.Name, r.Scheme)
	case !slices.Contains(t.Activations, s.activations), s.weights == ir.Int4 && !t.Int4:
		return optionError("the target %s does not run the scheme %s; use --scheme int8", t.Name, r.Scheme)
	}
	return nil
}

// adapt changes the canonical module as the recipe's ports, target and scheme require.
func (j *job) adapt() error {
	r := j.Recipe
	known := map[int]bool{}
	for _, v := range j.source.Values() {
		known[v.ID] = true
	}
	if r.target().Embedded {
		if err := j.fixInputShapes(); err != nil {
			return err
		}
	}
	passes := []rewrite.Pass{{Name: "suit-target", Run: r.target().Rewrite}}
	if r.FoldMean != nil || r.FoldStd != nil {
		passes = append(passes, respell.FoldNormalization(r.FoldMean, r.FoldStd))
		j.note("The model now normalizes its own input: feed it pixels from 0 to 255.")
	}
	if r.scheme().activations == ir.Int16 && j.Stats == nil {
		passes = append(passes, respell.ForInt16(func(kind string) bool { return r.target().Runs(kind, ir.Int16) }))
	}
	if r.SplitOutputs {
		passes = append(passes, rewrite.Pass{Name: "split-outputs", Run: j.splitOutputs})
	}
	if err := rewrite.Run(j.source, passes, j.AfterPass); err != nil {
		return err
	}
	unmeasured := func(v *ir.Value) bool { return graph.IsFloat(v) && !v.Const() && !known[v.ID] }
	if j.Stats != nil && slices.ContainsFunc(j.source.Values(), unmeasured) {
		return errors.New("these options add values to the model that the statistics do not cover; give --data in place of --stats")
	}
	return nil
}

// fixInputShapes gives each input whose shape may change that of the first sample, which the target then keeps.
func (j *job) fixInputShapes() error {
	for _, set := range retarget(j.raw.data, j.source) {
		var first dataset.Sample
		if err := set.Read(0, &first); err != nil {
			return err
		}
		for i, port := range set.Signature.Inputs {
			if v := set.Signature.Func.Inputs[port.Index]; slices.Contains(v.Dynamic, -1) {
				v.Shape = slices.Clone(first.Inputs[i].Shape)
				j.note("The target needs fixed shapes, so input %q has that of the first sample, %v.", port.Name, v.Shape)
			}
		}
	}
	return nil
}

// unevenParts is the ratio of ranges from which the parts of an output are better off apart.
const unevenParts = 8

// splitOutputs tries splitting all outputs, to see which have parts of very different size.
func (j *job) splitOutputs(m *ir.Module) error {
	trial := m.Clone()
	splits := rewrite.SplitOutputs(trial, func(*ir.Value) bool { return true })
	trial.Number()
	if len(j.raw.data) == 0 {
		return optionError("--split-outputs needs samples: give --data")
	}
	stats, err := calibrate.Measure(j.ctx, trial, retarget(j.raw.some(samplesToScore).data, trial), calibrate.Options{Runtime: j.Runtime, RangesOnly: true})
	if err != nil {
		return err
	}
	uneven := map[*ir.Value]bool{}
	for _, split := range splits {
		var peaks []float32
		for _, port := range ports(trial) {
			if s := stats.Of(port.value); s != nil && !port.Input && port.Signature == split.Signature && slices.Contains(split.Parts, port.Name) {
				peaks = append(peaks, max(s.Max, -s.Min))
			}
		}
		for _, port := range ports(m) {
			if !port.Input && port.Signature == split.Signature && port.Name == split.Output {
				uneven[port.value] = len(peaks) > 1 && slices.Max(peaks) > unevenParts*slices.Min(peaks)
			}
		}
	}
	if splits = rewrite.SplitOutputs(m, func(v *ir.Value) bool { return uneven[v] }); len(splits) == 0 {
		j.warn("--split-outputs found no output that joins parts of very different size")
	}
	for _, split := range splits {
		j.note("The output %q is now %s; joined along axis %d, they give it back.", split.Output, strings.Join(split.Parts, ", "), split.Axis)
	}
	j.reference, j.raw.data, j.Eval = m, retarget(j.raw.data, m), retarget(j.Eval, m)
	return nil
}

// retarget returns the samples for a module whose signatures have the same inputs, and other outputs.
func retarget(data dataset.Data, m *ir.Module) (result dataset.Data) {
	for _, set := range data {
		copied := *set
		for _, entry := range m.Entries() {
			if entry.Key == set.Signature.Key {
				copied.Signature = entry
			}
		}
		result = append(result, &copied)
	}
	return result
}

// checkAgainstTarget reports what the target would refuse as missed, and warns of what it would leave to the CPU.
func (j *job) checkAgainstTarget(written *ir.Module) {
	t := j.Recipe.target()
	findings := t.Check(written)
	for len(findings) > 0 {
		first, before := findings[0], len(findings)
		findings = slices.DeleteFunc(findings, func(f target.Finding) bool { return f.Rule == first.Rule && f.Kind == first.Kind })
		text := fmt.Sprintf("on %s: %v", t.Name, first)
		if more := before - len(findings) - 1; more > 0 {
			text += fmt.Sprintf(" (and %d more like it)", more)
		}
		if first.Refused && t.Embedded {
			j.result.Missed = append(j.result.Missed, text)
		} else {
			j.warn("%s", text)
		}
	}
}
