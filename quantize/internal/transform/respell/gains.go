package respell

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

// layerScale finds a product of a layer's result and a gain for each channel. The layer is nil for any other op.
func layerScale(links graph.Links, op *ir.Op) (x *ir.Value, layer *graph.Layer, gains []float32) {
	x, constant, ok := graph.WithConstant(op)
	if y := op.Outputs[0]; !ok || graph.Activation(op) != "" || len(x.Shape) >= len(y.Shape) || x.Shape.Elements() != y.Shape.Elements() || y.Dynamic != nil {
		return nil, nil, nil
	}
	if gains = graph.PerChannel(constant, op.Outputs[0]); gains == nil || len(gains) != graph.Channels(x) || !graph.Finite(gains...) {
		return nil, nil, nil
	}
	return x, graph.AsLayer(links.PrivateSource(x, "FULLY_CONNECTED")), gains
}

// pastGains returns an edit that has the dense layers which read y read the norm that y is a scaled and shifted copy of, or nil.
// That leaves the gains to the skip of a post-norm block, where a rotation can take them in.
func pastGains(links graph.Links, shared func(*ir.Value) bool, y *ir.Value) func() {
	var readers []*graph.Layer
	for _, use := range links.Uses[y] {
		if l := graph.AsDense(use.Op); l != nil && l.Data() == y && !shared(l.Weights()) {
			readers = append(readers, l)
		}
	}
	if readers == nil {
		return nil
	}
	var maps [][2][]float32
	x := y
	for op := links.Producer[x]; op != nil && graph.Activation(op) == ""; op = links.Producer[x] {
		before, scale, shift := transform.Gains(op)
		if operand, constant, ok := graph.WithConstant(op); ok && op.Kind == "ADD" && graph.PerChannel(constant, operand) != nil {
			before, shift = operand, graph.PerChannel(constant, operand)
		} else if op.Kind == "RESHAPE" && graph.KeepsChannels(op) {
			before = op.Inputs[0]
		}
		if before == nil {
			break
		}
		x, maps = before, append(maps, [2][]float32{scale, shift})
	}
	norm := links.Source(x, "MUL")
	if norm == nil || x == y || !slices.Equal(x.Shape, y.Shape) ||
		!slices.ContainsFunc(norm.Inputs, func(v *ir.Value) bool { return links.Source(v, "RSQRT") != nil }) {
		return nil
	}
	return func() {
		for _, l := range readers {
			for _, m := range maps {
				l.MapInput(m[0], m[1])
			}
			l.Inputs[0] = x
		}
	}
}
