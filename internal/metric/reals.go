package metric

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/hadamard"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// IsReal reports whether a tensor of this type holds real numbers, and not ids, truth values or text.
func IsReal(t ir.Type) bool {
	return t.Quant != nil || slices.Contains([]ir.DType{ir.Float32, ir.Float16, ir.BFloat16, ir.Float64, ir.Complex64}, t.DType)
}

// Reals is [ir.Tensor.Floats], but faster for quantized activations, and gives the parts of complex numbers.
// The result may be a view of the tensor.
func Reals(t ir.Tensor) []float32 {
	whole := t.Quant != nil && len(t.Quant.Scales) == 1
	switch {
	case whole && t.DType == ir.Int8:
		return dequantize[int8](t)
	case whole && t.DType == ir.Uint8:
		return dequantize[uint8](t)
	case whole && t.DType == ir.Int16:
		return dequantize[int16](t)
	case t.DType == ir.Complex64:
		return ir.View[float32](t.Data)
	}
	return t.Floats()
}

func dequantize[T int8 | uint8 | int16](t ir.Tensor) []float32 {
	stored := ir.View[T](t.Data)
	values := make([]float32, len(stored))
	vec.Dequantize(values, stored, t.Scale(), t.ZeroPoint())
	return values
}

// Range gives the least and greatest real value that a type with one scale can hold.
func Range(t ir.Type) (lo, hi float32) {
	least, most := t.DType.Limits()
	return t.Scale() * (float32(least) - float32(t.ZeroPoint())), t.Scale() * (float32(most) - float32(t.ZeroPoint()))
}

// Store gives float values as an activation of type t holds them: int8, uint8 or int16 with one scale, or else as they are.
func Store(t ir.Type, shape ir.Shape, values []float32) ir.Tensor {
	switch t.DType {
	case ir.Int8:
		return quantize[int8](t, shape, values)
	case ir.Uint8:
		return quantize[uint8](t, shape, values)
	case ir.Int16:
		return quantize[int16](t, shape, values)
	}
	return ir.NewTensor(shape, values)
}

func quantize[T int8 | uint8 | int16](t ir.Type, shape ir.Shape, values []float32) ir.Tensor {
	stored := make([]T, len(values))
	vec.Quantize(stored, values, t.Scale(), t.ZeroPoint())
	tensor := ir.NewTensor(slices.Clone(shape), stored)
	tensor.Quant = t.Quant
	return tensor
}

// Rescale turns values of the float model, in place, into those of a value that has the origin, which may be nil.
func Rescale(values []float32, o *ir.Origin) []float32 {
	if o != nil {
		byChannel(values, o.Shift, func(x, shift float32) float32 { return x - shift })
		byChannel(values, o.Scale, func(x, scale float32) float32 { return x / scale })
		if o.Turned > 0 && len(values)%o.Turned == 0 {
			if o.Centered {
				hadamard.Center(values, o.Turned)
			}
			hadamard.Turn(values, o.Turned)
		}
	}
	return values
}

// Restore undoes [Rescale]. A centered value takes its means from the float model's, which may be nil.
func Restore(values []float32, o *ir.Origin, float []float32) []float32 {
	if o != nil {
		if o.Turned > 0 && len(values)%o.Turned == 0 {
			hadamard.TurnBack(values, o.Turned)
		}
		if o.Centered && len(float) == len(values) && len(values)%o.Turned == 0 {
			centered := slices.Clone(float)
			hadamard.Center(centered, o.Turned)
			vec.Sub.Apply(centered, float, centered)
			vec.Add.Apply(values, values, centered)
		}
		byChannel(values, o.Scale, func(x, scale float32) float32 { return x * scale })
		byChannel(values, o.Shift, func(x, shift float32) float32 { return x + shift })
	}
	return values
}

func byChannel(values, operands []float32, apply func(x, operand float32) float32) {
	for start := 0; len(operands) > 0 && start < len(values); start += len(operands) {
		for c, x := range values[start:min(start+len(operands), len(values))] {
			values[start+c] = apply(x, operands[c])
		}
	}
}
