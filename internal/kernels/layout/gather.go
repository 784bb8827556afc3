package layout

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// pick fills dst with the rows of src that the indices name. A row has width bytes.
func pick(dst, src []byte, indices []int, width int) {
	switch width {
	case 1:
		pickElements(dst, src, indices)
	case 4:
		pickElements(ir.View[uint32](dst), ir.View[uint32](src), indices)
	default:
		for i, index := range indices {
			copy(dst[i*width:], src[index*width:][:width])
		}
	}
}

func pickElements[T any](dst, src []T, indices []int) {
	dst = dst[:len(indices)]
	for i, index := range indices {
		dst[i] = src[index]
	}
}

func gather(n *kernels.Node) (kernels.Eval, error) {
	table, positions := n.In[0].Shape, n.In[1].Shape
	axis, err := resolveAxis(n.Int("axis"), len(table))
	if err != nil {
		return nil, err
	}
	shared := n.Int("batch_dims")
	if shared < 0 {
		shared += len(positions)
	}
	if shared < 0 || shared > min(axis, len(positions)) || !slices.Equal(table[:shared], positions[:shared]) {
		return nil, fmt.Errorf("shapes %v and %v do not share %d batch dimensions before axis %d", table, positions, shared, axis)
	}
	return gatherAlong(n, 0, 1, axis, shared)
}

// gatherAlong picks along an axis of the table operand. Its first shared dimensions are also the indices' first.
func gatherAlong(n *kernels.Node, tableOperand, indexOperand, axis, shared int) (kernels.Eval, error) {
	table, positions, out := n.In[tableOperand], n.In[indexOperand].Shape, n.Out[0]
	read, err := indexReader(n, indexOperand)
	if err != nil {
		return nil, err
	}
	out.Shape = withDim(table.Shape, axis, positions[shared:]...)
	size, count := table.Shape[axis], positions[shared:].Elements()
	blocks, perBatch := table.Shape[:axis].Elements(), table.Shape[shared:axis].Elements()
	width := table.Shape[axis+1:].Elements() * elementSize(table)
	return func() error {
		indices := read()
		if err := checkIndices(size, indices...); err != nil || len(out.Data) == 0 {
			return err
		}
		for block := range blocks {
			pick(out.Data[block*count*width:], table.Data[block*size*width:], indices[block/perBatch*count:][:count], width)
		}
		return nil
	}, nil
}
