package metric

import (
	"math"
	"slices"
)

// Probabilities reports whether all values lie in 0..1 and, if rows are wider than one, the first sums to 1.
func Probabilities(values []float32, width int) bool {
	if len(values) == 0 || slices.ContainsFunc(values, func(x float32) bool { return !(x >= 0 && x <= 1) }) {
		return false
	}
	var sum float64
	for _, x := range values[:width] {
		sum += float64(x)
	}
	return width == 1 || math.Abs(sum-1) < 0.01
}

// TopK is the chance that label is among the k highest scores, if ties are broken at random.
func TopK(scores []float32, label, k int) float64 {
	above, tied := 0, 0
	for _, x := range scores {
		if x > scores[label] {
			above++
		} else if x == scores[label] {
			tied++
		}
	}
	return float64(min(max(k-above, 0), tied)) / float64(max(tied, 1))
}

// Agreement is the share of got's highest scores that are also highest in want.
func Agreement(want, got []float32) float64 {
	bestWanted, bestGot := slices.Max(want), slices.Max(got)
	agreed, tied := 0, 0
	for i, x := range got {
		if x == bestGot {
			tied++
			if want[i] == bestWanted {
				agreed++
			}
		}
	}
	return float64(agreed) / float64(max(tied, 1))
}
