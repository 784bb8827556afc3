package hadamard

import (
	"math"
	"slices"
	"testing"
)

func TestTurnSpreadsAnElementAndIsUndone(t *testing.T) {
	// Paley's matrices are flat. Hartley's, which serve the other odd factors, reach √2.
	for size, most := range map[int]float64{2: 1, 64: 1, 384: 1, 80: 1, 576: math.Sqrt2, 6: math.Sqrt2, 7: math.Sqrt2} {
		for _, at := range []int{0, size / 2, size - 1} {
			values := make([]float32, size)
			values[at] = 1
			Turn(values, size)
			if peak := float64(max(slices.Max(values), -slices.Min(values))); peak*math.Sqrt(float64(size)) > most+1e-4 {
				t.Errorf("element %d of %d keeps %g", at, size, peak)
			}
			TurnBack(values, size)
			if values[at]--; max(slices.Max(values), -slices.Min(values)) > 1e-5 {
				t.Errorf("element %d of %d comes back off by %v", at, size, values)
			}
		}
	}
}

// Files that are already written depend on these.
func TestMatricesNeverChange(t *testing.T) {
	for size, want := range map[int][]float32{8: {-14.142, -2.828, 42.426}, 24: {244.541, -177.588, -139.213}, 6: {23.204, 9.003, -9.323}} {
		values := make([]float32, size)
		for i := range values {
			values[i] = float32(i * i)
		}
		Turn(values, size)
		if got := values[size-3:]; !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.01 }) {
			t.Errorf("%d: got %.3f, want %v", size, got, want)
		}
	}
}
