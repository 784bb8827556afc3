package kernels

import "fmt"

// Axis counts a negative axis from the end.
func Axis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, fmt.Errorf("axis %d is out of range for rank %d", axis, rank)
	}
	return (axis + rank) % rank, nil
}

// AxisOperand returns the one axis that operand i holds, for use in prepare.
func (n *Node) AxisOperand(i, rank int) (int, error) {
	axes, err := n.Indices(i)
	if err != nil {
		return 0, err
	}
	if len(axes) != 1 {
		return 0, fmt.Errorf("operand %d holds %d axes; want one", i, len(axes))
	}
	return Axis(axes[0], rank)
}
