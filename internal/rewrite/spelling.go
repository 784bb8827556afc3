package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// mostRank is the most dimensions that LiteRT pads, slices and transposes in every type and kernel set.
const mostRank = 5

// spelling gathers the ops that are to replace one. Its shapes have -1 for a size that may change.
type spelling struct {
	made  graph.Replacement
	owner *ir.Value
	// budget is how many more elements of constants the pass may make, and failed says that the op must stay.
	budget *int
	failed bool
}

// spelled makes a rule of a function that gives a value equal to an op's first output, or nil to leave the op.
func spelled(budget *int, spell func(*spelling, *ir.Op) *ir.Value) graph.Rule {
	return func(e *graph.Editor, op *ir.Op) {
		if len(op.Outputs) == 0 {
			return
		}
		s := &spelling{owner: op.Outputs[0], budget: budget}
		result := spell(s, op)
		if result == nil || s.failed || result.DType != s.owner.DType {
			return
		}
		if len(s.made) == 0 || s.made[len(s.made)-1].Outputs[0] != result {
			s.made = append(s.made, graph.Copy(result, s.owner))
		}
		op.Outputs = op.Outputs[:1]
		e.Substitute(op, s.made, nil)
	}
}

// require gives up the spelling unless a condition holds, and reports whether it goes on.
func (s *spelling) require(holds bool) bool {
	s.failed = s.failed || !holds
	return !s.failed
}

func (s *spelling) afford(elements int) bool {
	if s.require(elements >= 0 && elements <= *s.budget) {
		*s.budget -= elements
	}
	return !s.failed
}

func (s *spelling) add(dtype ir.DType, shape ir.Shape, kind string, options ir.Options, inputs ...*ir.Value) *ir.Value {
	name := fmt.Sprintf("%s/%s_%d", s.owner.Name, strings.ToLower(kind), len(s.made))
	return s.made.Add(&ir.Value{Name: name, Tensor: ir.Tensor{Type: typeOf(dtype, shape)}}, kind, options, inputs...)
}

// apply adds an op whose result has the type and shape of its first operand.
func (s *spelling) apply(kind string, inputs ...*ir.Value) *ir.Value {
	return s.add(inputs[0].DType, graph.Pattern(inputs[0]), kind, nil, inputs...)
}

func typeOf(dtype ir.DType, pattern ir.Shape) ir.Type {
	t := ir.Type{DType: dtype, Shape: lists.Map(pattern, func(size int) int { return max(size, -size) })}
	if slices.Contains(pattern, -1) {
		t.Dynamic = slices.Clone(pattern)
	}
	return t
}

// elements is the product of some sizes, or -1 if one may change.
func elements(pattern ir.Shape) int {
	if slices.Contains(pattern, -1) {
		return -1
	}
	return pattern.Elements()
}

func (s *spelling) list(numbers ...int) *ir.Value { return s.table(ir.Shape{len(numbers)}, numbers...) }

func (s *spelling) scalar(number int) *ir.Value { return s.table(nil, number) }

func (s *spelling) table(shape ir.Shape, numbers ...int) *ir.Value {
	s.require(!slices.ContainsFunc(numbers, func(n int) bool { return n != int(int32(n)) }))
	v := graph.Indices(s.owner, "indices", numbers...)
	v.Shape = shape
	return v
}

func (s *spelling) cast(x *ir.Value, to ir.DType) *ir.Value {
	if x.DType == to {
		return x
	}
	return s.add(to, graph.Pattern(x), "CAST", ir.Options{"in_data_type": x.DType.String(), "out_data_type": to.String()}, x)
}

func (s *spelling) reshape(x *ir.Value, shape ...int) *ir.Value {
	if slices.Equal(graph.Pattern(x), shape) {
		return x
	}
	s.require(!slices.Contains(shape[slices.Index(shape, -1)+1:], -1))
	return s.add(x.DType, shape, "RESHAPE", nil, x, s.list(shape...))
}

// rearrange views x in one shape, makes axis order[k] of that the k-th, and gives the result another shape.
func (s *spelling) rearrange(x *ir.Value, view ir.Shape, order []int, result ...int) *ir.Value {
	order = slices.DeleteFunc(slices.Clone(order), func(axis int) bool { return view[axis] == 1 })
	if axes := slices.Sorted(slices.Values(order)); !slices.Equal(axes, order) && s.require(len(order) <= mostRank) {
		size := func(axis int) int { return view[axis] }
		x = s.add(x.DType, lists.Map(order, size), "TRANSPOSE", nil, s.reshape(x, lists.Map(axes, size)...), s.list(places(order, axes)...))
	}
	return s.reshape(x, result...)
}

// places gives the position of each item among others.
func places(items, among []int) []int {
	return lists.Map(items, func(item int) int { return slices.Index(among, item) })
}

// slice takes a part of the given shape from x. An axis whose size may change is taken to its end.
func (s *spelling) slice(x *ir.Value, begin, steps []int, shape ir.Shape) *ir.Value {
	if slices.Equal(graph.Pattern(x), shape) {
		return x
	}
	end, open := make([]int, len(shape)), 0
	for axis, count := range shape {
		if end[axis] = begin[axis] + max((count-1)*steps[axis]+1, 0); count < 0 {
			open |= 1 << axis
		}
	}
	return s.add(x.DType, shape, "STRIDED_SLICE", ir.Options{"end_mask": open}, x, s.list(begin...), s.list(end...), s.list(steps...))
}
