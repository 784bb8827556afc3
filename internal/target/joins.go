package target

import (
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

func (s speller) tile() { s.repeat(graph.ConstantInts(s.op.Inputs[1])) }

// broadcast serves attention in which several heads share their keys and values.
func (s speller) broadcast() {
	if s.x.Quant != nil && len(s.x.Shape) == len(s.y.Shape) {
		s.repeat(lists.Map(lists.Below(len(s.x.Shape)), func(axis int) int { return s.y.Shape[axis] / s.x.Shape[axis] }))
	}
}

func (s speller) repeat(multiples []int) {
	x := s.x
	if len(multiples) != len(x.Shape) || !s.Fixed(x) || slices.ContainsFunc(multiples, func(n int) bool { return n < 1 || n > longestList }) {
		return
	}
	for axis, copies := range multiples {
		if copies > 1 {
			x = s.join("axis_"+strconv.Itoa(axis), axis, slices.Repeat([]*ir.Value{x}, copies))
		}
	}
	if !s.Bypass(s.op, x) {
		s.finish("RESHAPE", x, graph.Indices(s.y, "shape", x.Shape...))
	}
}

func (s speller) shortenJoin() {
	rank, axis := len(s.y.Shape), s.op.Int("axis")
	unfit := func(v *ir.Value) bool { return len(v.Shape) != rank }
	if len(s.op.Inputs) > longestJoin && -rank <= axis && axis < rank && !slices.ContainsFunc(s.op.Inputs, unfit) {
		s.Become(s.op, s.op.Kind, s.op.Options, s.shorten("part", (axis+rank)%rank, s.op.Inputs)...)
	}
}

// join adds the ops that concatenate any number of parts.
func (s speller) join(name string, axis int, parts []*ir.Value) *ir.Value {
	parts = s.shorten(name, axis, parts)
	whole := graph.Reshaped(graph.Like(parts[0], s.y, name), func(shape ir.Shape) ir.Shape {
		for _, part := range parts[1:] {
			shape[axis] += part.Shape[axis]
		}
		return shape
	})
	whole.Dynamic = nil
	return s.Add(whole, "CONCATENATION", ir.Options{"axis": axis}, parts...)
}

// shorten joins runs of parts until one op can take those that are left.
func (s speller) shorten(name string, axis int, parts []*ir.Value) []*ir.Value {
	if len(parts) <= longestJoin {
		return parts
	}
	var runs []*ir.Value
	for run := range slices.Chunk(parts, longestJoin) {
		if len(run) > 1 {
			run = []*ir.Value{s.join(name+"_"+strconv.Itoa(len(runs)), axis, run)}
		}
		runs = append(runs, run...)
	}
	return s.shorten(name+"_of", axis, runs)
}
