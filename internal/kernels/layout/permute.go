package layout

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
)

// distinctAxes returns the axes that operand i lists.
func distinctAxes(n *kernels.Node, i, count int) ([]int, error) {
	axes, err := integers(n, i, count)
	if err != nil {
		return nil, err
	}
	for k := range axes {
		if axes[k], err = kernels.Axis(axes[k], len(n.In[0].Shape)); err != nil {
			return nil, err
		}
		if slices.Contains(axes[:k], axes[k]) {
			return nil, fmt.Errorf("axis %d is listed twice", axes[k])
		}
	}
	return axes, nil
}

func transpose(n *kernels.Node) (kernels.Eval, error) {
	order, err := distinctAxes(n, 1, len(n.In[0].Shape))
	if err != nil {
		return nil, err
	}
	return extract(n.Out[0], whole(n.In[0]).permute(order...)), nil
}

func reverse(n *kernels.Node) (kernels.Eval, error) {
	axes, err := distinctAxes(n, 1, anyCount)
	if err != nil {
		return nil, err
	}
	from := whole(n.In[0])
	for _, axis := range axes {
		from = from.slice(axis, from.shape[axis]-1, from.shape[axis], -1)
	}
	return extract(n.Out[0], from), nil
}

func reverseSequence(n *kernels.Node) (kernels.Eval, error) {
	in, out, batch, time := n.In[0], n.Out[0], n.Int("batch_dim"), n.Int("seq_dim")
	if batch == time || checkIndices(len(in.Shape), batch, time) != nil {
		return nil, fmt.Errorf("batch_dim is %d and seq_dim %d; want two axes of shape %v", batch, time, in.Shape)
	}
	lengths, err := sizes(n, 1, in.Shape[batch])
	if err != nil {
		return nil, err
	}
	out.Shape = slices.Clone(in.Shape)
	transfers := []*transfer{newTransfer(whole(out), whole(in))}
	for b, length := range lengths {
		if length > in.Shape[time] {
			return nil, fmt.Errorf("sequence %d has length %d; want at most %d", b, length, in.Shape[time])
		}
		transfers = append(transfers, newTransfer(
			whole(out).slice(batch, b, 1, 1).slice(time, 0, length, 1),
			whole(in).slice(batch, b, 1, 1).slice(time, length-1, length, -1)))
	}
	return inOrder(transfers...), nil
}
