package arith

import (
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// reduction presents an op's input as [outer, count, inner], with all the reduced axes in the middle.
type reduction struct {
	count, inner int
	// Where a kept axis lies between reduced ones, the input is gathered first, with inner as 1.
	// Element k of result r is then at kept[r] + reduced[k].
	kept, reduced []int
}

// newReduction reads the axes from operand 1, and sets the shape of the output.
func newReduction(n *kernels.Node) (*reduction, error) {
	shape := n.In[0].Shape
	axes, err := n.Indices(1)
	if err != nil {
		return nil, err
	}
	isReduced := make([]bool, len(shape))
	for _, axis := range axes {
		if len(shape) == 0 {
			break
		}
		if axis, err = kernels.Axis(axis, len(shape)); err != nil {
			return nil, err
		}
		isReduced[axis] = true
	}
	r, result, scattered := &reduction{count: 1, inner: 1}, ir.Shape{}, false
	for axis, size := range shape {
		if !isReduced[axis] {
			result, r.inner = append(result, size), r.inner*size
			continue
		}
		if size != 1 {
			scattered = scattered || r.count > 1 && r.inner > 1
			r.count, r.inner = r.count*size, 1
		}
		if n.Bool("keep_dims") {
			result = append(result, 1)
		}
	}
	if scattered && shape.Elements() > 0 {
		if err := n.Reserve(8 * (r.count + result.Elements())); err != nil {
			return nil, err
		}
		r.inner, r.kept, r.reduced = 1, offsets(shape, isReduced, false), offsets(shape, isReduced, true)
	}
	n.Out[0].Shape = result
	return r, nil
}

// offsets lists, in order, the elements whose indices are 0 on every axis but those with the given mark.
func offsets(shape ir.Shape, marks []bool, mark bool) []int {
	list := []int{0}
	for axis, stride := len(shape)-1, 1; axis >= 0; axis, stride = axis-1, stride*shape[axis] {
		if marks[axis] == mark {
			list = stepped(list, shape[axis], stride)
		}
	}
	return list
}

// reduce prepares a reduction. Its f gets a work slice as long as dst. Over no elements, the result is empty.
func reduce[O, T, Work ir.Element](n *kernels.Node, empty O, f func(dst []O, x []T, work []Work, count, inner int)) (kernels.Eval, error) {
	r, err := newReduction(n)
	if err != nil {
		return nil, err
	}
	work, scratch := kernels.Scratch[Work](n, n.Out[0].Shape.Elements()), kernels.Scratch[T](n, len(r.kept)*len(r.reduced))
	return func() error {
		dst, x := out[O](n), in[T](n, 0)
		if len(x) == 0 {
			for i := range dst {
				dst[i] = empty
			}
			return nil
		}
		if r.kept != nil {
			gathered := scratch()
			for i, start := range r.kept {
				for k, offset := range r.reduced {
					gathered[i*r.count+k] = x[start+offset]
				}
			}
			x = gathered
		}
		f(dst, x, work(), r.count, r.inner)
		return nil
	}, nil
}
