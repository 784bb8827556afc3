package matrix

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/lists"
)

// wholeFloats returns small whole numbers, whose sums are exact in any order.
func wholeFloats(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.IntN(9) - 4)
	}
	return values
}

func plainCross(sums, a, b []float32, n, aWidth, bWidth int) []float32 {
	sums = slices.Clone(sums)
	for k := range n {
		for i := range aWidth {
			for j := range bWidth {
				sums[i*bWidth+j] += a[k*aWidth+i] * b[k*bWidth+j]
			}
		}
	}
	return sums
}

func TestCrossAndGram(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][3]int{{0, 3, 2}, {1, 1, 1}, {5, 6, 16}, {7, 13, 17}, {crossDepth + 3, 20, 5}, {9, crossRows + 25, 33}, {3, 3 * crossRows, crossColumns + 2}, {crossDepth + 1, crossRows + 1, 1}} {
		n, aWidth, bWidth := size[0], size[1], size[2]
		a, b, got := wholeFloats(random, n*aWidth), wholeFloats(random, n*bWidth), wholeFloats(random, aWidth*bWidth)
		want := plainCross(got, a, b, n, aWidth, bWidth)
		if Cross(got, a, b, aWidth, bWidth); !slices.Equal(got, want) {
			t.Errorf("Cross of sizes %v is wrong", size)
		}
		if n > 0 {
			want = plainCross(got, a, b, n, aWidth, bWidth)
			if AddProduct(got, lists.Transposed(a, n), b, bWidth); !slices.Equal(got, want) {
				t.Errorf("AddProduct of sizes %v is wrong", size)
			}
		}
		got = slices.Repeat([]float32{3}, aWidth*aWidth)
		want = plainCross(got, a, a, n, aWidth, aWidth)
		if Gram(got, a, aWidth); !slices.Equal(got, want) {
			t.Errorf("Gram of sizes %v is wrong", size)
		}
		want = plainCross(got, a, a, n, aWidth, aWidth)
		for part := range 3 {
			LowerGram(got, a, aWidth, part, 3)
		}
		if Mirror(got, aWidth); !slices.Equal(got, want) {
			t.Errorf("Gram of sizes %v is wrong in parts", size)
		}
	}
}

func BenchmarkCross(b *testing.B) {
	const n, width = 2048, 1024
	a, sums := wholeFloats(rand.New(rand.NewPCG(1, 2)), n*width), make([]float32, width*width)
	for b.Loop() {
		Cross(sums, a, a, width, width)
	}
	b.ReportMetric(2*n*width*width*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gop/s")
}
