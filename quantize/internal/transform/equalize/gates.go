package equalize

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// gate is an activation x·g(x) after a layer. A factor passes it once g gets the true x from a convolution of its own.
type gate struct {
	x *ir.Value
	// product is the HARD_SWISH, or the MUL of a SiLU, which also has a sigmoid.
	product, sigmoid *ir.Op
	// gains holds a factor for each channel of g, which the input gives up. A hard swish is only half open around
	// zero, so without it a small channel of the product would use half the range that it does in x.
	gains []float32
}

// gateAt returns the gate that op is part of, or nil.
func (q *equalizer) gateAt(op *ir.Op) *gate {
	if op.Kind != "HARD_SWISH" && op.Kind != "LOGISTIC" && op.Kind != "MUL" {
		return nil
	}
	g := &gate{x: op.Inputs[0], product: op}
	if op.Kind != "HARD_SWISH" {
		g.sigmoid = op
		for _, v := range op.Inputs {
			if op.Kind == "MUL" && q.Source(v, "LOGISTIC") != nil {
				g.sigmoid = q.Producer[v]
			}
		}
		g.x, g.product = g.sigmoid.Inputs[0], q.OnlyUser(g.sigmoid.Outputs[0])
		if g.sigmoid.Kind != "LOGISTIC" || g.product == nil || g.product.Kind != "MUL" || !slices.Contains(g.product.Inputs, g.x) ||
			graph.Activation(g.product) != "" {
			return nil
		}
	}
	layer := graph.AsLayer(q.Producer[g.x])
	if layer == nil || graph.Activation(layer.Op) != "" || len(q.Uses[g.x]) != len(g.product.Inputs) || len(g.x.Shape) != 4 {
		return nil
	}
	stats := q.statsOf(g.x)
	if stats == nil {
		return nil
	}
	g.gains = lists.Map(stats.ChannelMax, g.gainUpTo)
	if !q.Allowed.All(graph.ChannelMap(g.x, g.product.Outputs[0], g.gains, g.gains, "")) {
		return nil
	}
	return g
}

// gainUpTo is the largest gain that keeps a channel from the gate's clamp, even at half as much again as its extreme.
func (g *gate) gainUpTo(extreme float32) float32 {
	if g.sigmoid != nil {
		return 1
	}
	return 6 / min(3+1.5*max(extreme, 0), 6)
}

// floor is the x below which the gate is shut, to the precision of int8.
func (g *gate) floor() float32 {
	return float32(ops.Named(cmp.Or(g.sigmoid, &ir.Op{Kind: "HARD_SWISH"}).Kind).Saturation.At(8)[0])
}

// top is the value of the open gate. The input is divided by it too, so that the product needs no further factor.
func (g *gate) top() float32 {
	if g.sigmoid == nil {
		return 6
	}
	return 1
}

// split rewires a gate whose input has been divided by scale, and returns the convolution that undoes that.
func (q *equalizer) split(g *gate, scale []float32) *ir.Op {
	stats := q.statsOf(g.x)
	opening := graph.Like(g.x, g.product.Outputs[0], "gate")
	lo, hi, shift, activation := g.floor(), -g.floor(), float32(0), ""
	if g.sigmoid == nil {
		lo, hi, shift, activation = 0, 6, 3, "RELU6"
		*g.product = ir.Op{Kind: "MUL", Inputs: []*ir.Value{g.x, opening}, Outputs: g.product.Outputs}
	} else {
		g.sigmoid.Inputs[0] = opening
	}
	each := func(x float32) []float32 { return slices.Repeat([]float32{x}, len(scale)) }
	factors, shifts := slices.Clone(scale), each(shift)
	for c, gain := range g.gains {
		factors[c], shifts[c] = factors[c]*gain, shift*gain
	}
	conv := graph.ChannelMap(g.x, opening, factors, shifts, activation)
	q.openings, q.derived[opening] = append(q.openings, opening), ranged(stats.Count, each(lo), each(hi))

	visible, floor := slices.Clone(stats.ChannelMin), float32(math.Inf(1))
	for c := range visible {
		visible[c] = min(max(visible[c], g.floor()/scale[c]), stats.ChannelMax[c])
		floor = min(floor, visible[c])
	}
	q.derived[g.x], q.floors[g.x] = ranged(stats.Count, visible, stats.ChannelMax), floor
	return conv
}
