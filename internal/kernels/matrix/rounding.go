package matrix

import (
	"math"

	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// roundingBlock is how many values are rounded at a time. They stay in the first cache between the steps.
const roundingBlock = 1024

// item says how a hybrid layer stores a part of its input as int8: a row of a dense layer, a batch of a convolution.
type item struct{ scale, inverse, zero float32 }

func measure(values []float32, asymmetric bool) item {
	lo, hi, _ := vec.FiniteRange(values)
	if lo, hi = min(lo, 0), max(hi, 0); lo == hi {
		return item{scale: 1}
	}
	if !asymmetric {
		return item{scale: max(-lo, hi) / 127, inverse: 127 / max(-lo, hi)}
	}
	scale := (float64(hi) - float64(lo)) / 255
	// The zero point is reckoned from the end of the range that gives the smaller rounding error.
	zero := 127 - float64(hi)/scale
	if 128-float64(lo)/scale < 127+float64(hi)/scale {
		zero = -128 - float64(lo)/scale
	}
	return item{float32(scale), 1 / float32(scale), float32(min(max(math.Round(zero), -128), 127))}
}

// round stores values in dst. It works in steps, which has room for a block.
func (it item) round(dst []int8, values, steps []float32) {
	for start := 0; start < len(values); start += roundingBlock {
		block := steps[:min(roundingBlock, len(values)-start)]
		vec.Affine(0, it.inverse).Apply(block, values[start:])
		if it.zero != 0 {
			vec.Affine(-it.zero, 1).Apply(block, block)
		}
		vec.Quantize(dst[start:][:len(block)], block, 1, 0)
	}
}
