package dataset

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/ir"
)

// input is one port of a signature.
type input struct {
	*ir.Value
	port    string
	fedBack bool
}

// pattern is the input's shape, with -1 for each dimension that may change.
func (in input) pattern() ir.Shape {
	if len(in.Dynamic) == len(in.Shape) {
		return in.Dynamic
	}
	return in.Shape
}

// dtype is the type in which the input's samples are handed out.
func (in input) dtype() ir.DType {
	if in.Quant != nil {
		return ir.Float32
	}
	return in.DType
}

func (in input) String() string { return fmt.Sprintf("%q (%s %s)", in.port, in.dtype(), in.pattern()) }

// fit gives the shape that the input takes for a sample of the given shape. Axes of size 1 may be left out.
func (in input) fit(shape ir.Shape) (ir.Shape, bool) {
	pattern := in.pattern()
	if in.Unranked || slices.EqualFunc(shape, pattern, func(size, wanted int) bool { return size == wanted || wanted < 0 }) {
		return shape, true
	}
	isOne := func(size int) bool { return size == 1 }
	sizes, fitted := slices.DeleteFunc(slices.Clone(shape), isOne), slices.Clone(pattern)
	if len(shape) == len(pattern)-1 && pattern[0] <= 1 {
		if full, ok := in.fit(append(ir.Shape{1}, shape...)); ok && slices.Equal(full[1:], shape) {
			return full, true
		}
	}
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

// shapeError says why a sample does not fit, and what would make it.
func (in input) shapeError(shape ir.Shape) error {
	remedy := "prepare the samples in the model's shape, with the sample axis first"
	if n := len(shape); n >= 3 {
		_, channelsLast := in.fit(slices.Concat(shape[n-2:], shape[n-3:n-2]))
		_, channelsFirst := in.fit(slices.Concat(shape[n-1:], shape[n-3:n-1]))
		if channelsLast {
			remedy = "move the channels last, with numpy.moveaxis(samples, -3, -1)"
		} else if channelsFirst {
			remedy = "move the channels first, with numpy.moveaxis(samples, -1, -3)"
		}
	}
	return fmt.Errorf("a sample has shape %s, but input %q takes %s; %s", shape, in.port, in.pattern(), remedy)
}

// accepts reports whether values of a type can be converted for the input.
func (in input) accepts(dtype ir.DType) error {
	isReal := func(d ir.DType) bool {
		_, hi := d.Limits()
		return hi > 0 && d.Bits() >= 8 || slices.Contains([]ir.DType{ir.Float16, ir.Float32, ir.Float64, ir.Bool}, d)
	}
	if dtype == in.dtype() || isReal(dtype) && isReal(in.dtype()) {
		return nil
	}
	return fmt.Errorf("the samples are %s, but input %q takes %s; convert them first", dtype, in.port, in.dtype())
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

// convert changes the type of real values. It refuses to round or wrap what becomes an integer.
func convert(t ir.Tensor, to ir.DType) (ir.Tensor, error) {
	switch {
	case t.DType == to:
		return t, nil
	case to == ir.Float32:
		return ir.NewTensor(t.Shape, t.Floats()), nil
	case to == ir.Float64:
		return ir.NewTensor(t.Shape, doubles(t)), nil
	case to == ir.Float16:
		halves := ir.NewTensor(t.Shape, each(t.Floats(), func(x float32) uint16 { return float16.Fromfloat32(x).Bits() }))
		halves.DType = to
		return halves, nil
	}
	lo, hi := to.Limits()
	if to == ir.Bool {
		hi = 1
	}
	ints := t.Ints()
	data := make([]byte, 0, len(ints)*to.Bits()/8+8)
	for i, x := range doubles(t) {
		if n := int64(ints[i]); float64(n) != x || n < lo || n > hi {
			return t, fmt.Errorf("element %d is %v, but %s holds whole numbers from %d to %d; check the preprocessing", i, x, to, lo, hi)
		}
		data = binary.LittleEndian.AppendUint64(data, uint64(ints[i]))[:len(data)+to.Bits()/8]
	}
	return ir.Tensor{Type: ir.Type{DType: to, Shape: t.Shape}, Data: data}, nil
}

func doubles(t ir.Tensor) []float64 {
	switch t.DType {
	case ir.Float64:
		return ir.View[float64](t.Data)
	case ir.Float32, ir.Float16:
		return each(t.Floats(), func(x float32) float64 { return float64(x) })
	case ir.Uint64:
		return each(ir.View[uint64](t.Data), func(x uint64) float64 { return float64(x) })
	default:
		return each(t.Ints(), func(x int) float64 { return float64(x) })
	}
}

func checkFinite(t ir.Tensor) error {
	switch t.DType {
	case ir.Float32:
		if allFinite(t.Data) {
			return nil
		}
	case ir.Complex64:
		t.DType = ir.Float32
	case ir.Complex128:
		t.DType = ir.Float64
	case ir.Float16, ir.Float64:
	default:
		return nil
	}
	for i, x := range doubles(t) {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("element %d is %v, but samples must be finite; remove the sample or mend its preprocessing", i, x)
		}
	}
	return nil
}

// allFinite tests two float32 values at a time: only an exponent of all ones carries into the sign bit.
func allFinite(data []byte) bool {
	const exponents, ones, signs = 0x7f800000_7f800000, 0x00800000_00800000, 0x80000000_80000000
	var carries uint64
	for _, pair := range ir.View[uint64](data) {
		carries |= pair&exponents + ones
	}
	for _, last := range ir.View[uint32](data[len(data)&^7:]) {
		carries |= uint64(last)&exponents + ones
	}
	return carries&signs == 0
}

func each[From, To any](items []From, f func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}
