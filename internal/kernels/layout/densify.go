package layout

import (
	"errors"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// densify expands a sparse constant, whose structure the verifier has checked. What is not stored becomes a stored 0.
func densify(n *kernels.Node) (kernels.Eval, error) {
	in, out, sparsity := n.In[0], n.Out[0], n.Inputs[0].Sparsity
	switch {
	case sparsity == nil:
		return nil, errors.New("the operand is dense; want a sparse constant")
	case in.DType != out.DType || elementSize(in) == 0:
		return nil, n.Unsupported()
	}
	out.Shape = in.Shape
	strides, size := levelStrides(sparsity, whole(out)), elementSize(in)

	// expand visits the children of a node, which is known by its number among those of its level.
	var expand func(level, node, position int)
	expand = func(level, node, position int) {
		if level == len(sparsity.Levels) {
			copy(out.Data[position*size:], in.Data[node*size:][:size])
			return
		}
		l := &sparsity.Levels[level]
		if l.Segments == nil {
			for i := range l.DenseSize {
				expand(level+1, node*l.DenseSize+i, position+i*strides[level])
			}
			return
		}
		for child := l.Segments[node]; child < l.Segments[node+1]; child++ {
			expand(level+1, child, position+l.Indices[child]*strides[level])
		}
	}
	return func() error {
		if clear(out.Data); len(out.Data) > 0 {
			expand(0, 0, 0)
		}
		return nil
	}, nil
}

// levelStrides says how far one step at each level of the sparse form moves in the dense one.
func levelStrides(s *ir.Sparsity, dense view) []int {
	byAxis := slices.Clone(dense.strides)
	for block, axis := range s.BlockMap {
		byAxis = append(byAxis, byAxis[axis])
		byAxis[axis] *= s.Levels[slices.Index(s.TraversalOrder, len(dense.shape)+block)].DenseSize
	}
	strides := make([]int, len(s.TraversalOrder))
	pickElements(strides, byAxis, s.TraversalOrder)
	return strides
}
