package score

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Output adds up the errors of one real-valued output. The zero value has seen no sample.
type Output struct {
	Sums
	MaxError float64
	// NonFinite counts the float model's values that are NaN or infinite.
	NonFinite int

	samples, elements int
	cosines           float64
	// rows and columns hold sums for each index of the last two axes, while those keep their sizes.
	rows, columns axis
}

// Add takes in one sample and returns its sums. Where one model gave fewer values, the rest count as zero.
func (o *Output) Add(shape ir.Shape, want, got []float32) Sums {
	if n := max(len(want), len(got)); len(want) != len(got) {
		want, got, shape = padded(want, n), padded(got, n), ir.Shape{n}
	}
	o.samples++
	o.elements += len(want)
	o.rows.fit(shape, len(shape)-2)
	o.columns.fit(shape, len(shape)-1)
	var sample Sums
	var power float64
	for start, row, width := 0, 0, len(o.columns.lines); start < len(want); start, row = start+width, row+1 {
		sums, rowPower := o.addRow(want[start:start+width], got[start:start+width])
		o.rows.lines[row%len(o.rows.lines)].add(sums)
		sample.Add(sums.Sums)
		power += rowPower
	}
	o.Sums.Add(sample)
	o.cosines += cosine(sample, power)
	return sample
}

// addRow returns the row's sums, and the summed squares of got.
func (o *Output) addRow(want, got []float32) (row line, power float64) {
	for i := range o.columns.lines {
		x, y := float64(want[i]), float64(got[i])
		if !Finite(x) {
			o.NonFinite++
			if x == y || math.IsNaN(x) && math.IsNaN(y) {
				continue
			}
			x, y = 0, math.Inf(1)
		}
		one := line{Sums{x * x, (x - y) * (x - y)}, math.Abs(x)}
		o.columns.lines[i].add(one)
		row.add(one)
		power += y * y
		if distance := math.Abs(x - y); !(distance <= o.MaxError) {
			o.MaxError = max(o.MaxError, distance)
		}
	}
	return row, power
}

func cosine(s Sums, power float64) float64 {
	switch {
	case s.Noise == 0:
		return 1
	case s.Signal == 0 || power == 0 || !Finite(s.Noise):
		return 0
	}
	return (s.Signal + power - s.Noise) / (2 * math.Sqrt(s.Signal*power))
}

func padded(values []float32, n int) []float32 {
	return slices.Concat(values, make([]float32, n-len(values)))
}

// Cosine is the mean over the samples of the cosine similarity.
func (o *Output) Cosine() float64 { return o.cosines / float64(max(o.samples, 1)) }

// RMSE is the root of the mean squared error.
func (o *Output) RMSE() float64 { return math.Sqrt(o.Noise / float64(max(o.elements, 1))) }

// WorstSQNR is the lowest SQNR of the whole output and its groups of columns.
func (o *Output) WorstSQNR() float64 {
	worst := o.SQNR()
	for _, group := range o.Groups() {
		worst = min(worst, group.SQNR())
	}
	return worst
}
