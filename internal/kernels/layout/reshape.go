package layout

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// reinterpret gives the output a shape, and the bytes of the first operand.
func reinterpret(n *kernels.Node, shape ir.Shape) (kernels.Eval, error) {
	n.Out[0].Shape = shape
	return func() error {
		copy(n.Out[0].Data, n.In[0].Data)
		return nil
	}, nil
}

func reshape(n *kernels.Node) (kernels.Eval, error) {
	wanted := ir.Shape(n.Ints("new_shape"))
	if t := n.Optional(1); t != nil && len(t.Shape) == 1 && t.DType == ir.Int32 {
		var err error
		if wanted, err = n.Indices(1); err != nil {
			return nil, err
		}
	} else if slices.Equal(wanted, ir.Shape{0}) { // Old converters wrote a scalar's shape like this.
		wanted = nil
	}
	shape, ok := stretch(wanted, n.In[0].Shape)
	if !ok {
		return nil, fmt.Errorf("shape %v cannot become %v", n.In[0].Shape, []int(wanted))
	}
	return reinterpret(n, shape)
}

// stretch replaces a dimension of -1 so that wanted has as many elements as from. Zeros on both sides cancel.
func stretch(wanted, from ir.Shape) (shape ir.Shape, ok bool) {
	shape = slices.Clone(wanted)
	if free := slices.Index(shape, -1); free >= 0 {
		shape[free] = 0
		if slices.Contains(wanted, 0) || !slices.Contains(from, 0) {
			shape[free] = int(nonzeroProduct(from) / nonzeroProduct(shape))
		}
	}
	if slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		return nil, false
	}
	if slices.Contains(shape, 0) || slices.Contains(from, 0) {
		return shape, slices.Contains(shape, 0) && slices.Contains(from, 0)
	}
	return shape, nonzeroProduct(shape) == nonzeroProduct(from)
}

// nonzeroProduct is a float so that it cannot wrap around.
func nonzeroProduct(shape ir.Shape) float64 {
	product := 1.0
	for _, size := range shape {
		product = min(product*float64(max(size, 1)), math.MaxInt64/2)
	}
	return product
}

func squeeze(n *kernels.Node) (kernels.Eval, error) {
	from, listed := n.In[0].Shape, n.Ints("squeeze_dims")
	dropped := make([]bool, len(from))
	for _, axis := range listed {
		axis, err := kernels.Axis(axis, len(from))
		if err != nil {
			return nil, err
		}
		if from[axis] != 1 {
			return nil, fmt.Errorf("axis %d of shape %v has size %d; want 1", axis, from, from[axis])
		}
		dropped[axis] = true
	}
	var shape ir.Shape
	for axis, size := range from {
		if size != 1 || len(listed) > 0 && !dropped[axis] {
			shape = append(shape, size)
		}
	}
	return reinterpret(n, shape)
}

func expandDims(n *kernels.Node) (kernels.Eval, error) {
	axis, err := n.AxisOperand(1, len(n.In[0].Shape)+1)
	if err != nil {
		return nil, err
	}
	return reinterpret(n, withNewDim(n.In[0].Shape, axis, 1))
}

func bitcast(n *kernels.Node) (kernels.Eval, error) {
	from, to, shape := elementSize(n.In[0]), elementSize(n.Out[0]), n.In[0].Shape
	switch {
	case from == 0 || to == 0:
		return nil, n.Unsupported()
	case from == to:
		return reinterpret(n, slices.Clone(shape))
	case from > to:
		return reinterpret(n, withNewDim(shape, len(shape), from/to))
	case len(shape) == 0 || shape[len(shape)-1] != to/from:
		return nil, fmt.Errorf("the input has shape %v; want a last dimension of %d", shape, to/from)
	}
	return reinterpret(n, withDim(shape, len(shape)-1))
}
