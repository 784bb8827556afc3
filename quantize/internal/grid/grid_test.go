package grid

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/ir"
)

func TestRecoverFindsTheGridOfTraining(t *testing.T) {
	const run = 32
	random := rand.New(rand.NewPCG(1, 2))
	for _, g := range []Grid{{DType: ir.Int4}, {DType: ir.Int4, Narrow: true}, {DType: ir.Int8}} {
		for range 50 {
			least, most := g.Bounds()
			var weights, scales []float32
			for range 4 {
				scale := 0.001 + random.Float32()
				weights, scales = append(weights, scale), append(scales, scale) // One step rules out a coarser grid.
				for reach := 1 + random.IntN(-least); len(weights)%run != 0; {
					weights = append(weights, scale*float32(min(random.IntN(2*reach+1)-reach, most)))
				}
			}
			if got := g.Recover(weights, run); !slices.EqualFunc(got, scales, func(a, b float32) bool { return math.Abs(float64(a/b)-1) < 1e-6 }) {
				t.Fatalf("%v: got the scales %v, want %v", g, got, scales)
			}
			for i := range weights {
				weights[i] += scales[i/run] * (random.Float32() - 0.5)
			}
			if got := g.Recover(weights, run); got != nil {
				t.Fatalf("%v: weights on no grid have the scales %v", g, got)
			}
		}
	}
}

func TestImportanceDecidesWhatIsClipped(t *testing.T) {
	g, weights := Grid{DType: ir.Int4}, []float32{7, 0.5, -1.5, 2.5}
	if scale := g.Scale(weights, []float32{1000, 1, 1, 1}); scale != 1 {
		t.Errorf("to keep the largest weight, the scale is %v", scale)
	}
	if scale := g.Scale(weights, []float32{0, 1, 1, 1}); math.Abs(float64(scale)-0.5) > 1e-6 {
		t.Errorf("to keep the others, the scale is %v", scale)
	}
}

func TestHalfScalesSurviveBothKindsOfHalfFloat(t *testing.T) {
	for scale := float32(1e-9); scale < 100; scale *= 1.37 {
		held := Grid{HalfScales: true}.Held(scale)
		if held <= 0 || math.Float32bits(held)&0xffff != 0 || float16.Fromfloat32(held).Float32() != held {
			t.Errorf("%v became %v", scale, held)
		}
	}
}
