package layout

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func concatenation(n *kernels.Node) (kernels.Eval, error) {
	first := n.In[0].Shape
	if len(first) == 0 { // LiteRT joins scalars as it packs them.
		return pack(n)
	}
	axis, err := kernels.Axis(n.Int("axis"), len(first))
	if err != nil {
		return nil, err
	}
	total := 0
	for i, in := range n.In {
		if len(in.Shape) != len(first) || !slices.Equal(withDim(in.Shape, axis), withDim(first, axis)) {
			return nil, fmt.Errorf("operand %d has shape %v; want %v apart from axis %d", i, in.Shape, first, axis)
		}
		total += in.Shape[axis]
	}
	n.Out[0].Shape = withDim(first, axis, total)
	return join(n, axis, whole), nil
}

func pack(n *kernels.Node) (kernels.Eval, error) {
	first := n.In[0].Shape
	axis, err := kernels.Axis(n.Int("axis"), len(first)+1)
	if err != nil {
		return nil, err
	}
	for i := range n.In {
		if err := wantShape(n, i, first); err != nil {
			return nil, err
		}
	}
	n.Out[0].Shape = withNewDim(first, axis, len(n.In))
	return join(n, axis, func(in *ir.Tensor) view { return shaped(in, withNewDim(first, axis, 1)...) }), nil
}

// join lays the operands side by side along an axis of the output.
func join(n *kernels.Node, axis int, viewOf func(*ir.Tensor) view) kernels.Eval {
	out, start := n.Out[0], 0
	var steps []func()
	for _, in := range n.In {
		if in.DType == ir.Uint8 && in.Quant != nil && out.Quant != nil && !in.Quant.Equal(out.Quant) {
			var step func()
			in, step = rescaled(n, in)
			steps = append(steps, step)
		}
		part := viewOf(in)
		steps = append(steps, newTransfer(whole(out).slice(axis, start, part.shape[axis], 1), part).do)
		start += part.shape[axis]
	}
	return func() error {
		for _, step := range steps {
			step()
		}
		return nil
	}
}

// rescaled returns a tensor, and a function that fills it with a uint8 operand in the output's quantization.
// Only that oldest integer form lets the parts of a concatenation have scales of their own.
func rescaled(n *kernels.Node, in *ir.Tensor) (*ir.Tensor, func()) {
	var table [256]byte
	scale := in.Scale() * (1 / n.Out[0].Scale())
	bias := float32(float32(-in.ZeroPoint()) * scale)
	for q := range table {
		steps := math.Round(float64(float32(float32(q)*scale) + bias))
		table[q] = byte(min(max(steps+float64(n.Out[0].ZeroPoint()), 0), 255))
	}
	part, scratch := &ir.Tensor{Type: in.Type}, kernels.Scratch[byte](n, in.Bytes())
	return part, func() {
		part.Data = scratch()
		for i, q := range in.Data {
			part.Data[i] = table[q]
		}
	}
}

func split(n *kernels.Node) (kernels.Eval, error) {
	in := n.In[1]
	axis, err := n.AxisOperand(0, len(in.Shape))
	if err != nil {
		return nil, err
	}
	return cut(n, in, axis, slices.Repeat([]int{in.Shape[axis] / len(n.Out)}, len(n.Out)))
}

func splitV(n *kernels.Node) (kernels.Eval, error) {
	in := n.In[0]
	axis, err := n.AxisOperand(2, len(in.Shape))
	if err != nil {
		return nil, err
	}
	lengths, err := integers(n, 1, len(n.Out))
	if err != nil {
		return nil, err
	}
	if free := slices.Index(lengths, -1); free >= 0 {
		rest := in.Shape[axis] - 1
		for _, length := range lengths {
			rest -= length
		}
		lengths[free] = rest
	}
	return cut(n, in, axis, lengths)
}

func unpack(n *kernels.Node) (kernels.Eval, error) {
	in := n.In[0]
	axis, err := kernels.Axis(n.Int("axis"), len(in.Shape))
	if err != nil {
		return nil, err
	}
	eval, err := cut(n, in, axis, slices.Repeat([]int{1}, len(n.Out)))
	for _, out := range n.Out {
		out.Shape = withDim(in.Shape, axis)
	}
	return eval, err
}

// cut gives each output the next part of an axis.
func cut(n *kernels.Node, in *ir.Tensor, axis int, lengths []int) (kernels.Eval, error) {
	var transfers []*transfer
	start := 0
	for i, length := range lengths {
		if length < 0 || length > in.Shape[axis]-start {
			break
		}
		part := whole(in).slice(axis, start, length, 1)
		n.Out[i].Shape = part.shape
		transfers = append(transfers, newTransfer(whole(n.Out[i]), part))
		start += length
	}
	if len(transfers) < len(lengths) || start != in.Shape[axis] {
		return nil, fmt.Errorf("axis %d of shape %v does not split into parts of %v", axis, in.Shape, lengths)
	}
	return inOrder(transfers...), nil
}
