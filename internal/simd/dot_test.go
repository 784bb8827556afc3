package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDot(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		checkDot(t, random, 100, 0, DotFloats)
		checkDot(t, random, 1<<15, 0, DotInts)
	})
}

func checkDot[Sum float32 | int32, T Lane, Weight float32 | int8](
	t *testing.T, random *rand.Rand, limit int, zero Sum, dot func([]Sum, []T, []Weight, int),
) {
	for n := range 10 * 50 {
		rows, depth := 1+n%10, n/10
		stride := depth + n%3
		x, weights, got := draw[T](random, depth, limit), draw[Weight](random, rows*stride, 128), draw[Sum](random, rows+8, 9)
		want := slices.Clone(got)
		for r := range rows {
			want[4+r] = 0
			for k := range x {
				want[4+r] += (Sum(x[k]) - zero) * Sum(weights[r*stride+k])
			}
		}
		if dot(got[4:][:rows], x, weights, stride); !slices.Equal(got, want) {
			t.Fatalf("%d rows of %d %T:\n got %v\nwant %v", rows, depth, weights, got, want)
		}
	}
}
