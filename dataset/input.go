package dataset

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// input is one port of a signature.
type input struct {
	*ir.Value
	port     string
	position int // among the inputs of the function
	fedBack  bool
}

// dtype is the type in which the input's samples are handed out.
func (in input) dtype() ir.DType {
	if in.Quant != nil {
		return ir.Float32
	}
	return in.DType
}

func (in input) String() string {
	return fmt.Sprintf("%q (%s %s)", in.port, in.dtype(), graph.Pattern(in.Value))
}

// fit gives the shape that the input takes for a sample of the given shape. Axes of size 1 may be left out.
func (in input) fit(shape ir.Shape) (ir.Shape, bool) {
	pattern := graph.Pattern(in.Value)
	if in.Unranked || matches(shape, pattern) {
		return shape, true
	}
	if batched := append(ir.Shape{1}, shape...); matches(batched, pattern) {
		return batched, true
	}
	sizes, fitted := squeezed(shape), slices.Clone(pattern)
	for axis, wanted := range slices.Backward(pattern) {
		switch last := len(sizes) - 1; {
		case wanted == 1, wanted < 0 && last < 0:
			fitted[axis] = 1
		case last < 0, wanted >= 0 && wanted != sizes[last]:
			return nil, false
		default:
			fitted[axis], sizes = sizes[last], sizes[:last]
		}
	}
	return fitted, len(sizes) == 0
}

func (in input) fits(shape ir.Shape) bool {
	_, ok := in.fit(shape)
	return ok
}

func matches(shape, pattern ir.Shape) bool {
	return slices.EqualFunc(shape, pattern, func(size, wanted int) bool { return size == wanted || wanted < 0 })
}

func squeezed(shape ir.Shape) ir.Shape {
	return slices.DeleteFunc(slices.Clone(shape), func(size int) bool { return size == 1 })
}

// fold gives the shape that the input takes for a flat list of n values. A longer list stretches
// the last open axis, but never a batch.
func (in input) fold(n int) (ir.Shape, bool) {
	shape := slices.Clone(in.Shape)
	for axis, wanted := range slices.Backward(graph.Pattern(in.Value)) {
		if wanted < 0 && (axis > 0 || len(shape) == 1) {
			shape[axis] = 1
			shape[axis] = n / max(1, shape.Elements())
			break
		}
	}
	return shape, n > 0 && shape.Elements() == n
}

// folded gives a flat tensor the input's shape, if it has as many values.
func (in input) folded(t ir.Tensor) ir.Tensor {
	if shape, ok := in.fold(t.Shape.Elements()); ok && len(t.Shape) == 1 {
		t.Shape = shape
	}
	return t
}

// shapeError says why a sample does not fit, and what would make it.
func (in input) shapeError(shape ir.Shape) error {
	remedy := "prepare the samples in the model's shape, with the sample axis first"
	if n := len(shape); n >= 3 && len(squeezed(shape[:n-3])) == 0 {
		if in.fits(slices.Concat(shape[n-2:], shape[n-3:n-2])) {
			remedy = "move the channels last, with numpy.moveaxis(samples, -3, -1)"
		} else if in.fits(slices.Concat(shape[n-1:], shape[n-3:n-1])) {
			remedy = "move the channels first, with numpy.moveaxis(samples, -1, -3)"
		}
	}
	return fmt.Errorf("a sample has shape %s, but input %q takes %s; %s", shape, in.port, graph.Pattern(in.Value), remedy)
}

// accepts reports whether values of a type can be converted for the input.
func (in input) accepts(dtype ir.DType) error {
	if dtype == in.dtype() || isReal(dtype) && isReal(in.dtype()) {
		return nil
	}
	return fmt.Errorf("the samples are %s, but input %q takes %s; convert them first", dtype, in.port, in.dtype())
}

func isReal(d ir.DType) bool {
	_, hi := d.Limits()
	return hi > 0 && d.Bits() >= 8 || slices.Contains([]ir.DType{ir.Float16, ir.Float32, ir.Float64, ir.Bool}, d)
}

// conform gives t the input's shape and type. The result may share t's data.
func (in input) conform(t ir.Tensor) (ir.Tensor, error) {
	shape, ok := in.fit(t.Shape)
	if !ok {
		return t, in.shapeError(t.Shape)
	}
	if err := in.accepts(t.DType); err != nil {
		return t, err
	}
	if t.Shape = shape; t.DType == in.DType {
		t.Quant = in.Quant // Integers of a quantized input's own type are stored values.
	}
	t, err := convert(t, in.dtype())
	if err == nil {
		err = checkFinite(t)
	}
	if err != nil {
		return t, fmt.Errorf("input %q: %w", in.port, err)
	}
	return t, nil
}

func (in input) zero() ir.Tensor {
	if in.DType == ir.String {
		return ir.NewStrings(in.Shape, make([]string, in.Shape.Elements()))
	}
	t := ir.Type{DType: in.dtype(), Shape: in.Shape}
	return ir.Tensor{Type: t, Data: make([]byte, t.Bytes())}
}
