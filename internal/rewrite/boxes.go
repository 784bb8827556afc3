package rewrite

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// rows sees the operand of a gather or scatter as rows along one axis, which GATHER can pick. That axis joins those
// from the first to the last that a box does not simply cover.
type rows struct {
	hlo.Slicing
	// The operand's shape is before, joined and after. box is the part of Box that lies in joined.
	before, joined, after, box ir.Shape
	// natural lists the axes of the boxes, by their places in Order, as they are when rows have been picked.
	natural []int
}

func rowsOf(s hlo.Slicing, operand ir.Shape) rows {
	addressed := slices.DeleteFunc(lists.Below(len(operand)), func(axis int) bool {
		return s.Box[axis] == operand[axis] && !slices.Contains(s.Indexed, axis)
	})
	first, end := addressed[0], addressed[len(addressed)-1]+1
	ahead, _ := slices.BinarySearch(s.Kept, first)
	all, batch := lists.Below(len(s.Order)), len(s.Batch)
	natural := slices.Concat(all[batch:][:ahead], all[:batch], all[batch+ahead:])
	return rows{s, operand[:first], operand[first:end], operand[end:], s.Box[first:end], natural}
}

// with gives the shape of so many rows.
func (r rows) with(count ...int) ir.Shape { return slices.Concat(r.before, count, r.after) }

// byEntry gives a number for each entry of an index vector, from its axis among the joined ones.
func (r rows) byEntry(number func(axis int) int) []int {
	return lists.Map(r.Indexed, func(axis int) int { return number(axis - len(r.before)) })
}

// corners gives the index vectors as the rows of an int32 matrix, held between two bounds.
func (s *spelling) corners(r rows, indices *ir.Value, least, most func(axis int) int) *ir.Value {
	view := slices.Insert(slices.Clone(r.Batch), r.VectorAxis, len(r.Indexed))
	order := append(slices.Delete(lists.Below(len(view)), r.VectorAxis, r.VectorAxis+1), r.VectorAxis)
	bound := func(of func(int) int) *ir.Value { return s.cast(s.list(r.byEntry(of)...), indices.DType) }
	vectors := s.rearrange(indices, view, order, elements(r.Batch), len(r.Indexed))
	return s.cast(s.apply("MINIMUM", s.apply("MAXIMUM", vectors, bound(least)), bound(most)), ir.Int32)
}

// rowNumbers gives, for each corner, the numbers of the rows in its box.
func (s *spelling) rowNumbers(r rows, corners *ir.Value) *ir.Value {
	strides, count := hlo.Strides(r.joined), elements(r.Batch)
	numbers := corners
	if steps := r.byEntry(func(axis int) int { return strides[axis] }); slices.Max(steps) > 1 {
		numbers = s.apply("MUL", numbers, s.list(steps...))
	}
	if len(r.Indexed) > 1 {
		numbers = s.add(ir.Int32, ir.Shape{count, 1}, "SUM", ir.Options{"keep_dims": true}, numbers, s.list(1))
	}
	if cells := r.box.Elements(); cells > 1 && s.afford(cells) {
		numbers = s.add(ir.Int32, ir.Shape{count, cells}, "ADD", nil, numbers, s.list(hlo.Offsets(r.box, strides)...))
	}
	return numbers
}

func spellGather(s *spelling, op *ir.Op) *ir.Value {
	x, indices := op.Inputs[0], op.Inputs[1]
	slicing, err := hlo.Gather(op, graph.Pattern(x), graph.Pattern(indices))
	if err != nil || !isPlain(x.DType) || !isIndex(indices.DType) || len(slicing.Indexed) == 0 || slices.Contains(slicing.Box, 0) {
		return nil
	}
	r := rowsOf(slicing, x.Shape)
	corners := s.corners(r, indices, func(int) int { return 0 }, func(axis int) int { return r.joined[axis] - r.box[axis] })
	numbers := s.rowNumbers(r, corners)
	table := s.reshape(x, r.with(r.joined.Elements())...)
	picked := s.add(x.DType, r.with(graph.Pattern(numbers)...), "GATHER", ir.Options{"axis": len(r.before)}, table, numbers)
	shape := r.Shape()
	view := lists.Map(places(r.natural, r.Order), func(axis int) int { return shape[axis] })
	return s.rearrange(picked, view, places(r.Order, r.natural), shape...)
}

// Beyond these, sums of updates would cost more as a product of matrices than LiteRT's scatter does.
const (
	mostSummedRows  = 1024
	mostSummedPairs = 1 << 22
)

