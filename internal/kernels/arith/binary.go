package arith

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

type signed interface{ int8 | int16 | int32 | int64 }

// arithmetic is the form of f for values that are not quantized, with the op's fused activation.
func arithmetic[T vec.Number](f vec.Binary) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		low, high := kernels.Clamp(n.Op)
		lo, hi := convertFloat[T](float64(low), n.Out[0].DType), convertFloat[T](float64(high), n.Out[0].DType)
		return pairwise(n, func(dst, a, b []T) { vec.Pairwise(f, dst, a, b, lo, hi) })
	}
}

// ring is ADD, SUB or MUL.
func ring(f vec.Binary) kernels.Prepare {
	return forms{
		ir.Float32: arithmetic[float32](f), ir.Int32: arithmetic[int32](f), ir.Int64: arithmetic[int64](f),
		ir.Int8: combine[int8](f), ir.Uint8: combine[uint8](f), ir.Int16: either(arithmetic[int16](f), combine[int16](f)),
	}.uniform(2)
}

// extreme is MAXIMUM or MINIMUM, which work on stored values whatever their scales.
func extreme(f vec.Binary) kernels.Prepare {
	return forms{
		ir.Float32: arithmetic[float32](f), ir.Int32: arithmetic[int32](f), ir.Int64: arithmetic[int64](f),
		ir.Int8: arithmetic[int8](f), ir.Uint8: arithmetic[uint8](f), ir.Int16: arithmetic[int16](f),
	}.uniform(2)
}

var squaredDifference = forms{
	ir.Float32: arithmetic[float32](vec.SquaredDifference), ir.Int32: arithmetic[int32](vec.SquaredDifference),
	ir.Int8: combine[int8](vec.SquaredDifference),
}.uniform(2)

var div = forms{
	ir.Float32: arithmetic[float32](vec.Div), ir.Int32: dividing[int32](arithmetic[int32](vec.Div)),
	ir.Int8: quotient[int8](), ir.Uint8: quotient[uint8](), ir.Int16: quotient[int16](),
}.uniform(2)

const zeroDivisor = "zero, and integers cannot be divided by that"

func dividing[T vec.Number](form kernels.Prepare) kernels.Prepare {
	return guarded(1, zeroDivisor, func(x, _ T) bool { return x == 0 }, form)
}

var floorDiv = forms{
	ir.Float32: binary(func(a, b float32) float32 { return float32(math.Floor(float64(a) / float64(b))) }),
	ir.Int8:    floored(flooredQuotient[int8]), ir.Int16: floored(flooredQuotient[int16]),
	ir.Int32: floored(flooredQuotient[int32]), ir.Int64: floored(flooredQuotient[int64]),
}.uniform(2)

var floorMod = forms{
	ir.Float32: binary(func(a, b float32) float32 { return towardDivisor(float32(math.Mod(float64(a), float64(b))), b) }),
	ir.Int8:    floored(flooredRemainder[int8]), ir.Int16: floored(flooredRemainder[int16]),
	ir.Int32: floored(flooredRemainder[int32]), ir.Int64: floored(flooredRemainder[int64]),
}.uniform(2)

// floored is a form that divides stored integers whatever their scales, as LiteRT does.
func floored[T signed](f func(a, b T) T) kernels.Prepare { return dividing[T](binary(f)) }

func flooredQuotient[T signed](a, b T) T {
	if a%b != flooredRemainder(a, b) {
		return a/b - 1
	}
	return a / b
}

func flooredRemainder[T signed](a, b T) T { return towardDivisor(a%b, b) }

// towardDivisor gives a remainder the sign of its divisor.
func towardDivisor[T vec.Number](remainder, divisor T) T {
	if remainder != 0 && (remainder < 0) != (divisor < 0) {
		return remainder + divisor
	}
	return remainder
}

var pow = forms{
	ir.Float32: func(n *kernels.Node) (kernels.Eval, error) { return pairwise(n, floatPowers) },
	ir.Int32: guarded(1, "negative, and integers have no such powers", func(x, _ int32) bool { return x < 0 },
		binary(func(a, b int32) int32 { return convertFloat[int32](math.Pow(float64(a), float64(b)), ir.Int32) })),
}.uniform(2)

// floatPowers multiplies where all exponents are one small integer.
func floatPowers(dst, base, exponents []float32) {
	const mostProducts = 8
	if e := exponents[0]; e >= 2 && e <= mostProducts && e == float32(int(e)) {
		if lo, hi, odd := vec.FiniteRange(exponents); lo == hi && odd == 0 {
			vec.Square.Apply(dst, base)
			for range int(e) - 2 {
				vec.Mul.Apply(dst, dst, base)
			}
			return
		}
	}
	for i := range dst {
		dst[i] = float32(math.Pow(float64(base[i]), float64(exponents[i])))
	}
}

var atan2 = forms{
	ir.Float32: binary(func(y, x float32) float32 { return float32(math.Atan2(float64(y), float64(x))) }),
	ir.Float64: binary(math.Atan2),
}.uniform(2)

func addN(n *kernels.Node) (kernels.Eval, error) {
	for i, t := range n.In {
		if !slices.Equal(t.Shape, n.In[0].Shape) {
			return nil, fmt.Errorf("operand %d has shape %v and the first has %v; want all alike", i, t.Shape, n.In[0].Shape)
		}
	}
	n.Out[0].Shape = n.In[0].Shape
	return forms{
		ir.Float32: total(float32(math.Inf(-1)), float32(math.Inf(1))), ir.Int32: total[int32](math.MinInt32, math.MaxInt32),
	}.uniform(len(n.In))(n)
}

func total[T vec.Number](lo, hi T) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		return func() error {
			sum := out[T](n)
			copy(sum, in[T](n, 0))
			for i := 1; i < len(n.In); i++ {
				vec.Pairwise(vec.Add, sum, sum, in[T](n, i), lo, hi)
			}
			return nil
		}, nil
	}
}

var bitwiseXor = forms{
	ir.Int8: binary(xor[int8]), ir.Int16: binary(xor[int16]), ir.Int32: binary(xor[int32]),
	ir.Uint8: binary(xor[uint8]), ir.Uint16: binary(xor[uint16]), ir.Uint32: binary(xor[uint32]),
}.uniform(2)

var rightShift = forms{
	ir.Int8: binary(shift[int8]), ir.Int16: binary(shift[int16]), ir.Int32: binary(shift[int32]),
	ir.Uint8: binary(shift[uint8]), ir.Uint16: binary(shift[uint16]), ir.Uint32: binary(shift[uint32]),
}.uniform(2)

type word interface {
	signed | uint8 | uint16 | uint32
}

func xor[T word](a, b T) T { return a ^ b }

func shift[T word](x, by T) T { return x >> min(max(by, 0), T(8*sizeOf[T]()-1)) }
