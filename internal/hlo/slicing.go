// Package hlo reads and checks the options of StableHLO ops, for their kernels and for the rewrites that replace them.
package hlo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Slicing says how a gather or scatter addresses its operand. Each vector of the indices gives the corner of a box.
// The boxes together are a gather's result, or a scatter's updates.
type Slicing struct {
	// Box has a size for each axis of the operand, and Kept lists the axes that the boxes do not drop.
	Box  ir.Shape
	Kept []int
	// Indexed gives the axis of the operand for each entry of a vector.
	Indexed []int
	// VectorAxis is the axis of the indices along which the vectors lie, or their rank. Batch holds the other sizes.
	VectorAxis int
	Batch      ir.Shape
	// Order gives, for each axis of the boxes, its place among the axes of Batch and then those of Kept.
	Order []int
}

// Gather describes a STABLEHLO_GATHER.
func Gather(op *ir.Op, operand, indices ir.Shape) (Slicing, error) {
	s, err := newSlicing(op, operand, indices, "offset_dims", "collapsed_slice_dims", "start_index_map")
	if err != nil {
		return s, err
	}
	s.Box = op.Ints("slice_sizes")
	return s, s.checkBox(operand)
}

// Scatter describes a STABLEHLO_SCATTER.
func Scatter(op *ir.Op, operand, indices, updates ir.Shape) (Slicing, error) {
	s, err := newSlicing(op, operand, indices, "update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims")
	if err != nil {
		return s, err
	}
	s.Box = slices.Repeat(ir.Shape{1}, len(operand))
	for axis, place := range s.Order[:min(len(s.Order), len(updates))] {
		if place >= len(s.Batch) {
			s.Box[s.Kept[place-len(s.Batch)]] = updates[axis]
		}
	}
	if !slices.Equal(updates, s.Shape()) {
		return s, fmt.Errorf("the updates have shape %v; want %v, to match the indices", updates, s.Shape())
	}
	return s, s.checkBox(operand)
}

// newSlicing takes the names of three options, which the two ops spell differently.
func newSlicing(op *ir.Op, operand, indices ir.Shape, boxAxes, dropped, indexed string) (Slicing, error) {
	s := Slicing{Indexed: op.Ints(indexed), VectorAxis: op.Int("index_vector_dim")}
	if s.VectorAxis < 0 || s.VectorAxis > len(indices) {
		return s, fmt.Errorf("index_vector_dim is %d; want 0 to %d", s.VectorAxis, len(indices))
	}
	vectors := slices.Concat(indices, ir.Shape{1})[:max(len(indices), s.VectorAxis+1)]
	if vectors[s.VectorAxis] != len(s.Indexed) {
		return s, fmt.Errorf("%s has %d entries; want %d, as the indices have", indexed, len(s.Indexed), vectors[s.VectorAxis])
	}
	s.Batch = slices.Delete(vectors, s.VectorAxis, s.VectorAxis+1)
	s.Kept = slices.DeleteFunc(lists.Below(len(operand)), func(axis int) bool { return slices.Contains(op.Ints(dropped), axis) })
	inBox, rank := op.Ints(boxAxes), len(s.Batch)+len(s.Kept)
	if err := cmp.Or(checkAxes(op, indexed, len(operand)), checkAxes(op, dropped, len(operand)), checkAxes(op, boxAxes, rank)); err != nil {
		return s, err
	}
	if len(inBox) != len(s.Kept) || !slices.IsSorted(inBox) {
		return s, fmt.Errorf("%s is %v; want %d rising axes", boxAxes, inBox, len(s.Kept))
	}
	for axis := range rank {
		if before, found := slices.BinarySearch(inBox, axis); found {
			s.Order = append(s.Order, len(s.Batch)+before)
		} else {
			s.Order = append(s.Order, axis-before)
		}
	}
	return s, nil
}

func checkAxes(op *ir.Op, option string, rank int) error {
	axes := op.Ints(option)
	if len(lists.Set(axes...)) < len(axes) || slices.ContainsFunc(axes, func(axis int) bool { return axis < 0 || axis >= rank }) {
		return fmt.Errorf("%s is %v; want different axes below %d", option, axes, rank)
	}
	return nil
}

func (s Slicing) checkBox(operand ir.Shape) error {
	fits := len(s.Box) == len(operand)
	for axis, size := range s.Box {
		fits = fits && size >= 0 && size <= operand[axis] && (size == 1 || slices.Contains(s.Kept, axis))
	}
	if !fits {
		return fmt.Errorf("slices of shape %v do not fit in shape %v, with a size of 1 where they drop an axis", s.Box, operand)
	}
	return nil
}

// Shape is that of the boxes together.
func (s Slicing) Shape() ir.Shape {
	sizes := slices.Concat(s.Batch, lists.Map(s.Kept, func(axis int) int { return s.Box[axis] }))
	return lists.Map(s.Order, func(place int) int { return sizes[place] })
}

// Strides gives the distance between neighbours along each axis of a shape.
func Strides(shape ir.Shape) []int {
	strides := make([]int, len(shape))
	for axis, stride := len(shape)-1, 1; axis >= 0; axis-- {
		strides[axis], stride = stride, stride*shape[axis]
	}
	return strides
}

// Offsets lists Σ i[k]*strides[k] for each index i of a shape, in order.
func Offsets(shape ir.Shape, strides []int) []int {
	if slices.Contains(shape, 0) {
		return nil
	}
	offsets := []int{0}
	for axis, size := range shape {
		outer := offsets
		offsets = make([]int, 0, len(outer)*size)
		for _, offset := range outer {
			for i := range size {
				offsets = append(offsets, offset+i*strides[axis])
			}
		}
	}
	return offsets
}
