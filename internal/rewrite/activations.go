package rewrite

import (
	"math"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

type interval struct{ lo, hi float32 }

var infinity = float32(math.Inf(1))

// fusable holds the activations that integer kernels can fuse. Their bounds differ, so a search finds at most one.
var fusable = map[string]interval{"RELU": {0, infinity}, "RELU6": {0, 6}, "RELU_N1_TO_1": {-1, 1}}

// clampOf returns the operand and the bounds of an op that only clamps a float value.
func clampOf(op *ir.Op) (x *ir.Value, bounds interval, ok bool) {
	if bounds, ok := fusable[op.Kind]; ok {
		return op.Inputs[0], bounds, graph.IsFloat(op.Inputs[0])
	}
	x, limit, ok := graph.WithConstant(op)
	if !ok || op.Kind != "MAXIMUM" && op.Kind != "MINIMUM" {
		return nil, bounds, false
	}
	bound, ok := graph.Uniform(limit)
	bounds = interval{bound, infinity}
	if op.Kind == "MINIMUM" {
		bounds = interval{-infinity, bound}
	}
	return x, bounds, ok && graph.Fits(limit, x)
}

// nameClamp turns one or two clamps whose bounds are those of a named activation into that activation.
func nameClamp(e *graph.Editor, op *ir.Op) {
	x, outer, ok := clampOf(op)
	if !ok {
		return
	}
	become := func(x *ir.Value, bounds interval) bool {
		for kind, named := range fusable {
			if named == bounds {
				e.Become(op, kind, nil, x)
				return true
			}
		}
		return false
	}
	if before := e.Source(x, "MAXIMUM", "MINIMUM", "RELU", "RELU6", "RELU_N1_TO_1"); before != nil {
		if x, inner, ok := clampOf(before); ok && become(x, interval{max(inner.lo, outer.lo), min(inner.hi, outer.hi)}) {
			return
		}
	}
	become(x, outer)
}

// FuseActivation makes a lone activation part of the op before it, so that the range it cuts off costs no steps.
func FuseActivation(e *graph.Editor, op *ir.Op) {
	if _, ok := fusable[op.Kind]; !ok || !graph.IsFloat(op.Inputs[0]) {
		return
	}
	before := e.PrivateSource(op.Inputs[0],
		"CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "ADD", "SUB", "MUL")
	if before != nil {
		e.Become(op, before.Kind, graph.Activated(before.Options, op.Kind), before.Inputs...)
	}
}
