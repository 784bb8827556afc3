package metric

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
	// Stream is how many samples there will be, if each depends on the one before. Folds are then runs of them.
	Stream int

	samples, probabilities, elements, folds int
	cosines                                 float64
	// slopes adds up the squared slope, p(1−p), of probabilities against their logits.
	slopes float64
	// rows and columns hold sums for each index of the last two axes, while those keep their sizes. whole has one line.
	rows, columns, whole axis
}

// nextFold deals the samples to the folds that intervals are drawn from. A very wide output has fewer, to bound memory.
func (o *Output) nextFold() int {
	const least, most, lines = 8, 32, 1 << 18
	if o.samples++; o.folds == 0 {
		o.folds = min(max(lines/(o.rows.size+o.columns.size+1), least), most)
	}
	return (o.samples - 1) / (o.Stream/o.folds + 1) % o.folds
}

// Add takes in one sample and returns its sums. Where one model gave fewer values, the rest count as zero.
func (o *Output) Add(shape ir.Shape, want, got []float32) Sums {
	if n := max(len(want), len(got)); len(want) != len(got) {
		want, got, shape = padded(want, n), padded(got, n), ir.Shape{n}
	}
	o.elements += len(want)
	o.rows.fit(shape, len(shape)-2)
	o.columns.fit(shape, len(shape)-1)
	o.whole.fit(nil, -1)
	fold := o.nextFold()
	rows, columns := o.rows.lines(fold), o.columns.lines(fold)
	var sample line
	var power float64
	for start, row, width := 0, 0, len(columns); start < len(want); start, row = start+width, row+1 {
		sums, rowPower := o.addRow(columns, want[start:start+width], got[start:start+width])
		rows[row%len(rows)].add(sums)
		sample.add(sums)
		power += rowPower
	}
	if o.probabilities == o.samples-1 && Probabilities(want, len(columns)) {
		o.probabilities++
		for _, p := range want {
			o.slopes += float64(p * p * (1 - p) * (1 - p))
		}
	}
	o.whole.lines(fold)[0].add(sample)
	o.Sums.Add(sample.Sums)
	o.cosines += cosine(sample.Sums, power)
	return sample.Sums
}

// addRow returns the row's sums, and the summed squares of got.
func (o *Output) addRow(columns []line, want, got []float32) (row line, power float64) {
	var signal, noise, total, count, peak float64 // The compiler would keep a line in memory, at thrice the time.
	want, got = want[:len(columns)], got[:len(columns)]
	for i := range columns {
		x, y := float64(want[i]), float64(got[i])
		if x-x != 0 {
			o.NonFinite++
			if x == y || math.IsNaN(x) && math.IsNaN(y) {
				continue
			}
			x, y = 0, math.Inf(1)
		}
		c, size, distance := &columns[i], math.Abs(x), math.Abs(x-y)
		c.Signal, c.Noise, c.total, c.count = c.Signal+x*x, c.Noise+distance*distance, c.total+x, c.count+1
		signal, noise, total, count, power = signal+x*x, noise+distance*distance, total+x, count+1, power+y*y
		if size > c.peak {
			c.peak = size
		}
		if size > peak {
			peak = size
		}
		if !(distance <= o.MaxError) {
			o.MaxError = max(o.MaxError, distance)
		}
	}
	return line{Sums{signal, noise}, total, count, peak}, power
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

// Estimate is the SQNR of the whole output.
func (o *Output) Estimate() Estimate {
	return o.undecided(estimate(o.whole.sums(o.whole.indices(), nil)))
}

// undecided lowers the interval of probabilities, whose error shows only on samples that the model is unsure of.
// It allows for one more sample, at even odds, that errs as much for its slope as the others did for theirs.
func (o *Output) undecided(e Estimate) Estimate {
	const slopesAtEvenOdds, greatestNoise = 1.0 / 8, 0.5
	if o.probabilities == o.samples && o.Noise > 0 {
		more := min(slopesAtEvenOdds/o.slopes, greatestNoise/o.Noise)
		e.Low = max(e.Low-10*math.Log10(1+more), -MaxSQNR)
	}
	return e
}

// Variation is the lowest SQNR, of the whole output and its groups, if each column's mean does not count as signal.
// It is nil where that changes little, and for probabilities, whose size matters however little they vary.
func (o *Output) Variation() *Estimate {
	if o.Distributions() {
		return nil
	}
	columns := &o.columns
	if columns.changed {
		columns = &o.whole
	}
	worst := columns.variation(columns.indices())
	for _, g := range o.Groups() {
		if worst == nil || g.variation != nil && g.variation.SQNR < worst.SQNR {
			worst = g.variation
		}
	}
	if worst == nil {
		return nil
	}
	return new(o.undecided(*worst))
}

// Distributions reports whether every sample was rows of probabilities that sum to 1.
func (o *Output) Distributions() bool { return o.probabilities == o.samples && o.columns.size > 1 }

// WorstSQNR is the lowest SQNR of the whole output, its groups of columns and its variation.
func (o *Output) WorstSQNR() float64 { return o.Worst().SQNR }

// Worst is that figure with its interval.
func (o *Output) Worst() Estimate {
	if o.samples == 0 {
		return Estimate{MaxSQNR, MaxSQNR, MaxSQNR}
	}
	worst := o.Estimate()
	for _, group := range o.Groups() {
		worst = worst.Min(group.Estimate)
	}
	if variation := o.Variation(); variation != nil {
		worst = worst.Min(*variation)
	}
	return worst
}
