//go:build !purego

package vec

import "github.com/qtool-dev/qtool/internal/simd"

// The sets of arm64 differ only in their matrix kernels.
func init() {
	if simd.Active() != simd.PureGo {
		vectorLoops = neonLoops
	}
}

var neonLoops = [operations][]any{
	opClamp: {clampNEON}, opAffine: {affineNEON}, opLeaky: {leakyNEON}, opAbs: {absNEON}, opSquare: {squareNEON},
	opSqrt: {sqrtNEON}, opRsqrt: {rsqrtNEON}, opHardSwish: {hardSwishNEON}, opExp: {expNEON},
	opLog: {logNEON}, opLogistic: {logisticNEON}, opTanh: {tanhNEON}, opGelu: {geluNEON}, opGeluTanh: {geluTanhNEON},

	opAdd: {addNEON, combining(addInt8NEON), combining(addInt16NEON)},
	opSub: {subNEON, combining(subInt8NEON), combining(subInt16NEON)},
	opMul: {mulNEON, combining(mulInt8NEON), combining(mulInt16NEON)},
	opSquaredDifference: {
		squaredDifferenceNEON, combining(squaredDifferenceInt8NEON), combining(squaredDifferenceInt16NEON),
	},
	opDiv: {divNEON}, opMaximum: {maximumNEON}, opMinimum: {minimumNEON}, opPrelu: {preluNEON},

	opSumColumns:  {sumFloat32ColumnsNEON, sumInt8ColumnsNEON, sumInt16ColumnsNEON, sumInt32ColumnsNEON},
	opSumRows:     {sumFloat32RowsNEON, sumInt8RowsNEON, sumInt16RowsNEON, sumInt32RowsNEON},
	opMaxColumns:  {maxFloat32ColumnsNEON, maxInt8ColumnsNEON},
	opMaxRows:     {maxFloat32RowsNEON, maxInt8RowsNEON},
	opMinColumns:  {minFloat32ColumnsNEON},
	opMinRows:     {minFloat32RowsNEON},
	opFiniteRange: {finiteRangeNEON},
	opWidenRanges: {widenInPieces},

	opQuantize:   {quantizeInt8NEON, quantizeUint8NEON, quantizeInt16NEON},
	opDequantize: {dequantizeInt8NEON, dequantizeUint8NEON, dequantizeInt16NEON},
	opRequantize: {requantizing(requantizeInt8NEON), requantizing(requantizeInt16NEON)},
	opScaleSums:  {scaleSumsNEON},
	opLookup:     {lookupNEON},
	opRepeat:     {repeatFloat32NEON, repeatInt8NEON},
	opMix:        {mixFloat32NEON, mixInt8NEON, mixInt32NEON},

	opToTerms: {toTermsNEON}, opFromTerms: {fromTermsNEON},
}

func widenColumns(lo, hi, x []float32, rows int) { widenRangesNEON(lo, hi, x, rows) }
