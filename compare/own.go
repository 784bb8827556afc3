package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
)

// Accumulator works out a metric of the user's own, for one model on the samples of one signature.
// Its methods are not called concurrently.
type Accumulator interface {
	// Add takes a sample and the model's outputs by name, with real values where they are quantized.
	// Both last only for the call.
	Add(sample *dataset.Sample, outputs map[string]ir.Tensor) error
	// Result is called once, after the last sample.
	Result() (Score, error)
}

// Score is what an [Accumulator] found. A budget bounds its fall in its own units or, if lower is better, its rise
// in percent of the float model's.
type Score struct {
	Name          string
	Value         float64
	LowerIsBetter bool
}

// ownTally feeds the user's metric. The first of its accumulators is the float model's, and the others the candidates'.
type ownTally []Accumulator

func (t ownTally) add(set *dataset.Set, sample *dataset.Sample, outputs [][]ir.Tensor) error {
	for model, accumulator := range t {
		named := map[string]ir.Tensor{}
		for i, output := range outputs[model] {
			if output.Quant != nil {
				output = ir.NewTensor(output.Shape, metric.Reals(output))
			}
			named[set.Signature.Outputs[i].Name] = output
		}
		if err := accumulator.Add(sample, named); err != nil {
			return fmt.Errorf("your metric, on %s: %w", sample.Name, err)
		}
	}
	return nil
}

// report puts the metric first in each candidate's report. It gives the labels a use, whatever they are.
func (t ownTally) report(reports []*Report, prefix string) error {
	var float Score
	for model, accumulator := range t {
		score, err := accumulator.Result()
		switch {
		case err != nil:
			return fmt.Errorf("your metric: %w", err)
		case model == 0 && !metric.Finite(score.Value):
			return fmt.Errorf("your metric gave %v for the float model; it must give a finite number", score.Value)
		case model == 0:
			float = score
		default:
			r := reports[model-1]
			own := Metric{cmp.Or(float.Name, "your metric"), prefix, float.Value, score.Value, math.NaN(), math.NaN(), 0, float.LowerIsBetter, true}
			r.Metrics, r.UnfitLabels = slices.Insert(r.Metrics, 0, own), ""
		}
	}
	return nil
}
