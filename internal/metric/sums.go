// Package metric adds up how far a quantized model's outputs lie from a float model's, in constant memory.
package metric

import "math"

// MaxSQNR is the SQNR of equal values, in dB. Its negative is that of an error that is not finite.
const MaxSQNR = 99

// An output is damaged under SoundSQNR, where the error is a tenth of the signal, and badly so under RuinedSQNR.
const SoundSQNR, RuinedSQNR = 20, 10

// Sums holds the summed squares of true values and of their errors.
type Sums struct{ Signal, Noise float64 }

// Between gives the sums of got against want, as far as both go. It leaves out the places where want is not finite.
func Between(want, got []float32) Sums {
	var s Sums
	for i, y := range got[:min(len(want), len(got))] {
		if x := float64(want[i]); Finite(x) {
			s.Signal += x * x
			s.Noise += (x - float64(y)) * (x - float64(y))
		}
	}
	return s
}

// Add takes in other sums.
func (s *Sums) Add(other Sums) {
	s.Signal += other.Signal
	s.Noise += other.Noise
}

// SQNR is 10 log10(signal / noise), within ±[MaxSQNR].
func (s Sums) SQNR() float64 {
	switch {
	case s.Noise == 0:
		return MaxSQNR
	case !Finite(s.Noise):
		return -MaxSQNR
	}
	return min(max(10*math.Log10(s.Signal/s.Noise), -MaxSQNR), MaxSQNR)
}

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Paired adds up a figure that both models earn on each sample.
type Paired struct {
	Count            int
	Float, Quantized float64
	squares          float64 // of the differences
}

// Add takes in one sample.
func (p *Paired) Add(float, quantized float64) {
	p.Count++
	p.Float += float
	p.Quantized += quantized
	p.squares += (quantized - float) * (quantized - float)
}

// Interval is the 95% confidence interval of the mean of quantized minus float, by Student's t.
// For hits and misses it first adds half a sample to each of the four outcomes (Agresti and Min, 2005),
// so that a few samples on which the models agree do not pass for certainty.
func (p Paired) Interval(hits bool) (low, high float64) {
	n, squares := float64(p.Count), p.squares
	if hits {
		n, squares = n+2, squares+1
	}
	if n < 2 {
		return math.Inf(-1), math.Inf(1)
	}
	mean := (p.Quantized - p.Float) / n
	variance := max(squares-n*mean*mean, 0) / (n - 1)
	margin := studentsT(n) * math.Sqrt(variance/n)
	return mean - margin, mean + margin
}
