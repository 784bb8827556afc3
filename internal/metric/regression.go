package metric

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// regression reads an output as quantities, such as measurements, keypoints or pixels.
type regression struct {
	*Model
	output int
	unfit  bool
	errors Paired
}

func newRegression(m *Model, output int) Metric { return &regression{Model: m, output: output} }

func (r *regression) Add(p Pair) (float64, bool) {
	truth, want, got := p.Truth.Target.Floats(), p.Float[r.output].Values, p.Quantized[r.output].Values
	if r.unfit = r.unfit || len(truth) == 0 || len(truth) != len(want) || len(got) != len(want); !r.unfit {
		r.errors.Add(meanError(truth, want), meanError(truth, got))
	}
	return 0, IsReal(p.Float[r.output].Type) || !r.unfit
}

func meanError(truth, values []float32) (sum float64) {
	for i, x := range truth {
		sum += math.Abs(float64(x) - float64(values[i]))
	}
	return sum / float64(len(truth))
}

// Reading speaks for no output. Its figure without labels is the worst SQNR over again, so that judges them all.
func (r *regression) Reading() Reading {
	worst := Estimate{MaxSQNR, MaxSQNR, MaxSQNR}
	for _, port := range r.Outputs {
		if !port.FedBack {
			worst = worst.Min(port.Errors.Worst())
		}
	}
	relative := func(sqnr float64) float64 { return share(sqnr < MaxSQNR) * math.Pow(10, -sqnr/20) }
	reading := Reading{
		Outputs: []int{r.output}, About: "quantities", Likely: true, Valued: true,
		AgainstFloat: []Score{{Name: "relative_error", Quantized: relative(worst.SQNR), Low: relative(worst.High), High: relative(worst.Low)}},
	}
	if !r.unfit {
		reading.Labelled = []Score{r.errors.score("mae")}
	}
	return reading
}

func (r *regression) Answer(_ *dataset.Sample, outputs []Result) Answer {
	const mostShown = 4
	if values := outputs[r.output].Values; len(values) <= mostShown {
		return Answer{Text: strings.Join(lists.Map(values, func(x float32) string { return fmt.Sprintf("%.4g", x) }), ", ")}
	}
	return Answer{}
}

// sound is a regression whose output is a waveform.
type sound struct {
	regression
	likely bool
}

func newSound(m *Model, output int) Metric {
	return &sound{regression: regression{Model: m, output: output}}
}

func (s *sound) Add(p Pair) (float64, bool) {
	const shortestWave = 64
	wave := p.Float[s.output]
	if !IsReal(wave.Type) || len(wave.Values) < shortestWave || slices.Max(wave.Shape) != len(wave.Values) {
		return 0, false
	}
	s.likely = p.Truth.Rate > 0 && slices.ContainsFunc(p.Truth.Inputs, func(t ir.Tensor) bool { return t.Shape.Elements() == len(wave.Values) })
	return s.regression.Add(p)
}

func (s *sound) Reading() Reading {
	r := s.regression.Reading()
	r.About, r.Likely = "a waveform", s.likely
	return r
}

func (s *sound) Answer(_ *dataset.Sample, outputs []Result) Answer {
	return Answer{Wave: slices.Clone(outputs[s.output].Values)}
}
