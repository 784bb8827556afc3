package layout

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func padAndCrop(n *kernels.Node) (kernels.Eval, error) {
	p, err := hlo.Pad(n.Op, len(n.In[0].Shape))
	if err != nil {
		return nil, err
	}
	return padInto(n, n.Out[0], p)
}

// padInto gives out its shape, and returns the Eval that fills it with the first operand, padded with the second.
func padInto(n *kernels.Node, out *ir.Tensor, p hlo.Padding) (eval kernels.Eval, err error) {
	in := n.In[0]
	if out.Shape, err = p.Around(in.Shape); err != nil {
		return nil, err
	}
	dst, src := whole(out), whole(in)
	for axis, step := range p.Steps {
		// before counts the elements that land ahead of a position.
		before := func(position int) int { return min((max(position-p.Low[axis], 0)+step-1)/step, in.Shape[axis]) }
		first, count := before(0), before(out.Shape[axis])-before(0)
		dst, src = dst.slice(axis, p.Low[axis]+first*step, count, step), src.slice(axis, first, count, 1)
	}
	return onBackground(n.In[1], dst, src), wantSingle(n, 1)
}

func reduceWindow(n *kernels.Node) (kernels.Eval, error) {
	cells, cellsErr := n.Indices(2)
	strides, stridesErr := n.Indices(3)
	dilations, dilationsErr := n.Indices(4)
	w, err := hlo.PlainWindow(len(n.In[0].Shape), cells, strides, dilations)
	if err = cmp.Or(cellsErr, stridesErr, dilationsErr, err); err != nil {
		return nil, err
	}
	return slide(n, w, n.Text("reduce_function"))
}

func reducePaddedWindow(n *kernels.Node) (kernels.Eval, error) {
	name, nameErr := hlo.Combination(n.Op)
	w, err := hlo.ReduceWindow(n.Op, len(n.In[0].Shape))
	if err = cmp.Or(nameErr, err); err != nil {
		return nil, err
	}
	return slide(n, w, name)
}

// slide combines the second operand with the cells of a window, at each of its places in the first.
func slide(n *kernels.Node, w hlo.Window, combination string) (kernels.Eval, error) {
	combine, err := combinerFor(n, 1, combination)
	if err != nil {
		return nil, err
	}
	out, padded := n.Out[0], &ir.Tensor{Type: ir.Type{DType: n.Out[0].DType}}
	pad, err := padInto(n, padded, w.Padding)
	if err != nil {
		return nil, err
	}
	out.Shape = make(ir.Shape, len(w.Sizes))
	placeStrides, cellStrides, bytes := hlo.Strides(padded.Shape), hlo.Strides(padded.Shape), 40.0 // An element, and four offsets.
	for axis, size := range padded.Shape {
		out.Shape[axis], bytes = w.Places(axis, size), bytes*float64(size)
		placeStrides[axis] *= w.Strides[axis]
		cellStrides[axis] *= w.Dilations[axis]
	}
	if slices.Contains(out.Shape, 0) {
		return inOrder(), nil
	}
	if err := n.Reserve(int(min(bytes, 1<<60))); err != nil {
		return nil, err
	}
	padded.Data = make([]byte, padded.Bytes())
	places, cells := hlo.Offsets(out.Shape, placeStrides), hlo.Offsets(w.Sizes, cellStrides)
	return func() error {
		err := pad()
		fill(out.Data, n.In[1].Data)
		for i := 0; i < len(places) && !n.Cancelled(); i++ {
			for _, cell := range cells {
				combine(out.Data, i, padded.Data, places[i]+cell)
			}
		}
		return err
	}, nil
}
