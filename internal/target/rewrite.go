package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Rewrite suits a canonical float module to the target, in place. It fixes shapes at the default sizes of the inputs,
// and spells the ops that the target lacks with ones that it has. Values that remain keep their IDs; new ones get new IDs.
func (t *Target) Rewrite(ctx context.Context, m *ir.Module, opts runtime.Options) error {
	if !t.FixesShapes() {
		return nil
	}
	return rewrite.Run(m, []rewrite.Pass{
		{Name: "fix-shapes", Run: func(m *ir.Module) error { return fixShapesOf(ctx, m, opts) }},
		{Name: "suit-target", Run: rewrite.Rules(legalize(t.legalized), legalizeDeepPRelu)},
	}, nil)
}

// fixShapesOf gives each value the shape that it has when the inputs have their default sizes,
// and then folds the ops that worked shapes out. Embedded runtimes take declared shapes on trust.
func fixShapesOf(ctx context.Context, m *ir.Module, opts runtime.Options) error {
	open := func(v *ir.Value) bool { return v.Dynamic != nil || v.Unranked }
	if !slices.ContainsFunc(m.Values(), open) {
		return nil
	}
	shapes, err := rewrite.ObserveShapes(ctx, m, opts)
	if err != nil {
		return fmt.Errorf("running the model on zeros, to learn its shapes: %w", err)
	}
	for _, v := range m.Values() {
		switch seen := shapes[v.ID]; len(seen) {
		case 0: // In a branch that zeros do not take.
			v.Dynamic = nil
		case 1:
			v.Shape, v.Dynamic, v.Unranked = seen[0], nil, false
		}
	}
	return rewrite.Canonicalize(m)
}

// legalizeDeepPRelu serves a PRELU of over four dimensions, which the planner would leave in float.
func legalizeDeepPRelu(e *graph.Editor, op *ir.Op) {
	if op.Kind == "PRELU" && len(op.Outputs[0].Shape) > 4 {
		legalize([]string{op.Kind})(e, op)
	}
}

// ForInt16 spells, in place, the ops that the target lacks in int16 with ones that it has.
func (t *Target) ForInt16(m *ir.Module) error {
	kinds := strings.Fields("HARD_SWISH PRELU RELU_0_TO_1 RELU_N1_TO_1 SQUARED_DIFFERENCE")
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return t.Runs(kind, ir.Int16) && ops.Named(kind).Has(ops.Int16) })
	return rewrite.Rules(legalize(kinds), t.sumToMean, keepPositive)(m)
}

// sumToMean serves SUM, whose int16 kernel cannot rescale, unless an accelerator would take only the int8 sum.
func (t *Target) sumToMean(e *graph.Editor, op *ir.Op) {
	if op.Kind != "SUM" {
		return
	}
	x, y := op.Inputs[0], op.Outputs[0]
	if !graph.IsFloat(y) || !e.Fixed(x) || !op.Inputs[1].Const() || y.Shape.Elements() == 0 {
		return
	}
	var s graph.Replacement
	mean := s.Add(graph.Like(y, y, "mean"), "MEAN", op.Options, op.Inputs...)
	s.Add(y, "MUL", nil, mean, graph.Constant(y, "count", nil, float32(x.Shape.Elements()/y.Shape.Elements())))
	e.Substitute(op, s, func(part *ir.Op) bool {
		return !t.Offloads(part, Precision{Activations: ir.Int16}) || t.Offloads(op, Precision{Activations: ir.Int8})
	})
}

// keepPositive clamps a sum or difference that RSQRT reads. An int16 range includes negative values, and if rounding
// makes one, LiteRT stops with an error.
func keepPositive(e *graph.Editor, op *ir.Op) {
	if op.Kind != "RSQRT" {
		return
	}
	if sum := e.PrivateSource(op.Inputs[0], "ADD", "SUB"); sum != nil && graph.Activation(sum) == "" {
		sum.Options = graph.Activated(sum.Options, "RELU")
	}
}
