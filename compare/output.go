package compare

import (
	"math"

	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
)

const (
	mostColumns  = 256
	smallestMask = 8 // pixels along each side
)

// mean is a ratio of sums.
type mean struct{ sum, count float64 }

func (m *mean) add(sum, count float64) { m.sum, m.count = m.sum+sum, m.count+count }

// over gives the mean if it covers so many samples, and otherwise nil.
func (m mean) over(samples int) *float64 {
	if m.count != float64(samples) {
		return nil
	}
	return new(m.sum / m.count)
}

// outputTally adds up one output of a quantized model against the float model's.
type outputTally struct {
	name      string
	real      bool
	samples   int
	errors    metric.Output
	equal     mean
	agreement mean
	maskIoU   mean
	answers   answerTally
}

// add takes in one sample, and returns its SQNR.
func (t *outputTally) add(want, got metric.Result) float64 {
	t.samples++
	t.answers.add(want)
	if !t.real {
		if want.DType == ir.String {
			t.equal.add(countEqual(want.Strings(), got.Strings()))
		} else {
			t.equal.add(countEqual(want.Ints(), got.Ints()))
		}
		return metric.MaxSQNR
	}
	if len(want.Values) == len(got.Values) {
		t.addChoices(want, got)
	}
	return t.errors.Add(want.Shape, want.Values, got.Values).SQNR()
}

// addChoices compares the classes that the models choose, if the output could be a row of scores or a mask.
func (t *outputTally) addChoices(want, got metric.Result) {
	switch shape := want.Shape; {
	case want.Width() == len(want.Values) && want.Width() > 1:
		t.agreement.add(metric.Agreement(want.Values, got.Values), 1)
	case len(shape) == 4 && min(shape[1], shape[2]) >= smallestMask && metric.Probabilities(want.Values, want.Width()):
		t.maskIoU.add(metric.MaskIoU(want, got), 1)
	}
}

func countEqual[T comparable](want, got []T) (equal, all float64) {
	for i := range min(len(want), len(got)) {
		if want[i] == got[i] {
			equal++
		}
	}
	return equal, float64(max(len(want), len(got)))
}

func (t *outputTally) output() Output {
	if !t.real {
		share, none := 1.0, math.NaN()
		if t.equal.count > 0 {
			share = t.equal.sum / t.equal.count
		}
		return Output{Name: t.name, SQNR: none, SQNRLow: none, SQNRHigh: none, Cosine: none, MaxError: none, RMSE: none, ShareEqual: &share}
	}
	whole := t.errors.Estimate()
	o := Output{
		Name: t.name, SQNR: t.errors.SQNR(), SQNRLow: whole.Low, SQNRHigh: whole.High,
		Cosine: t.errors.Cosine(), MaxError: t.errors.MaxError, RMSE: t.errors.RMSE(),
		Agreement: t.agreement.over(t.samples), MaskIoU: t.maskIoU.over(t.samples), classifies: t.errors.Distributions(),
	}
	if v := t.errors.Variation(); v != nil {
		o.Variation = &Variation{v.SQNR, v.Low, v.High}
	}
	if columns := t.errors.Columns(); len(columns) > 1 && len(columns) <= mostColumns {
		o.Columns = columns
	}
	for _, g := range t.errors.Groups() {
		o.Groups = append(o.Groups, Group{Axis: g.Axis, Columns: g.Columns, Peak: g.Peak, SQNR: g.SQNR, SQNRLow: g.Low, SQNRHigh: g.High})
	}
	return o
}
