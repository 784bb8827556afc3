//go:build purego || !(amd64 || arm64)

package simd

// With no assembly the active set is always PureGo, so these are never called.
var (
	floatTiles, sumTiles, byteTiles, wordTiles tileKernels

	dotFloats      func(sums, x []float32, weights *float32, stride int)
	dotInts        func(sums []int32, x []int16, weights *int8, stride int)
	widenBytes     func(dst []int16, src *byte, flip, zero int16)
	transposeStrip func(to, from *uint32, depth, width int)
)
