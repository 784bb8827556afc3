package calibrate

import (
	"cmp"
	"fmt"
	"math"
)

// Estimator chooses the range of a value that quantization should cover. The range lies within Min and Max,
// and need not include zero. Without a histogram, every estimator here gives Min and Max.
type Estimator interface {
	Range(v *ValueStats) (lo, hi float32)
}

// EstimatorNamed returns "minmax", "percentile", "mse" or "entropy", with its defaults.
func EstimatorNamed(name string) (Estimator, error) {
	named := map[string]Estimator{"minmax": MinMax{}, "percentile": Percentile{}, "mse": MSE{}, "entropy": Entropy{}}
	if named[name] == nil {
		return nil, fmt.Errorf("there is no range estimator %q; want minmax, percentile, mse or entropy", name)
	}
	return named[name], nil
}

// MinMax covers every finite value that was seen.
type MinMax struct{}

// Range implements [Estimator].
func (MinMax) Range(v *ValueStats) (lo, hi float32) { return v.Min, v.Max }

// Percentile clips a fixed share of the values at each end.
type Percentile struct {
	// Percent of the values lie below the top of the range, and as many above its bottom. It is 99.99 if left at zero.
	Percent float64
}

// Range implements [Estimator].
func (p Percentile) Range(v *ValueStats) (lo, hi float32) {
	if v.Histogram.Total() == 0 {
		return v.Min, v.Max
	}
	share := max(cmp.Or(p.Percent, 99.99)/100, 0.5)
	return v.clamp(v.Histogram.Quantile(1 - share)), v.clamp(v.Histogram.Quantile(share))
}

func (v *ValueStats) clamp(x float32) float32 { return min(max(x, v.Min), v.Max) }

// fewestToClip is the number of nonzero values below which a histogram says too little about its tails.
const fewestToClip = 20_000

// span is a bin, cut to the value's range.
type span struct{ lo, hi, count float64 }

// nonzero lists the bins but that of zero, which quantizes without error whatever the range.
func (v *ValueStats) nonzero() (spans []span, count float64) {
	spans = make([]span, 0, len(v.Histogram.filled))
	for b := range v.Histogram.Bins() {
		if b.Lo != b.Hi {
			spans = append(spans, span{float64(v.clamp(b.Lo)), float64(v.clamp(b.Hi)), float64(b.Count)})
			count += float64(b.Count)
		}
	}
	return spans, count
}

// MSE shrinks each end of the range, to no less than a fifth, until clipping costs as much squared error as
// the finer steps save. Clipping counts double, since other data will reach further than the samples did.
// A value with under 20,000 nonzero elements keeps its whole range.
type MSE struct {
	// Bits is the width of the integers. It is 8 if left at zero.
	Bits int
}

// Range implements [Estimator].
func (e MSE) Range(v *ValueStats) (lo, hi float32) {
	spans, count := v.nonzero()
	lo, hi = v.Min, v.Max
	if count < fewestToClip {
		return lo, hi
	}
	steps, least := math.Exp2(float64(cmp.Or(e.Bits, 8)))-1, math.Inf(1)
	tops := cuts(spans, max(float64(v.Max), 0))
	for _, bottom := range cuts(spans, min(float64(v.Min), 0)) {
		for _, top := range tops {
			step := (top.at - bottom.at) / steps
			if cost := 2*(bottom.loss+top.loss) + count*step*step/12; cost < least {
				least, lo, hi = cost, v.clamp(float32(bottom.at)), v.clamp(float32(top.at))
			}
		}
	}
	return lo, hi
}

// cut is a place to end a range, with the squared error of the values beyond it.
type cut struct{ at, loss float64 }

func cuts(spans []span, end float64) []cut {
	list := make([]cut, 33)
	if end == 0 {
		return list[:1]
	}
	for i := range list {
		list[i].at = end * (1 - 0.8*float64(i)/32)
	}
	for _, s := range spans {
		for i := len(list) - 1; i >= 0; i-- { // Most spans lie within even the deepest cut.
			c := &list[i]
			near, far := s.lo-c.at, s.hi-c.at
			if end < 0 {
				near, far = -far, -near
			}
			if far <= 0 {
				break
			}
			// The mean square of the excess, for values spread evenly from near to far.
			if near >= 0 {
				c.loss += s.count * (near*near + near*far + far*far) / 3
			} else {
				c.loss += s.count * far * far * far / (3 * (far - near))
			}
		}
	}
	return list
}
