package metric

import (
	"maps"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/ir"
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

// Mask gives each of so many pixels the class with the highest score, where classes lie along the last axis or the
// second. With one score a pixel, the class is 1 above threshold. It returns nil if the shape does not fit.
func Mask(shape ir.Shape, scores []float32, pixels int, threshold float32) []float32 {
	if pixels == 0 || len(scores) == 0 || len(scores)%pixels != 0 || len(shape) < 3 {
		return nil
	}
	classes := len(scores) / pixels
	pixelStride, classStride := classes, 1
	if classes > 1 && classes != shape[len(shape)-1] {
		if classes != shape[1] {
			return nil
		}
		pixelStride, classStride = 1, pixels
	}
	mask := make([]float32, pixels)
	for pixel := range mask {
		best := scores[pixel*pixelStride]
		if classes == 1 && best > threshold {
			mask[pixel] = 1
		}
		for class := 1; class < classes; class++ {
			if x := scores[pixel*pixelStride+class*classStride]; x > best {
				best, mask[pixel] = x, float32(class)
			}
		}
	}
	return mask
}

// MeanIoU is the intersection over union of two masks, averaged over the classes that either holds.
func MeanIoU(want, got []float32) float64 {
	both, either := map[int]int{}, map[int]int{}
	for start, end := 0, 0; start < len(want); start = end {
		a, b := int(want[start]), int(got[start])
		for end < len(want) && int(want[end]) == a && int(got[end]) == b {
			end++
		}
		either[a] += end - start
		if a == b {
			both[a] += end - start
		} else {
			either[b] += end - start
		}
	}
	var sum float64
	for _, class := range slices.Sorted(maps.Keys(either)) { // A fixed order gives a fixed rounding.
		sum += float64(both[class]) / float64(either[class])
	}
	return sum / float64(len(either))
}
