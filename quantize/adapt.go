package quantize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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
	if err := rewrite.Run(j.source, j.adaptations(), j.AfterPass); err != nil {
		return err
	}
	if r.folds() {
		j.noteForApps("The model now normalizes its own input: feed it pixels from 0 to 255.")
	}
	unmeasured := func(v *ir.Value) bool { return graph.IsFloat(v) && !v.Const() && !known[v.ID] }
	if j.Stats != nil && slices.ContainsFunc(j.source.Values(), unmeasured) {
		return errors.New("these options add values to the model that the statistics do not cover; give --data in place of --stats")
	}
	return nil
}

func (j *job) adaptations() []rewrite.Pass {
	r := j.Recipe
	passes := []rewrite.Pass{{Name: "drop-save-restore", Run: rewrite.Sure(dropSaveRestore)}}
	// Splitting makes a new reference, which must still take the user's samples and owe nothing to the target.
	if r.SplitOutputs {
		passes = append(passes, rewrite.Pass{Name: "split-outputs", Run: j.splitOutputs})
	}
	passes = append(passes, rewrite.Pass{Name: "suit-target", Run: j.suitTarget})
	if r.folds() {
		passes = append(passes, respell.FoldNormalization(r.FoldMean, r.FoldStd))
	}
	if r.scheme().activations == ir.Int16 && j.Stats == nil {
		passes = append(passes, respell.ForInt16(func(kind string) bool { return r.target().Runs(kind, ir.Int16) }))
	}
	return passes
}

func (j *job) suitTarget(m *ir.Module) error {
	if j.Recipe.target().Embedded {
		if err := j.fixInputShapes(m); err != nil {
			return err
		}
	}
	return j.Recipe.target().Rewrite(m)
}

// fixInputShapes gives each input whose shape may change that of the first sample, which the target then keeps.
func (j *job) fixInputShapes(m *ir.Module) error {
	for _, set := range retarget(j.raw.data, m) {
		var first dataset.Sample
		if err := set.Read(0, &first); err != nil {
			return err
		}
		for i, port := range set.Signature.Inputs {
			if v := set.Signature.Func.Inputs[port.Index]; slices.Contains(v.Dynamic, -1) {
				v.Shape = slices.Clone(first.Inputs[i].Shape)
				j.noteForApps("The target needs fixed shapes, so input %q has that of the first sample, %v.", port.Name, v.Shape)
			}
		}
	}
	return nil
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
