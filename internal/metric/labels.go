package metric

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// Figure is something that a model earns against the labels of each sample, and that is averaged over them.
type Figure struct {
	Title string
	// Error says that it is in the output's own units, and that lower is better. The others are shares, told in percent.
	Error bool
	// Guesses is not 0 if it counts the samples whose class is among so many highest scores.
	Guesses int
	// Budgeted says that a limit to the drop in accuracy bounds it.
	Budgeted bool
}

// Figures holds the figures by the names that reports give them.
var Figures = map[string]Figure{
	"top1":     {Title: "top-1", Guesses: 1, Budgeted: true},
	"top5":     {Title: "top-5", Guesses: 5},
	"mean_iou": {Title: "mean IoU", Budgeted: true},
	"mae":      {Title: "mean error", Error: true},
}

// Result is one output of one model for one sample, with its real values.
type Result struct {
	ir.Tensor
	Values []float32
}

// ResultOf reads an output.
func ResultOf(t ir.Tensor) Result { return Result{t, Reals(t)} }

// Width is the size of the last axis.
func (r Result) Width() int { return r.Shape[max(len(r.Shape)-1, 0):].Elements() }

// boxColumns is how many coordinates a detector puts ahead of its scores.
const boxColumns = 4

// Reading is one way to hold an output against the labels. Nothing in a file says which is meant, so all are tried,
// and the one that fits every sample and suits the float model best is reported.
type Reading struct {
	// Rank orders kinds of readings: a lower one that fits is preferred.
	Rank    int
	Figures []string
	// Grade gives a sample's figures, and how many classes there were to choose from, if that is known.
	// It gives no figures if the labels cannot be read this way.
	Grade func(truth *dataset.Sample, output Result) (figures []float64, classes int)
}

// Readings lists the ways that are tried.
var Readings = []Reading{
	classReading(func(r Result) []float32 { return bestOfRows(r, 0) }),
	classReading(func(r Result) []float32 { return bestOfRows(r, boxColumns) }),
	classReading(func(r Result) []float32 { return twoClasses(r, 0.5) }),
	classReading(func(r Result) []float32 { return twoClasses(r, 0) }),
	{0, []string{"top1"}, gradeClassID},
	maskReading(0.5),
	maskReading(0),
	{2, []string{"mae"}, gradeRegression},
}

func classReading(scoresOf func(Result) []float32) Reading {
	return Reading{0, []string{"top1", "top5"}, func(truth *dataset.Sample, output Result) ([]float64, int) {
		if truth.Label < 0 || !IsReal(output.Type) {
			return nil, 0
		}
		scores := scoresOf(output)
		if truth.Label >= len(scores) {
			return nil, 0
		}
		return []float64{TopK(scores, truth.Label, 1), TopK(scores, truth.Label, 5)}, len(scores)
	}}
}

// bestOfRows gives each column from first on its highest score in any row. Only several rows may leave columns out.
func bestOfRows(r Result, first int) []float32 {
	width := r.Width()
	if width-first < 2 || len(r.Values) < width || first > 0 && len(r.Values) == width {
		return nil
	}
	best := slices.Clone(r.Values[first:width])
	for row := range slices.Chunk(r.Values[width:], width) {
		for i, x := range row[first:] {
			if x > best[i] {
				best[i] = x
			}
		}
	}
	return best
}

// twoClasses reads a lone probability or logit.
func twoClasses(r Result, threshold float32) []float32 {
	if len(r.Values) != 1 {
		return nil
	}
	return []float32{threshold, r.Values[0]}
}

func gradeClassID(truth *dataset.Sample, output Result) ([]float64, int) {
	if truth.Label < 0 || IsReal(output.Type) || len(output.Values) != 1 {
		return nil, 0
	}
	if slices.Equal(output.Ints(), []int{truth.Label}) {
		return []float64{1}, 0
	}
	return []float64{0}, 0
}

func maskReading(threshold float32) Reading {
	return Reading{1, []string{"mean_iou"}, func(truth *dataset.Sample, output Result) ([]float64, int) {
		want, got := maskOf(truth.Target), output.Values
		if IsReal(output.Type) {
			got = Mask(output.Shape, output.Values, len(want), threshold)
		}
		if want == nil || len(got) != len(want) {
			return nil, 0
		}
		return []float64{MeanIoU(want, got)}, 0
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
		return Mask(sides, values, sides[0]*sides[1], 0)
	}
	return nil
}

func gradeRegression(truth *dataset.Sample, output Result) ([]float64, int) {
	want := truth.Target.Floats()
	if len(want) == 0 || len(want) != len(output.Values) {
		return nil, 0
	}
	var sum float64
	for i, x := range want {
		sum += math.Abs(float64(x) - float64(output.Values[i]))
	}
	return []float64{sum / float64(len(want))}, 0
}
