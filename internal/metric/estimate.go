package metric

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is an SQNR with its 95% confidence interval, in dB.
type Estimate struct{ SQNR, Low, High float64 }

// Min is the estimate of the lower of two figures.
func (e Estimate) Min(other Estimate) Estimate {
	return Estimate{min(e.SQNR, other.SQNR), min(e.Low, other.Low), min(e.High, other.High)}
}

// estimate jackknifes the SQNR over folds of samples. Where a few samples hold most of the error, as they do behind
// a softmax, leaving one out moves the figure far, so the interval is as wide as such a tail deserves.
func estimate(folds []Sums) Estimate {
	without := func(left int) float64 {
		var rest Sums
		for i, fold := range folds {
			if i != left {
				rest.Add(fold)
			}
		}
		return rest.SQNR()
	}
	sqnr, n := without(-1), float64(len(folds))
	if n < 2 {
		return Estimate{sqnr, -MaxSQNR, MaxSQNR}
	}
	figures := make([]float64, len(folds))
	for i := range figures {
		figures[i] = without(i)
	}
	margin := studentsT(n) * math.Sqrt(max((n-1)*stat.PopVariance(figures, nil), 0))
	return Estimate{sqnr, max(sqnr-margin, -MaxSQNR), min(sqnr+margin, MaxSQNR)}
}

// studentsT is how many standard errors a 95% interval reaches to each side of the mean of n figures.
func studentsT(n float64) float64 { return distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) }
