package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// The input is fenced by NaN, which would show in a sum, and all that is no result must stay as it was.
func TestMultiplyLine(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for n := range 400 {
			channels := 7 + random.IntN(14)
			l := &Line{Kernel: 3 + n%2*2, Stride: 1 + n/2%2, OutWidth: 6 + n/4%20, Rows: 1 + random.IntN(3), Lo: -20000, Hi: 9000}
			l.Before = random.IntN(l.Kernel/2 + 1)
			l.InWidth = (l.OutWidth-1)*l.Stride + l.Kernel - l.Before - random.IntN(l.Kernel/2+1)
			fence, in := slices.Repeat([]float32{float32(math.NaN())}, 3*channels), draw[float32](random, l.Rows*l.InWidth*channels, 100)
			l.In = slices.Concat(fence, in, fence)[len(fence):][:len(in)]
			l.Weights, l.Bias = draw[float32](random, l.Rows*l.Kernel*channels, 128), draw[float32](random, channels, 1000)

			got := draw[float32](random, l.OutWidth*channels+16, 100)
			want := slices.Clone(got)
			for i := range l.OutWidth * channels {
				c, first := i%channels, i/channels*l.Stride-l.Before
				sum := l.Bias[c]
				for r := range l.Rows {
					for column := max(first, 0); column < min(first+l.Kernel, l.InWidth); column++ {
						sum += in[(r*l.InWidth+column)*channels+c] * l.Weights[(r*l.Kernel+column-first)*channels+c]
					}
				}
				want[8+i] = min(max(sum, l.Lo), l.Hi)
			}
			if MultiplyLine(got[8:], l); !slices.Equal(got, want) {
				t.Fatalf("case %d:\n got %v\nwant %v", n, got, want)
			}
			l.Bias[0] = fence[0]
			if MultiplyLine(got, l); !math.IsNaN(float64(got[0])) {
				t.Fatalf("the clamp made NaN into %v", got[0])
			}
		}
	})
}
