package compare

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
)

// The names of the metrics.
const (
	top1    = "top1"
	top5    = "top5"
	meanIoU = "mean_iou"
	mae     = "mae"
)

// boxColumns is how many coordinates a detector puts ahead of its scores.
const boxColumns = 4

// reading is one way to hold an output against the labels. Nothing in a file says which is meant, so all are tried,
// and the one that fits every sample and suits the float model best is reported.
type reading struct {
	// rank orders kinds of readings: a lower one that fits is preferred.
	rank    int
	metrics []string
	// grade gives a sample's figure for each metric, and how many classes there were to choose from, if that is known.
	// It gives no figures if the labels cannot be read this way.
	grade func(truth *dataset.Sample, output result) (figures []float64, classes int)
}

var readings = []reading{
	classReading(func(r result) []float32 { return bestOfRows(r, 0) }),
	classReading(func(r result) []float32 { return bestOfRows(r, boxColumns) }),
	classReading(func(r result) []float32 { return twoClasses(r, 0.5) }),
	classReading(func(r result) []float32 { return twoClasses(r, 0) }),
	{0, []string{top1}, gradeClassID},
	maskReading(0.5),
	maskReading(0),
	{2, []string{mae}, gradeRegression},
}

func classReading(scoresOf func(result) []float32) reading {
	return reading{0, []string{top1, top5}, func(truth *dataset.Sample, output result) ([]float64, int) {
		if truth.Label < 0 || !metric.IsReal(output.Type) {
			return nil, 0
		}
		scores := scoresOf(output)
		if truth.Label >= len(scores) {
			return nil, 0
		}
		return []float64{metric.TopK(scores, truth.Label, 1), metric.TopK(scores, truth.Label, 5)}, len(scores)
	}}
}

// bestOfRows gives each column from first on its highest score in any row. Only several rows may leave columns out.
func bestOfRows(r result, first int) []float32 {
	width := r.width()
	if width-first < 2 || len(r.values) < width || first > 0 && len(r.values) == width {
		return nil
	}
	best := slices.Clone(r.values[first:width])
	for row := range slices.Chunk(r.values[width:], width) {
		for i, x := range row[first:] {
			if x > best[i] {
				best[i] = x
			}
		}
	}
	return best
}

// twoClasses reads a lone probability or logit.
func twoClasses(r result, threshold float32) []float32 {
	if len(r.values) != 1 {
		return nil
	}
	return []float32{threshold, r.values[0]}
}

func gradeClassID(truth *dataset.Sample, output result) ([]float64, int) {
	if truth.Label < 0 || metric.IsReal(output.Type) || len(output.values) != 1 {
		return nil, 0
	}
	equal, _ := countEqual(output.Ints(), []int{truth.Label})
	return []float64{equal}, 0
}

func maskReading(threshold float32) reading {
	return reading{1, []string{meanIoU}, func(truth *dataset.Sample, output result) ([]float64, int) {
		want, got := maskOf(truth.Target), output.values
		if metric.IsReal(output.Type) {
			got = metric.Mask(output.Shape, output.values, len(want), threshold)
		}
		if want == nil || len(got) != len(want) {
			return nil, 0
		}
		return []float64{metric.MeanIoU(want, got)}, 0
	}}
}

// maskOf gives the class of each pixel, or nil unless the target is an image of classes or of one-hot rows.
func maskOf(target ir.Tensor) []float32 {
	values := target.Floats()
	sides := slices.DeleteFunc(slices.Clone(target.Shape), func(size int) bool { return size == 1 })
	if len(values) == 0 || slices.ContainsFunc(values, func(x float32) bool { return x < 0 || x != float32(int32(x)) }) {
		return nil
	}
	switch {
	case len(sides) == 2:
		return values
	case len(sides) == 3 && slices.Max(values) == 1:
		return metric.Mask(sides, values, sides[0]*sides[1], 0)
	}
	return nil
}

func gradeRegression(truth *dataset.Sample, output result) ([]float64, int) {
	want := truth.Target.Floats()
	if len(want) == 0 || len(want) != len(output.values) {
		return nil, 0
	}
	var sum float64
	for i, x := range want {
		sum += math.Abs(float64(x) - float64(output.values[i]))
	}
	return []float64{sum / float64(len(want))}, 0
}
