package layout

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/ir"
)

// view addresses elements of a tensor: index i is element offset + Σ i[k]*strides[k].
// Its methods trust their arguments and leave their receiver unchanged.
type view struct {
	tensor  *ir.Tensor
	offset  int
	shape   ir.Shape
	strides []int
}

// whole views a tensor in its own shape.
func whole(t *ir.Tensor) view { return shaped(t, t.Shape...) }

// shaped views a tensor in another shape with as many elements.
func shaped(t *ir.Tensor, shape ...int) view {
	return view{tensor: t, shape: shape, strides: hlo.Strides(shape)}
}

// slice keeps count indices of an axis, from start on and step apart. A step of 0 repeats one index.
func (v view) slice(axis, start, count, step int) view {
	v.shape, v.strides = slices.Clone(v.shape), slices.Clone(v.strides)
	v.offset += start * v.strides[axis]
	v.shape[axis] = count
	v.strides[axis] *= step
	return v
}

// window keeps a box of the given shape, with its corner at start.
func (v view) window(start []int, shape ir.Shape) view {
	for axis, index := range start {
		v.offset += index * v.strides[axis]
	}
	v.shape = shape
	return v
}

// permute makes axis order[k] the k-th.
func (v view) permute(order ...int) view {
	permuted := view{tensor: v.tensor, offset: v.offset}
	for _, axis := range order {
		permuted.shape = append(permuted.shape, v.shape[axis])
		permuted.strides = append(permuted.strides, v.strides[axis])
	}
	return permuted
}

// broadcast repeats the view along new leading axes and along its axes of size 1.
func (v view) broadcast(shape ir.Shape) view {
	strides := make([]int, len(shape))
	for axis, size := range v.shape {
		if size != 1 {
			strides[len(shape)-len(v.shape)+axis] = v.strides[axis]
		}
	}
	v.shape, v.strides = shape, strides
	return v
}
