package layout

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// margins holds how many elements lie before and after the inner part of each axis.
type margins struct{ before, after []int }

// readMargins reads an operand of shape [axes, 2]. The axes start at first, and the others get no margins.
func readMargins(n *kernels.Node, operand, first, axes int) (margins, error) {
	rank := len(n.In[0].Shape)
	m := margins{make([]int, rank), make([]int, rank)}
	pairs, err := sizes(n, operand, 2*axes)
	if err != nil {
		return m, err
	}
	for i := range axes {
		m.before[first+i], m.after[first+i] = pairs[2*i], pairs[2*i+1]
	}
	return m, nil
}

// around returns shape with the margins added, or with a sign of -1 taken off.
func (m margins) around(shape ir.Shape, sign int) ir.Shape {
	outer := make(ir.Shape, len(shape))
	for axis, size := range shape {
		outer[axis] = size + sign*(m.before[axis]+m.after[axis])
	}
	return outer
}

// Margins of under one part in thinMargins are set element by element. For wider ones it is faster to fill the whole output.
const thinMargins = 32

func pad(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	m, err := readMargins(n, 1, 0, len(in.Shape))
	if err != nil {
		return nil, err
	}
	value := n.Optional(2)
	if value == nil {
		value = &ir.Tensor{Type: ir.Type{DType: out.DType}, Data: realZero(out)}
	} else if err := wantSingle(n, 2); err != nil {
		return nil, err
	}
	out.Shape = m.around(in.Shape, 1)
	inner := whole(out).window(m.before, in.Shape)
	if size := out.Shape.Elements(); size-in.Shape.Elements() >= size/thinMargins {
		return onBackground(value, inner, whole(in)), nil
	}
	transfers := []*transfer{newTransfer(inner, whole(in))}
	for axis, size := range slices.Backward(in.Shape) {
		for _, margin := range []view{inner.slice(axis, -m.before[axis], m.before[axis], 1), inner.slice(axis, size, m.after[axis], 1)} {
			transfers = append(transfers, newTransfer(margin, shaped(value).broadcast(margin.shape)))
		}
		inner = inner.slice(axis, -m.before[axis], out.Shape[axis], 1)
	}
	return inOrder(transfers...), nil
}

// onBackground fills the tensor of dst with a single value, then copies src to dst.
func onBackground(value *ir.Tensor, dst, src view) kernels.Eval {
	inner := newTransfer(dst, src)
	return func() error {
		fill(dst.tensor.Data, value.Data)
		inner.do()
		return nil
	}
}

// mirrorPad copies the input to the middle, then grows it by reflection, one axis at a time from the last.
func mirrorPad(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	m, err := readMargins(n, 1, 0, len(in.Shape))
	if err != nil {
		return nil, err
	}
	edge := 1
	if n.Text("mode") == "SYMMETRIC" {
		edge = 0
	}
	out.Shape = m.around(in.Shape, 1)
	done := whole(out).window(m.before, in.Shape)
	transfers := []*transfer{newTransfer(done, whole(in))}
	for axis := len(in.Shape) - 1; axis >= 0; axis-- {
		size, before, after := in.Shape[axis], m.before[axis], m.after[axis]
		if most := max(size-edge, 0); max(before, after) > most {
			return nil, fmt.Errorf("axis %d is padded by %d; want at most %d", axis, max(before, after), most)
		}
		transfers = append(transfers,
			newTransfer(done.slice(axis, -before, before, 1), done.slice(axis, before-1+edge, before, -1)),
			newTransfer(done.slice(axis, size, after, 1), done.slice(axis, size-1-edge, after, -1)))
		done = done.slice(axis, -before, out.Shape[axis], 1)
	}
	return inOrder(transfers...), nil
}

func dilate(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	steps, err := sizes(n, 1, len(in.Shape))
	if err != nil {
		return nil, err
	}
	out.Shape = make(ir.Shape, len(steps))
	for axis, step := range steps {
		if step == 0 {
			return nil, fmt.Errorf("the dilations are %v; want 1 or more", steps)
		}
		out.Shape[axis] = max((in.Shape[axis]-1)*step+1, 0)
	}
	spread := whole(out)
	for axis, step := range steps {
		spread = spread.slice(axis, 0, in.Shape[axis], step)
	}
	return onBackground(n.In[2], spread, whole(in)), wantSingle(n, 2)
}
