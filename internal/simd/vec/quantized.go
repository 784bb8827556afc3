package vec

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
)

// Limits returns the least and greatest value of T.
func Limits[T Stored]() (lo, hi int32) {
	switch any(T(0)).(type) {
	case int8:
		return math.MinInt8, math.MaxInt8
	case uint8:
		return 0, math.MaxUint8
	}
	return math.MinInt16, math.MaxInt16
}

// Quantize sets dst[i] to x[i]/scale + zero, saturated. Ties round away from zero, and NaN gives the least value.
// The zero point must be a value of T.
func Quantize[T Stored](dst []T, x []float32, scale float32, zero int32) {
	x = first(x, len(dst))
	if loop := vectorLoop[func([]T, []float32, float32, int32)](opQuantize); loop != nil && len(dst) >= halfVector {
		loop(dst, x, scale, zero)
		return
	}
	lo, hi := Limits[T]()
	for i, x := range x {
		steps := smaller(larger(x/scale, float32(lo-zero)), float32(hi-zero))
		dst[i] = T(int32(math.Round(float64(steps))) + zero)
	}
}

// Dequantize sets dst[i] to (x[i] - zero) * scale.
func Dequantize[T Stored](dst []float32, x []T, scale float32, zero int32) {
	x = first(x, len(dst))
	if loop := vectorLoop[func([]float32, []T, float32, int32)](opDequantize); loop != nil && len(dst) >= lanes {
		loop(dst, x, scale, zero)
		return
	}
	for i, x := range x {
		dst[i] = float32(int32(x)-zero) * scale
	}
}

// ScaleSums sets dst[i] to sums[i] * (scale*scales[i]) + biases[i], limited to [lo, hi].
func ScaleSums(dst []float32, sums []int32, scales, biases []float32, scale, lo, hi float32) {
	sums, scales, biases = first(sums, len(dst)), first(scales, len(dst)), first(biases, len(dst))
	if loop := vectorLoop[func([]float32, []int32, []float32, []float32, float32, float32, float32)](opScaleSums); loop != nil {
		loop(dst, sums, scales, biases, scale, lo, hi)
		return
	}
	for i, sum := range sums {
		dst[i] = min(max(float32(float32(sum)*(scale*scales[i]))+biases[i], lo), hi)
	}
}

// Lookup sets dst[i] to table[x[i]].
func Lookup(dst, x []byte, table *[256]byte) {
	x = first(x, len(dst))
	if loop := vectorLoop[func(dst, x []byte, table *[256]byte)](opLookup); loop != nil && len(dst) >= wholeVector {
		loop(dst, x, table)
		return
	}
	for i, x := range x {
		dst[i] = table[x]
	}
}

// Input brings a stored integer to a working scale: (x - Zero) * Scale. The multiplier must not be negative.
type Input struct {
	Zero  int32
	Scale fixed.Multiplier
}

// Output stores a sum: x*Scale + Zero, limited to [Lo, Hi]. The multiplier must not be negative,
// and the limits must be values of the stored type.
type Output struct {
	Scale        fixed.Multiplier
	Zero, Lo, Hi int32
}

func (o *Output) store(x int32) int32 { return min(max(o.Scale.Apply(x)+o.Zero, o.Lo), o.Hi) }

// Requantize stores x[i] + offset in dst[i].
func Requantize[T Stored](dst []T, x []int32, offset int32, out Output) {
	x = first(x, len(dst))
	if loop := vectorLoop[func([]T, []int32, int32, Output)](opRequantize); loop != nil && len(dst) >= halfVector {
		loop(dst, x, offset, out)
		return
	}
	for i, x := range x {
		dst[i] = T(out.store(x + offset))
	}
}

// Arithmetic is Add, Sub, SquaredDifference or Mul on quantized values.
// All but Mul shift both inputs left by Headroom bits, and then scale each by less than 1. Mul only takes off zeros.
type Arithmetic struct {
	A, B     Input
	Headroom int32
	Out      Output
}

// Combine sets dst[i] to f of a[i] and b[i].
func Combine[T Stored](f Binary, dst, a, b []T, p *Arithmetic) {
	a, b = first(a, len(dst)), first(b, len(dst))
	if loop := vectorLoop[func(dst, a, b []T, p *Arithmetic)](operation(f)); loop != nil && len(dst) >= halfVector {
		loop(dst, a, b, p)
		return
	}
	if f == Mul {
		for i := range dst {
			dst[i] = T(p.Out.store((int32(a[i]) - p.A.Zero) * (int32(b[i]) - p.B.Zero)))
		}
		return
	}
	for i := range dst {
		x := p.A.Scale.Apply((int32(a[i]) - p.A.Zero) << p.Headroom)
		y := p.B.Scale.Apply((int32(b[i]) - p.B.Zero) << p.Headroom)
		switch f {
		case Add:
			x += y
		case Sub:
			x -= y
		default:
			x = (x - y) * (x - y)
		}
		dst[i] = T(p.Out.store(x))
	}
}
