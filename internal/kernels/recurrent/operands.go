package recurrent

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// operands checks the many operands of a recurrent op, and keeps the first fault.
// Until err has been looked at, what its methods return is good only for further checks.
type operands struct {
	*kernels.Node
	err error
}

func (o *operands) fail(operand int, format string, arguments ...any) {
	if o.err == nil {
		names := ops.Named(o.Kind).Operands
		o.err = fmt.Errorf("operand %d (%s) %s", operand, names[min(operand, len(names)-1)].Name, fmt.Sprintf(format, arguments...))
	}
}

func (o *operands) has(operand int) bool { return o.Optional(operand) != nil }

// size returns a dimension of a matrix, from which the sizes of other operands follow.
func (o *operands) size(operand, axis int) int {
	switch t := o.Optional(operand); {
	case t == nil:
		o.fail(operand, "is absent")
	case len(t.Shape) != 2 || t.Shape.Elements() == 0:
		o.fail(operand, "has shape %v; want a matrix that is not empty", t.Shape)
	default:
		return t.Shape[axis]
	}
	return 1
}

// check wants an operand of one of the types and, unless shape is nil, of that shape.
func (o *operands) check(operand int, shape ir.Shape, types ...ir.DType) bool {
	switch t := o.Optional(operand); {
	case t == nil:
		o.fail(operand, "is absent")
	case shape != nil && !slices.Equal(t.Shape, shape):
		o.fail(operand, "has shape %v; want %v", t.Shape, shape)
	case !slices.Contains(types, t.DType):
		o.fail(operand, "is %s; want one of %v", t.DType, types)
	}
	return o.err == nil
}

// scale returns that of an operand quantized as a whole.
func (o *operands) scale(operand int) float32 {
	t := o.Optional(operand)
	if t == nil || t.Quant == nil || len(t.Quant.Scales) != 1 || !(t.Scale() > 0) {
		o.fail(operand, "needs one positive scale")
		return 1
	}
	return t.Scale()
}

// state returns an operand that the op changes in place.
func (o *operands) state(operand int, dtype ir.DType, batch, width int) *ir.Tensor {
	if !o.check(operand, nil, dtype) {
		return nil
	}
	if t := o.In[operand]; !o.Inputs[operand].State {
		o.fail(operand, "is not a variable tensor")
	} else if t.Shape.Elements() != batch*width {
		o.fail(operand, "has shape %v; a batch of %d needs %v", t.Shape, batch, ir.Shape{batch, width})
	}
	return o.In[operand]
}

func (o *operands) depend(operand int) bool {
	o.err = o.Depend(operand)
	return o.err == nil
}

// reals returns a copy of a small operand that is float or, in a hybrid op, may be quantized.
func (o *operands) reals(operand int, shape ...int) []float32 {
	if !o.check(operand, shape, ir.Float32, ir.Int8, ir.Uint8) || !o.depend(operand) {
		return nil
	}
	t := *o.In[operand]
	if t.DType != ir.Float32 { // Early converters marked symmetric int8 weights as uint8.
		t.DType, t.Quant = ir.Int8, ir.PerTensor(o.scale(operand), 0)
	}
	return slices.Clone(t.Floats())
}

// integers returns a copy of a small integer operand.
func (o *operands) integers(operand int, dtype ir.DType, shape ...int) []int32 {
	if !o.check(operand, shape, dtype) || !o.depend(operand) {
		return nil
	}
	var list []int32
	for _, x := range o.In[operand].Ints() {
		list = append(list, int32(x))
	}
	return list
}
