package recurrent

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// scaledProduct is (bias + W·(x - zero)) * scale, for int8 weights and one row x.
type scaledProduct struct {
	weights    *ir.Tensor
	bias, sums []int32
	scale      fixed.Multiplier
}

// scaledProduct takes weights of [width, depth], and the scales of x and of the result. bias may be nil.
func (o *operands) scaledProduct(weights, width, depth int, bias []int32, from, to float32) *scaledProduct {
	o.check(weights, ir.Shape{width, depth}, ir.Int8)
	if bias == nil {
		bias = make([]int32, width)
	}
	return &scaledProduct{o.Optional(weights), bias, make([]int32, width), o.multiplier(weights, o.scale(weights)*from/to)}
}

// multiplier takes a float32, because LiteRT rounds the scales of these ops to one.
func (o *operands) multiplier(operand int, scale float32) fixed.Multiplier {
	if !(scale >= 0 && scale < 1<<30) {
		o.fail(operand, "is rescaled by %g; want a factor under 2^30", scale)
	}
	return fixed.NewMultiplier(float64(scale))
}

// apply takes x less its zero point, and gives results that last until the next call.
func (p *scaledProduct) apply(x []int16) []int32 {
	simd.DotInts(p.sums, x, ir.View[int8](p.weights.Data), len(x))
	for i, sum := range p.sums {
		p.sums[i] = p.scale.Apply(sum + p.bias[i])
	}
	return p.sums
}

// center fills dst with a row of an int8 tensor, less its zero point.
func center(dst []int16, t *ir.Tensor, row int) {
	simd.Widen(dst, t.Data[row*len(dst):], false, int16(t.ZeroPoint()))
}

func saturate16(x int32) int16 { return int16(min(max(x, math.MinInt16), math.MaxInt16)) }

func saturate8(x int32) int8 { return int8(min(max(x, math.MinInt8), math.MaxInt8)) }
