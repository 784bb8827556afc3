package metric

import (
	"slices"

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

// Store gives a flat tensor of values as an activation of type t holds them: int8, uint8 or int16 with one scale,
// or else as they are.
func Store(t ir.Type, values []float32) ir.Tensor {
	switch t.DType {
	case ir.Int8:
		return quantize[int8](t, values)
	case ir.Uint8:
		return quantize[uint8](t, values)
	case ir.Int16:
		return quantize[int16](t, values)
	}
	return ir.NewTensor(ir.Shape{len(values)}, values)
}

func quantize[T int8 | uint8 | int16](t ir.Type, values []float32) ir.Tensor {
	stored := make([]T, len(values))
	vec.Quantize(stored, values, t.Scale(), t.ZeroPoint())
	tensor := ir.NewTensor(ir.Shape{len(stored)}, stored)
	tensor.Quant = t.Quant
	return tensor
}
