package pipeline

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

const keepingComposites = "keep-composites"

// keepComposites puts back the composites whose ops stay float, for which delegates have faster kernels.
func keepComposites(_ context.Context, b *Build) error {
	b.Float = b.Float.Clone()
	return rewrite.Run(b.Float, []rewrite.Pass{{Name: keepingComposites, Run: func(m *ir.Module) error {
		if !slices.ContainsFunc(graph.Ops(b.Reference), rewrite.IsComposite) {
			return nil
		}
		kept, err := rewrite.WithComposites(b.Reference, func(int) bool { return true })
		if err == nil && b.Recipe.Calibrated() {
			kept, err = keepFloatComposites(b, kept)
		}
		if err == nil && kept != nil {
			*m = *kept
		}
		return err
	}}}, b.Watch)
}

// keepFloatComposites chooses, under an integer scheme, among the composites of whole. It returns nil if none is kept.
func keepFloatComposites(b *Build, whole *ir.Module) (*ir.Module, error) {
	r, named := b.Recipe, map[*ir.Op]bool{}
	for _, rule := range r.Rules {
		if rule.NamesComposites() {
			for _, op := range rule.Covered(whole) {
				named[op] = true
			}
		}
	}
	choices, keep := r.Choices(whole), map[int]bool{}
	var implied []int
	for _, op := range graph.Ops(whole) {
		switch {
		case !rewrite.IsComposite(op):
		// The values that methods make are numbered in their order, so rules by number need the graph that they were made for.
		case r.IntegerOnly() || b.Stored != nil || len(op.Outputs) == 0 || r.Numbered() && !named[op] || !staysFloat(op, choices):
			b.Inlined = append(b.Inlined, op.Text("name"))
		default:
			if keep[op.Outputs[0].ID] = true; !named[op] {
				implied = append(implied, op.Outputs[0].ID)
			}
		}
	}
	if len(implied) > 0 { // So a saved recipe keeps the same ones.
		rule := recipe.Rule{Op: ops.Composite, IDs: implied, Precision: "float", Reason: "a composite of float ops is kept whole"}
		b.Recipe.Rules = append(slices.Clip(r.Rules), rule)
	}
	if len(keep) == 0 {
		return nil, nil
	}
	return rewrite.WithComposites(b.Reference, func(number int) bool { return keep[number] })
}

// staysFloat reports whether nothing in a composite is to be integer, but for moves between float ops.
func staysFloat(composite *ir.Op, choices map[*ir.Op]plan.Choice) bool {
	floats, moves := false, false
	for _, op := range graph.Called(composite) {
		switch row := ops.Named(op.Kind); {
		case !slices.ContainsFunc(slices.Concat(op.Inputs, op.Outputs), graph.IsFloat):
		case choices[op].Activations == ir.Float32 || !row.Has(ops.Int8) && !row.Has(ops.Int16):
			floats = true
		case len(op.Calls) > 0 || slices.Contains(plan.Rearrangers, op.Kind):
			moves = true
		default:
			return false
		}
	}
	return floats || !moves
}
