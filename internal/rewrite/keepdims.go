package rewrite

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// maxStatistic is how many ops may lie between a reduction and the reshape that restores its axes.
const maxStatistic = 6

var (
	reductions  = []string{"MEAN", "SUM"}
	elementwise = []string{"ADD", "SUB", "MUL", "RSQRT"}
)

// keepDims replaces a reshape that restores the axes of reductions, perhaps after arithmetic on their results, with
// reductions that keep them. PyTorch's exporter spells its norms in the first way, and all patterns know the second.
func keepDims(e *graph.Editor, op *ir.Op) {
	if op.Kind == "RESHAPE" && hasShape(e, op.Outputs[0]) && isStatistic(e, op.Inputs[0], op.Outputs[0].Shape, maxStatistic) {
		kind, options, inputs := withDims(e, e.Producer[op.Inputs[0]], op.Outputs[0])
		e.Become(op, kind, options, inputs...)
	}
}

// isStatistic reports whether v comes from single constants, and reductions that with keep_dims would have this shape.
func isStatistic(e *graph.Editor, v *ir.Value, shape ir.Shape, depth int) bool {
	if !graph.IsFloat(v) || depth < 0 {
		return false
	}
	if op := e.Source(v, elementwise...); op != nil {
		varying := slices.DeleteFunc(slices.Clone(op.Inputs), func(x *ir.Value) bool { return x.Const() && len(x.Shape) == 0 })
		return len(varying) > 0 && !slices.ContainsFunc(varying, func(x *ir.Value) bool {
			return !slices.Equal(x.Shape, v.Shape) || !isStatistic(e, x, shape, depth-1)
		})
	}
	op := e.Source(v, reductions...)
	if op == nil || !hasShape(e, op.Inputs[0]) || !op.Inputs[1].Const() {
		return false
	}
	kept := slices.Clone(op.Inputs[0].Shape)
	for _, axis := range graph.ConstantInts(op.Inputs[1]) {
		if axis < -len(kept) || axis >= len(kept) {
			return false
		}
		kept[(axis+len(kept))%len(kept)] = 1
	}
	return slices.Equal(kept, shape) && !slices.Equal(kept, op.Inputs[0].Shape)
}

// withDims spells an op of a statistic so that its result has the shape of like, and adds the ops that it then needs.
func withDims(e *graph.Editor, op *ir.Op, like *ir.Value) (kind string, options ir.Options, inputs []*ir.Value) {
	if slices.Contains(reductions, op.Kind) {
		var axes []int
		for axis, size := range op.Inputs[0].Shape {
			if size != like.Shape[axis] {
				axes = append(axes, axis)
			}
		}
		return op.Kind, ir.Options{"keep_dims": true}, []*ir.Value{op.Inputs[0], graph.Indices(op.Outputs[0], "axes", axes...)}
	}
	for _, v := range op.Inputs {
		if !v.Const() {
			kind, options, operands := withDims(e, e.Producer[v], like)
			v = e.Add(graph.Like(like, v, "kept"), kind, options, operands...)
		}
		inputs = append(inputs, v)
	}
	return op.Kind, op.Options, inputs
}
