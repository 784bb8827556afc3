package rewrite

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// delayBroadcast lets constants fold through a BROADCAST_TO whose result is too large to store, as attention masks are.
// An op that broadcasts by itself reads the small constant. If it reads only constants, the broadcast moves behind it.
func delayBroadcast(e *graph.Editor, op *ir.Op) {
	if !slices.Contains([]string{"ADD", "SUB", "MUL", "SELECT_V2"}, op.Kind) || !hasShape(e, op.Outputs[0]) {
		return
	}
	y, small := op.Outputs[0], slices.Clone(op.Inputs)
	for i, v := range op.Inputs {
		if source := e.Source(v, "BROADCAST_TO"); source != nil && source.Inputs[0].Const() {
			small[i] = source.Inputs[0]
		}
	}
	switch {
	case slices.Equal(small, op.Inputs):
	case slices.ContainsFunc(small, func(v *ir.Value) bool { return hasShape(e, v) && slices.Equal(v.Shape, y.Shape) }):
		e.Become(op, op.Kind, op.Options, small...)
	case !slices.ContainsFunc(small, func(v *ir.Value) bool { return !v.Const() }):
		folded := graph.Like(y, y, "small")
		folded.Shape = nil
		if evaluate(&ir.Op{Kind: op.Kind, Options: op.Options, Inputs: small, Outputs: []*ir.Value{folded}}) {
			e.Become(op, "BROADCAST_TO", nil, folded, graph.Indices(y, "shape", y.Shape...))
		}
	}
}
