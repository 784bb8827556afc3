package layout

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// gatherBoxes moves a box that is out of range until it fits, as the op defines.
func gatherBoxes(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	s, err := hlo.Gather(n.Op, in.Shape, n.In[1].Shape)
	if err != nil {
		return nil, err
	}
	out.Shape = s.Shape()
	size := elementSize(in)
	return eachInBoxes(n, s, true, func(inBoxes, inOperand int) { copy(out.Data[inBoxes*size:], in.Data[inOperand*size:][:size]) })
}

// scatterBoxes drops the elements that are out of range, as the op defines.
func scatterBoxes(n *kernels.Node) (kernels.Eval, error) {
	in, updates, out := n.In[0], n.In[2], n.Out[0]
	name, nameErr := hlo.Combination(n.Op)
	combine, typeErr := combinerFor(n, 2, name)
	s, err := hlo.Scatter(n.Op, in.Shape, n.In[1].Shape, updates.Shape)
	if err = cmp.Or(nameErr, typeErr, err); err != nil {
		return nil, err
	}
	out.Shape = slices.Clone(in.Shape)
	walk, err := eachInBoxes(n, s, false, func(inBoxes, inOperand int) { combine(out.Data, inOperand, updates.Data, inBoxes) })
	return func() error {
		copy(out.Data, in.Data)
		return walk()
	}, err
}

// eachInBoxes returns the Eval that visits, in order, the elements of the boxes that lie in the first operand.
func eachInBoxes(n *kernels.Node, s hlo.Slicing, clamped bool, visit func(inBoxes, inOperand int)) (kernels.Eval, error) {
	read, err := indexReader(n, 1)
	space, shape := n.In[0].Shape, s.Shape()
	// A last axis of 1 stands in for the vectors of indices that have none.
	indexStrides := append(hlo.Strides(n.In[1].Shape), 1)
	entryStride, strides := indexStrides[s.VectorAxis], hlo.Strides(space)
	batchStrides := slices.Delete(indexStrides, s.VectorAxis, s.VectorAxis+1)
	index, position := make([]int, len(shape)), make([]int, len(space))
	locate := func(indices []int) (flat int, inside bool) {
		clear(position)
		vector := 0
		for axis, place := range s.Order {
			if place < len(s.Batch) {
				vector += index[axis] * batchStrides[place]
			} else {
				position[s.Kept[place-len(s.Batch)]] = index[axis]
			}
		}
		for entry, axis := range s.Indexed {
			start := indices[vector+entry*entryStride]
			if clamped {
				start = min(max(start, 0), space[axis]-s.Box[axis])
			}
			position[axis] += start
		}
		for axis, at := range position {
			if at < 0 || at >= space[axis] {
				return 0, false
			}
			flat += at * strides[axis]
		}
		return flat, true
	}
	return func() error {
		indices := read()
		for i := range shape.Elements() {
			if flat, inside := locate(indices); inside {
				visit(i, flat)
			}
			advance(index, shape)
		}
		return nil
	}, err
}

// advance steps to the next index of a shape, and from the last back to the first.
func advance(index []int, shape ir.Shape) {
	for axis := len(index) - 1; axis >= 0; axis-- {
		if index[axis]++; index[axis] < shape[axis] {
			return
		}
		index[axis] = 0
	}
}
