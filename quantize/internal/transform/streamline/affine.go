package streamline

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// affine is activation(x·scale + shift), with an entry for each channel. Either list may be nil.
type affine struct {
	x            *ir.Value
	scale, shift []float32
	activation   string
}

// asAffine returns what op computes, or nil if that is no affine map by channel.
func asAffine(op *ir.Op) *affine {
	if op == nil {
		return nil
	}
	if op.Kind == "RELU" || op.Kind == "RELU6" || op.Kind == "RELU_N1_TO_1" {
		return &affine{x: op.Inputs[0], activation: op.Kind}
	}
	x, constant, ok := graph.WithConstant(op)
	if !ok {
		return nil
	}
	a, numbers := &affine{x: x, activation: graph.Activation(op)}, graph.PerChannel(constant, x)
	switch {
	case numbers == nil || !graph.Finite(numbers...):
		return nil
	case op.Kind == "MUL":
		a.scale = numbers
	case op.Kind == "ADD":
		a.shift = numbers
	case op.Kind == "SUB" && op.Inputs[0] == x:
		a.shift = lists.Map(numbers, func(x float32) float32 { return -x })
	case op.Kind == "SUB":
		a.scale, a.shift = slices.Repeat([]float32{-1}, len(numbers)), numbers
	default:
		return nil
	}
	return a
}

// uniform reports whether all channels are treated alike.
func (a *affine) uniform() bool {
	return len(slices.Compact(slices.Clone(a.scale))) <= 1 && len(slices.Compact(slices.Clone(a.shift))) <= 1
}
