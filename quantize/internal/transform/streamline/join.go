package streamline

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// joinAffine makes a depthwise convolution of a MUL and an ADD by channel, such as a batch norm that follows a sum.
func (o Options) joinAffine(e *graph.Editor, op *ir.Op) {
	add := asAffine(op)
	if add == nil || add.shift == nil || add.scale != nil {
		return
	}
	mul := asAffine(e.PrivateSource(add.x, "MUL"))
	if mul == nil || mul.uniform() || e.Producer[mul.x] == nil {
		return
	}
	x, y := mul.x, op.Outputs[0]
	if len(x.Shape) == 4 {
		e.Substitute(op, graph.Replacement{graph.ChannelMap(x, y, mul.scale, add.shift, add.activation)}, o.Allowed)
		return
	}
	shape, ok := reshapeOperand(e, y)
	if !ok || len(x.Shape) > 4 {
		return
	}
	asImage := func(s ir.Shape) ir.Shape {
		return slices.Insert(s, min(1, len(s)-1), slices.Repeat([]int{1}, 4-len(s))...)
	}
	image, mapped := graph.Reshaped(graph.Like(x, y, "image"), asImage), graph.Reshaped(graph.Like(x, y, "mapped"), asImage)
	var s graph.Replacement
	s.Add(image, "RESHAPE", nil, x, graph.Indices(image, "shape", asImage(slices.Clone(shape))...))
	s = append(s, graph.ChannelMap(image, mapped, mul.scale, add.shift, add.activation))
	s.Add(y, "RESHAPE", nil, mapped, graph.Indices(y, "shape", shape...))
	e.Substitute(op, s, o.Allowed)
}

// reshapeOperand returns a shape that gives v its own at every size, which takes at most one dimension that varies.
func reshapeOperand(e *graph.Editor, v *ir.Value) (ir.Shape, bool) {
	if e.Fixed(v) {
		return v.Shape, true
	}
	open := slices.Index(v.Dynamic, -1)
	return v.Dynamic, open >= 0 && !slices.Contains(v.Dynamic[open+1:], -1)
}
