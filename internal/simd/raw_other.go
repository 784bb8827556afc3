//go:build purego || !arm64

package simd

// No set of these builds has raw kernels, so these are never called.
var (
	rawSumTiles, rawByteTiles rawKernels

	dotRaw func(sums []int32, x []int8, weights *int8, stride int, zero int8)
)
