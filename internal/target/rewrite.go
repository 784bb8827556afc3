package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// Rewrite suits a canonical float module to the target, in place. It fixes shapes at the default sizes of the inputs,
// and spells the ops that the target lacks with ones that it has. Values that remain keep their IDs; new ones get new IDs.
func (t *Target) Rewrite(m *ir.Module) error {
	if !t.Embedded {
		return nil
	}
	return rewrite.Run(m, []rewrite.Pass{
		{Name: "fix-shapes", Run: fixShapesOf},
		{Name: "suit-target", Run: rewrite.Rules(respell(t.respelled))},
	}, nil)
}

// ForInt16 returns the pass that spells ops which the target lacks in int16 with ones that it has.
func (t *Target) ForInt16() rewrite.Pass {
	kinds := strings.Fields("HARD_SWISH PRELU RELU_0_TO_1 RELU_N1_TO_1 SQUARED_DIFFERENCE SUM")
	kinds = slices.DeleteFunc(kinds, func(kind string) bool { return t.Runs(kind, ir.Int16) && ops.Named(kind).Has(ops.Int16) })
	return rewrite.Pass{Name: "decompose-for-int16", Run: rewrite.Rules(respell(kinds), keepPositive)}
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
