package arith

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// oneAxis returns the single axis that operand 1 holds, and the input's sizes along and within it.
func oneAxis(n *kernels.Node) (axis, count, inner int, err error) {
	shape := n.In[0].Shape
	if axis, err = n.AxisOperand(1, len(shape)); err != nil {
		return 0, 0, 0, err
	}
	return axis, shape[axis], shape[axis+1:].Elements(), nil
}

// argExtreme is ARG_MAX or ARG_MIN: the first index whose value no other beats.
func argExtreme(beats relation) kernels.Prepare {
	return forms{
		ir.Float32: indexOf[float32](beats), ir.Int32: indexOf[int32](beats), ir.Int64: indexOf[int64](beats),
		ir.Int8: indexOf[int8](beats), ir.Uint8: indexOf[uint8](beats), ir.Int16: indexOf[int16](beats),
		ir.Bool: indexOf[uint8](beats),
	}.prepare
}

func indexOf[T vec.Number](beats relation) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		axis, count, inner, err := oneAxis(n)
		if err != nil {
			return nil, err
		}
		if count == 0 {
			return nil, fmt.Errorf("axis %d of shape %v is empty; want a value to choose", axis, n.In[0].Shape)
		}
		n.Out[0].Shape = slices.Delete(slices.Clone(n.In[0].Shape), axis, axis+1)
		switch n.Out[0].DType {
		case ir.Int32:
			return func() error { bestIndices(out[int32](n), in[T](n, 0), count, inner, beats); return nil }, nil
		case ir.Int64:
			return func() error { bestIndices(out[int64](n), in[T](n, 0), count, inner, beats); return nil }, nil
		}
		return nil, n.Unsupported()
	}
}

func bestIndices[Index int32 | int64, T vec.Number](dst []Index, x []T, count, inner int, beats relation) {
	for i := range dst {
		line := x[lineStart(i, count, inner):]
		index, best := 0, line[0]
		for k := 1; k < count; k++ {
			if holds(beats, line[k*inner], best) {
				index, best = k, line[k*inner]
			}
		}
		dst[i] = Index(index)
	}
}

var cumsum = forms{ir.Float32: runningSum[float32], ir.Int32: runningSum[int32], ir.Int64: runningSum[int64]}.uniform(1)

func runningSum[T vec.Number](n *kernels.Node) (kernels.Eval, error) {
	_, count, inner, err := oneAxis(n)
	if err != nil {
		return nil, err
	}
	exclusive, first, step := n.Bool("exclusive"), 0, inner
	if n.Bool("reverse") {
		first, step = (count-1)*inner, -inner
	}
	return mapping(func(dst, x []T) {
		for line := range len(x) / max(count, 1) {
			var sum T
			at := lineStart(line, count, inner) + first
			for range count {
				dst[at] = sum
				if sum += x[at]; !exclusive {
					dst[at] = sum
				}
				at += step
			}
		}
	})(n)
}
