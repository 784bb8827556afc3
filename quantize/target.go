package quantize

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
)

func (r Recipe) target() *target.Target { return target.Named(cmp.Or(r.Target, "litert")) }

// suitTarget fixes the shapes of the inputs, if the target needs that, and respells the ops that it lacks.
func (j *job) suitTarget(m *ir.Module) error {
	t := j.Recipe.target()
	if !t.Embedded {
		return t.Rewrite(j.ctx, m, j.Runtime)
	}
	sampled, err := firstShapes(retarget(j.raw.data, m))
	if err != nil {
		return err
	}
	for _, port := range ports(m) {
		if v := port.value; port.Input && slices.Contains(v.Dynamic, -1) {
			origin := "the model's default (--data would give it that of the samples)"
			if shape, known := sampled[v]; known {
				v.Shape, origin = shape, "that of the first sample"
			}
			j.noteForApps("The target needs fixed shapes, so input %q has %v, %s.", port.Name, v.Shape, origin)
		}
	}
	return t.Rewrite(j.ctx, m, j.Runtime)
}

// firstShapes gives each input its shape in the first sample.
func firstShapes(data dataset.Data) (map[*ir.Value]ir.Shape, error) {
	shapes := map[*ir.Value]ir.Shape{}
	for _, set := range data {
		var first dataset.Sample
		if err := set.Read(0, &first); err != nil {
			return nil, err
		}
		for i, port := range set.Signature.Inputs {
			shapes[set.Signature.Func.Inputs[port.Index]] = slices.Clone(first.Inputs[i].Shape)
		}
	}
	return shapes, nil
}

// rulesForTarget keeps in float the ops whose integer kernels would lose their state. A user's rule can undo that.
func (j *job) rulesForTarget(m *ir.Module) (rules []Rule) {
	stream := slices.ContainsFunc(j.raw.data, func(set *dataset.Set) bool { return set.SequenceLength > 1 })
	for _, op := range graph.Ops(m) {
		if j.Recipe.target().ForgetsState(op, stream) {
			rules = append(rules, Rule{IDs: []int{op.Outputs[0].ID}, Precision: "float", Reason: "CMSIS-NN's integer LSTM forgets its state between calls"})
		}
	}
	return rules
}

// checkAgainstTarget reports what the target would refuse as missed, and warns of what it would leave to the CPU.
func (j *job) checkAgainstTarget(written *ir.Module) {
	t := j.Recipe.target()
	findings := t.Check(written)
	if len(findings) == 0 && t.Embedded {
		j.note("Every op fits the target %s; `qtool inspect --target %[1]s` has the details.", t.Name)
	}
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
