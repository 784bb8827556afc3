package ir

import (
	"math"

	"github.com/x448/float16"
)

// Ints returns the stored elements of an integer or boolean tensor.
func (t Tensor) Ints() []int { return widen[int](t) }

// Floats returns the real values of a numeric or boolean tensor, undoing its quantization.
// For a float32 tensor the result is a view of its data.
func (t Tensor) Floats() []float32 {
	if t.DType == Float32 {
		return View[float32](t.Data)
	}
	values := widen[float32](t)
	if t.Quant == nil {
		return values
	}
	for entry, start, run := 0, 0, t.run(); start < len(values); start += run {
		scale, zero := t.Quant.Scales[entry], float32(t.Quant.ZeroPoints[entry])
		for i := start; i < start+run; i++ {
			values[i] = scale * (values[i] - zero)
		}
		entry = (entry + 1) % len(t.Quant.Scales)
	}
	return values
}

// Quantize stores real values in a tensor of the quantized type t, rounding as LiteRT's reference kernel does:
// to nearest, with ties away from zero.
func Quantize(t Type, values []float32) Tensor {
	lo, hi := t.DType.Limits()
	bits := t.DType.Bits()
	data := make([]byte, (len(values)*bits+7)/8)
	for entry, start, run := 0, 0, t.run(); start < len(values); start += run {
		scale, zero := t.Quant.Scales[entry], float64(t.Quant.ZeroPoints[entry])
		for i := start; i < start+run; i++ {
			steps := float64(values[i] / scale)
			if bits > 16 { // A bias has more steps than a float32 can count.
				steps = float64(values[i]) / float64(scale)
			}
			stored := int64(min(max(math.Round(steps)+zero, float64(lo)), float64(min(hi, 1<<62))))
			putBits(data, i, bits, uint64(stored))
		}
		entry = (entry + 1) % len(t.Quant.Scales)
	}
	return Tensor{Type: t, Data: data}
}

// run is how many consecutive elements share one scale.
func (t Type) run() int {
	switch {
	case t.Quant.BlockSize > 0:
		return t.Quant.BlockSize
	case len(t.Quant.Scales) == 1:
		return t.Shape.Elements()
	}
	return t.Shape[t.Quant.Axis+1:].Elements()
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

func cast[From float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64, To int | float32](data []byte) []To {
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
	to := make([]To, t.Shape.Elements())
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
