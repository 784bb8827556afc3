package arith

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// folding is the form of a reduction that is a fold alone. Over no elements, it gives the identity.
func folding[T vec.Number](identity T, fold func(dst, x []T, count, inner int)) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		return reduce(n, identity, func(dst, x []T, _ []byte, count, inner int) { fold(dst, x, count, inner) })
	}
}

var reduceMax = forms{
	ir.Float32: folding(-math.MaxFloat32, vec.Max[float32]),
	ir.Int8:    folding(math.MinInt8, vec.Max[int8]), ir.Uint8: folding(0, vec.Max[uint8]),
	ir.Int16: folding(math.MinInt16, vec.Max[int16]), ir.Int32: folding(math.MinInt32, vec.Max[int32]),
	ir.Int64: folding(math.MinInt64, vec.Max[int64]), ir.Bool: folding(0, vec.Max[uint8]),
}.uniform(1)

var reduceMin = forms{
	ir.Float32: folding(math.MaxFloat32, vec.Min[float32]),
	ir.Int8:    folding(math.MaxInt8, vec.Min[int8]), ir.Uint8: folding(math.MaxUint8, vec.Min[uint8]),
	ir.Int16: folding(math.MaxInt16, vec.Min[int16]), ir.Int32: folding(math.MaxInt32, vec.Min[int32]),
	ir.Int64: folding(math.MaxInt64, vec.Min[int64]), ir.Bool: folding(1, vec.Min[uint8]),
}.uniform(1)

// sameScale guards an op that LiteRT refuses to run unless its output has the parameters of its input.
func sameScale(op kernels.Prepare) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		if x, y := n.In[0], n.Out[0]; x.DType.Bits() <= 16 && (x.Scale() != y.Scale() || x.ZeroPoint() != y.ZeroPoint()) {
			return nil, fmt.Errorf("the output has scale %v and zero point %d; want the input's %v and %d",
				y.Scale(), y.ZeroPoint(), x.Scale(), x.ZeroPoint())
		}
		return op(n)
	}
}

var sum = forms{
	ir.Float32: folding(0, vec.Sum[float32, float32]),
	ir.Int32:   folding(0, vec.Sum[int32, int32]), ir.Int64: folding(0, vec.Sum[int64, int64]),
	ir.Int8: quantizedSum[int8](false), ir.Uint8: quantizedSum[uint8](false), ir.Int16: quantizedSum[int16](false),
}.uniform(1)

var mean = forms{
	ir.Float32: floatMean, ir.Int32: integerMean[int32], ir.Int64: integerMean[int64],
	ir.Int8: quantizedSum[int8](true), ir.Uint8: quantizedSum[uint8](true), ir.Int16: quantizedSum[int16](true),
}.uniform(1)

var floatMean = folding(float32(math.NaN()), func(dst, x []float32, count, inner int) {
	vec.Sum(dst, x, count, inner)
	for i := range dst {
		dst[i] /= float32(count)
	}
})

func integerMean[T int32 | int64](n *kernels.Node) (kernels.Eval, error) {
	return reduce(n, 0, func(dst, x []T, sums []int64, count, inner int) {
		vec.Sum(sums, x, count, inner)
		for i, sum := range sums {
			dst[i] = T(sum / int64(count))
		}
	})
}

// quantizedSum is SUM or MEAN. A mean divides the multiplier, keeping as many bits as its shift has room for.
func quantizedSum[T vec.Stored](averaged bool) kernels.Prepare {
	return scaled(1, func(n *kernels.Node) (kernels.Eval, error) {
		zero, whole := n.In[0].ZeroPoint(), output(n, requantizing(n))
		return reduce(n, 0, func(dst, x []T, sums []int32, count, inner int) {
			y := whole
			if averaged {
				shift := min(int32(bits.Len(uint(count)))-1, 32, 31+y.Scale.Shift)
				y.Scale = fixed.Multiplier{M: int32(int64(y.Scale.M) << shift / int64(count)), Shift: y.Scale.Shift - shift}
			}
			vec.Sum(sums, x, count, inner)
			vec.Requantize(dst, sums, -zero*int32(count), y)
		})
	})
}

var reduceProd = forms{
	ir.Float32: folding(1, product[float32]), ir.Int32: folding(1, product[int32]), ir.Int64: folding(1, product[int64]),
	ir.Int8: scaled(1, quantizedProduct[int8]), ir.Int16: scaled(1, quantizedProduct[int16]),
}.uniform(1)

func product[T vec.Number](dst, x []T, count, inner int) {
	vec.Fold(dst, x, count, inner, func(a, b T) T { return a * b })
}

// quantizedProduct takes an equal share of the rescaling with each factor.
func quantizedProduct[T vec.Stored](n *kernels.Node) (kernels.Eval, error) {
	from, to := n.In[0], n.Out[0]
	return reduce(n, 0, func(dst, x []T, _ []byte, count, inner int) {
		m := fixed.NewMultiplier(float64(from.Scale()) / math.Pow(float64(to.Scale()), 1/float64(count)))
		for i := range dst {
			start := lineStart(i, count, inner)
			steps := int32(x[start]) - from.ZeroPoint()
			for k := 1; k < count; k++ {
				steps = m.Apply64(int64(steps) * int64(int32(x[start+k*inner])-from.ZeroPoint()))
			}
			dst[i] = saturated[T](m.Apply64(int64(steps)) + to.ZeroPoint())
		}
	})
}

// lineStart returns where line i along the middle axis of [outer, count, inner] begins.
func lineStart(i, count, inner int) int { return i/inner*inner*(count-1) + i }
