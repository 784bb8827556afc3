package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// checkRawTiles is checkTiles with a zero point, which takes zero * Σ weights from each plain sum.
func checkRawTiles[Out int32 | byte](
	t *testing.T, random *rand.Rand, setUp func() (multiply func([]Out, *Tile[int8], int8), finish func(sum int64, c int) Out),
) {
	checkTiles(t, random, 128, func(tile *Tile[int8]) (func([]Out, *Tile[int8]), func(int64, int) Out) {
		zero, zeros := []int8{-128, 127, 0, int8(random.Uint32())}[random.IntN(4)], *tile
		zeros.In = slices.Repeat([]int8{zero}, len(tile.In))
		multiply, finish := setUp()
		return func(out []Out, tile *Tile[int8]) { multiply(out, tile, zero) },
			func(sum int64, c int) Out { return finish(sum-plainSum(&zeros, 0, c), c) }
	})
}

func TestMultiplyRaw(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		checkRawTiles(t, random, func() (func([]int32, *Tile[int8], int8), func(int64, int) int32) {
			return MultiplyRawSums, func(sum int64, _ int) int32 { return int32(sum) }
		})
		for _, size := range []struct{ bias, shift int }{{5000, 14}, {1 << 30, 31}} {
			checkRawTiles(t, random, func() (func([]byte, *Tile[int8], int8), func(int64, int) byte) {
				f, finish := drawByteFinish(t, random, size.bias, size.shift)
				return func(out []byte, tile *Tile[int8], zero int8) { MultiplyRawBytes(out, tile, zero, f) }, finish
			})
		}
	})
}

func TestDotRaw(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for _, zero := range []int8{-128, 0, 127} {
			checkDot(t, random, 128, int32(zero), func(sums []int32, x, weights []int8, stride int) {
				DotRaw(sums, x, weights, stride, zero)
			})
		}
	})
}
