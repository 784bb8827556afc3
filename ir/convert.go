package ir

import (
	"iter"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// Ints returns the stored elements of an integer or boolean tensor.
func (t Tensor) Ints() []int { return widen[int](t) }

// Floats returns the real values of a dense numeric or boolean tensor, undoing its quantization.
// For a float32 tensor the result is a view of its data.
func (t Tensor) Floats() []float32 {
	if t.DType == Float32 {
		return View[float32](t.Data)
	}
	values := widen[float32](t)
	if t.Quant == nil {
		return values
	}
	for entry, run := range t.runs(values) {
		scale, zero := t.Quant.Scales[entry], float32(t.Quant.ZeroPoints[entry])
		for i, stored := range run {
			run[i] = scale * (stored - zero)
		}
	}
	return values
}

// Quantize stores real values, one for each element, in a tensor of the quantized type t. It rounds as LiteRT's
// reference kernel does: to nearest, with ties away from zero. Values out of range saturate, and NaN is stored as 0.
func Quantize(t Type, values []float32) Tensor {
	var data []byte
	switch bits := t.DType.Bits(); bits {
	case 64:
		data = quantize[int64](t, values)
	case 32:
		data = quantize[int32](t, values)
	case 16:
		data = quantize[int16](t, values)
	case 8:
		data = quantize[int8](t, values)
	default:
		data = make([]byte, (len(values)*bits+7)/8)
		for i, stored := range quantize[int8](t, values) {
			putBits(data, i, bits, uint64(stored))
		}
	}
	return Tensor{Type: t, Data: data}
}

// quantize keeps the low bits of each stored integer, which serves the unsigned types too.
func quantize[T int8 | int16 | int32 | int64](t Type, values []float32) []byte {
	stored := make([]T, len(values))
	rest := stored
	for entry, run := range t.runs(values) {
		quantizeRun(rest[:len(run)], run, t.DType, t.Quant.Scales[entry], t.Quant.ZeroPoints[entry])
		rest = rest[len(run):]
	}
	return NewTensor(nil, stored).Data
}

func quantizeRun[T int8 | int16 | int32 | int64](stored []T, values []float32, dtype DType, scale float32, zero int64) {
	least, most := dtype.Limits()
	if bytes, ok := any(stored).([]int8); ok && dtype == Int8 && zero == 0 && scale > 0 && len(values) >= 32 {
		if _, _, nonFinite := vec.FiniteRange(values); nonFinite == 0 { // Most weights are so. The vector loop stores NaN otherwise.
			vec.Quantize(bytes, values, scale, 0)
			return
		}
	}
	most = min(most, 1<<62)
	lo, hi, wide := float64(least)-float64(zero), float64(most)-float64(zero), dtype.Bits() > 16
	for i, x := range values {
		steps := float64(x / scale)
		if wide { // A bias has more steps than a float32 can count.
			steps = float64(x) / float64(scale)
		}
		switch {
		case steps <= lo:
			stored[i] = T(least)
		case steps < hi:
			stored[i] = T(int64(steps+math.Copysign(justUnderHalf, steps)) + zero)
		case steps >= hi:
			stored[i] = T(most)
		}
	}
}

// justUnderHalf, added away from zero before truncating, rounds as math.Round does in a fraction of its time.
const justUnderHalf = 0.5 - 0x1p-54

// runs divides the elements of a quantized tensor into runs that share an entry of its scales and zero points.
func (t Type) runs(elements []float32) iter.Seq2[int, []float32] {
	size := t.Quant.BlockSize
	if len(t.Quant.Scales) == 1 {
		size = len(elements)
	} else if size == 0 {
		size = t.Shape[t.Quant.Axis+1:].Elements()
	}
	return func(yield func(int, []float32) bool) {
		entry := 0
		for run := range slices.Chunk(elements, max(size, 1)) {
			if !yield(entry, run) {
				return
			}
			if entry++; entry == len(t.Quant.Scales) {
				entry = 0
			}
		}
	}
}

func widen[To int | float32](t Tensor) []To {
	switch t.DType {
	case Float32:
		return cast[float32, To](t.Data)
	case Float64:
		return cast[float64, To](t.Data)
	case Int8:
		return cast[int8, To](t.Data)
	case Int16:
		return cast[int16, To](t.Data)
	case Int32:
		return cast[int32, To](t.Data)
	case Int64:
		return cast[int64, To](t.Data)
	case Uint8, Bool:
		return cast[uint8, To](t.Data)
	case Uint16:
		return cast[uint16, To](t.Data)
	case Uint32:
		return cast[uint32, To](t.Data)
	case Uint64:
		return cast[uint64, To](t.Data)
	case Float16, BFloat16:
		return widenHalves[To](t)
	case Int2, Int4, Uint4:
		return unpack[To](t)
	default:
		return nil
	}
}

type realElement interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func cast[From realElement, To int | float32](data []byte) []To {
	from := View[From](data)
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = To(x)
	}
	return to
}

func widenHalves[To int | float32](t Tensor) []To {
	to := make([]To, len(t.Data)/2)
	for i, bits := range View[uint16](t.Data) {
		if t.DType == Float16 {
			to[i] = To(float16.Frombits(bits).Float32())
		} else {
			to[i] = To(math.Float32frombits(uint32(bits) << 16))
		}
	}
	return to
}

// unpack widens elements smaller than a byte, which fill each byte from its low bits.
func unpack[To int | float32](t Tensor) []To {
	bits := t.DType.Bits()
	to := make([]To, min(t.Shape.Elements(), len(t.Data)*8/bits))
	for i := range to {
		top := t.Data[i*bits/8] << (8 - bits - i*bits%8)
		if t.DType == Uint4 {
			to[i] = To(top >> (8 - bits))
		} else {
			to[i] = To(int8(top) >> (8 - bits))
		}
	}
	return to
}