// spellScatter leaves a scatter that may combine several updates in one element, unless it replaces or adds.
// No builtin op does that in integers.
func spellScatter(s *spelling, op *ir.Op) *ir.Value {
	x, indices, updates := op.Inputs[0], op.Inputs[1], op.Inputs[2]
	combination, _ := hlo.Combination(op)
	slicing, err := hlo.Scatter(op, graph.Pattern(x), graph.Pattern(indices), graph.Pattern(updates))
	if err != nil || !graph.IsFloat(x) || !graph.IsFloat(updates) || !isIndex(indices.DType) || len(slicing.Indexed) == 0 || elements(slicing.Batch) < 0 {
		return nil
	}
	r := rowsOf(slicing, x.Shape)
	old, count := r.joined.Elements(), r.Batch.Elements()*r.box.Elements()
	targets := s.targets(r, indices)
	distinct := r.Batch.Elements() == 1 || s.distinct(targets)
	arranged := func(shape ...int) *ir.Value {
		return s.rearrange(updates, updates.Shape, places(r.natural, r.Order), shape...)
	}
	placedOn := func(background *ir.Value) *ir.Value {
		return s.replaceRows(r, background, arranged(r.with(count)...), targets)
	}
	number := func(value float32) *ir.Value { return graph.Constant(s.owner, "number", nil, value) }
	switch neutral, hasNeutral := map[string]float32{"ADD": 0, "MUL": 1}[combination]; {
	case combination == hlo.Replace:
		return placedOn(x)
	case distinct && (combination == "MAXIMUM" || combination == "MINIMUM"):
		return s.apply(combination, x, placedOn(x))
	case distinct && hasNeutral:
		return s.apply(combination, x, placedOn(s.add(x.DType, x.Shape, "FILL", nil, s.list(x.Shape...), number(neutral))))
	case combination == "ADD" && old <= mostSummedRows && old*count <= mostSummedPairs && (!updates.Const() || graph.Finite(updates.Floats()...)):
		outer, inner := r.before.Elements(), r.after.Elements()
		hits := s.add(x.DType, ir.Shape{old, count}, "ONE_HOT", ir.Options{"axis": 0}, targets, s.scalar(old), number(1), number(0))
		sums := s.add(x.DType, ir.Shape{outer, old, inner}, "BATCH_MATMUL", nil, hits, arranged(outer, count, inner))
		return s.apply("ADD", x, s.reshape(sums, x.Shape...))
	}
	return nil
}

// replaceRows lays the updates after the rows of x, and picks each row from the last place that has it.
func (s *spelling) replaceRows(r rows, x, updates, targets *ir.Value) *ir.Value {
	old, all := r.joined.Elements(), r.joined.Elements()+targets.Shape.Elements()
	numbers := func(from, to int) *ir.Value {
		return s.add(ir.Int32, ir.Shape{to - from}, "RANGE", nil, s.scalar(from), s.scalar(to), s.scalar(1))
	}
	last := s.add(ir.Int32, ir.Shape{old}, "UNSORTED_SEGMENT_MAX", nil, numbers(old, all), targets, s.scalar(old))
	sources, axis := s.apply("MAXIMUM", last, numbers(0, old)), ir.Options{"axis": len(r.before)}
	both := s.add(x.DType, r.with(all), "CONCATENATION", axis, s.reshape(x, r.with(old)...), updates)
	return s.reshape(s.add(x.DType, r.with(old), "GATHER", axis, both, sources), x.Shape...)
}

// distinct computes the ops so far if it can, and reports whether no row is then named twice.
func (s *spelling) distinct(targets *ir.Value) bool {
	for !s.failed && len(s.made) > 0 && !slices.ContainsFunc(s.made[0].Inputs, varies) && evaluate(s.made[0]) {
		s.made = s.made[1:]
	}
	inside := slices.DeleteFunc(graph.ConstantInts(targets), func(row int) bool { return row < 0 })
	return targets.Const() && len(lists.Set(inside...)) == len(inside)
}

// targets gives the row that each row of a scatter's updates goes to, or -1 if that is out of range.
func (s *spelling) targets(r rows, indices *ir.Value) *ir.Value {
	count, cells, entries := r.Batch.Elements(), r.box.Elements(), len(r.Indexed)
	corners := s.corners(r, indices, func(axis int) int { return -r.box[axis] }, func(axis int) int { return r.joined[axis] })
	if !s.afford(cells) || !s.afford(cells*entries) {
		return corners
	}
	var within []int
	for _, axis := range r.Indexed {
		along := make([]int, len(r.box))
		along[axis-len(r.before)] = 1
		within = append(within, hlo.Offsets(r.box, along)...)
	}
	shape := ir.Shape{count, entries, cells}
	at := s.add(ir.Int32, shape, "ADD", nil, s.reshape(corners, count, entries, 1), s.table(shape[1:], within...))
	last := s.table(ir.Shape{entries, 1}, r.byEntry(func(axis int) int { return r.joined[axis] - 1 })...)
	fits := s.add(ir.Bool, shape, "EQUAL", nil, at, s.apply("MINIMUM", s.apply("MAXIMUM", at, s.scalar(0)), last))
	inside := s.add(ir.Bool, ir.Shape{count, cells}, "REDUCE_ALL", nil, fits, s.list(1))
	return s.reshape(s.add(ir.Int32, inside.Shape, "SELECT_V2", nil, inside, s.rowNumbers(r, corners), s.scalar(-1)), count*cells)
}
