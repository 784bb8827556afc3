//go:build !purego

package vec

import (
	"math"

	"github.com/qtool-dev/qtool/internal/simd"
)

func init() {
	if simd.Active() == simd.AVX2 {
		vectorLoops = avx2Loops
	}
}

var avx2Loops = [operations][]any{
	opClamp: {clampAVX2}, opAffine: {affineAVX2}, opLeaky: {leakyAVX2}, opAbs: {absAVX2}, opSquare: {squareAVX2},
	opSqrt: {sqrtAVX2}, opRsqrt: {rsqrtAVX2}, opHardSwish: {hardSwishAVX2}, opExp: {expAVX2},
	opLog: {logAVX2}, opLogistic: {logisticAVX2}, opTanh: {tanhAVX2}, opGelu: {geluAVX2}, opGeluTanh: {geluTanhAVX2},

	opAdd: {addAVX2, estimating(addInt8AVX2, 1), combining(addInt16AVX2)},
	opSub: {subAVX2, estimating(subInt8AVX2, -1), combining(subInt16AVX2)},
	opMul: {mulAVX2, combining(mulInt8AVX2), combining(mulInt16AVX2)},
	opSquaredDifference: {
		squaredDifferenceAVX2, combining(squaredDifferenceInt8AVX2), combining(squaredDifferenceInt16AVX2),
	},
	opDiv: {divAVX2}, opMaximum: {maximumAVX2}, opMinimum: {minimumAVX2}, opPrelu: {preluAVX2},

	opSumColumns:  {sumFloat32ColumnsAVX2, sumInt8ColumnsAVX2, sumInt16ColumnsAVX2, sumInt32ColumnsAVX2},
	opSumRows:     {sumFloat32RowsAVX2, sumInt8RowsAVX2, sumInt16RowsAVX2, sumInt32RowsAVX2},
	opMaxColumns:  {maxFloat32ColumnsAVX2, maxInt8ColumnsAVX2},
	opMaxRows:     {maxFloat32RowsAVX2, maxInt8RowsAVX2},
	opMinColumns:  {minFloat32ColumnsAVX2},
	opMinRows:     {minFloat32RowsAVX2},
	opFiniteRange: {finiteRangeAVX2},
	opWidenRanges: {widenInPieces},

	opQuantize:   {quantizeInt8AVX2, quantizeUint8AVX2, quantizeInt16AVX2},
	opDequantize: {dequantizeInt8AVX2, dequantizeUint8AVX2, dequantizeInt16AVX2},
	opRequantize: {requantizing(requantizeInt8AVX2), requantizing(requantizeInt16AVX2)},
	opScaleSums:  {scaleSumsAVX2},
	opLookup:     {lookupAVX2},
	opRepeat:     {repeatFloat32AVX2, repeatInt8AVX2},
	opMix:        {mixFloat32AVX2, mixInt8AVX2, mixInt32AVX2},

	opToTerms: {toTermsAVX2}, opFromTerms: {fromTermsAVX2},
}

// estimating serves a loop for a + sign*b that works in floats, and takes the exact way only for results so near
// a tie that the two could round apart.
//
// Before its last rounding, the exact way strays from the real result by at most 2.5 * 2^Shift of the output: 1 from
// each input and a half from the product. The floats stray by at most three roundings of their largest sum.
func estimating(
	loop func(dst, a, b []int8, inA, inB, out stage, estimate [4]float32), sign float64,
) func(dst, a, b []int8, p *Arithmetic) {
	return func(dst, a, b []int8, p *Arithmetic) {
		weight := func(in Input) float64 {
			return math.Ldexp(float64(in.Scale.M)*float64(p.Out.Scale.M), int(p.Headroom+in.Scale.Shift+p.Out.Scale.Shift-62))
		}
		wa, wb := weight(p.A), weight(p.B)
		offset := float64(p.Out.Zero) - wa*float64(p.A.Zero) - sign*wb*float64(p.B.Zero)
		stray := math.Ldexp(2.5, int(p.Out.Scale.Shift)) + 0x1p-22*(128*(wa+wb)+math.Abs(offset)+1)
		estimate := [4]float32{float32(wa), float32(sign * wb), float32(offset), float32(0.5 - stray)}
		loop(dst, a, b, p.A.stage(p.Headroom), p.B.stage(p.Headroom), p.Out.stage(), estimate)
	}
}

func widenColumns(lo, hi, x []float32, rows int) { widenRangesAVX2(lo, hi, x, rows) }
