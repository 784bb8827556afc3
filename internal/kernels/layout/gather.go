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
	axis, err := kernels.Axis(n.Int("axis"), len(table))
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

func gatherND(n *kernels.Node) (kernels.Eval, error) {
	table, out := n.In[0], n.Out[0]
	points, err := readPoints(n, 1, table.Shape)
	if err != nil {
		return nil, err
	}
	out.Shape = points.slices
	return func() error {
		rows, err := points.rows()
		if err == nil {
			pick(out.Data, table.Data, rows, points.width*elementSize(table))
		}
		return err
	}, nil
}

// points is an operand whose last axis holds coordinates in the leading axes of another tensor.
// Each point names a row of that tensor.
type points struct {
	// slices is the shape of all those rows together, and width the number of elements in one.
	slices ir.Shape
	width  int
	// rows returns the current rows' numbers, or an error if one is out of range.
	rows func() ([]int, error)
}

func readPoints(n *kernels.Node, operand int, space ir.Shape) (points, error) {
	shape := n.In[operand].Shape
	if len(shape) == 0 || shape[len(shape)-1] < 1 || shape[len(shape)-1] > len(space) {
		return points{}, fmt.Errorf("the indices have shape %v; want a last dimension from 1 to %d", shape, len(space))
	}
	return pointsIn(n, operand, shape[:len(shape)-1], space[:shape[len(shape)-1]], space[shape[len(shape)-1]:])
}

// pointsIn reads points that are arranged in the shape list, lie within bounds, and name rows of the given shape.
func pointsIn(n *kernels.Node, operand int, list, bounds, row ir.Shape) (points, error) {
	read, err := indexReader(n, operand)
	return points{slices.Concat(list, row), row.Elements(), func() ([]int, error) {
		coordinates := read()
		rows := coordinates[:list.Elements()] // Each is written after its own and earlier coordinates were read.
		for i := range rows {
			flat := 0
			for axis, index := range coordinates[i*len(bounds):][:len(bounds)] {
				if err := checkIndices(bounds[axis], index); err != nil {
					return nil, err
				}
				flat = flat*bounds[axis] + index
			}
			rows[i] = flat
		}
		return rows, nil
	}}, err
}
