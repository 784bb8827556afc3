package quantize

import (
	"cmp"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// candidate is a recipe with, if it was tried, what it made and its score on samples that it was not fitted on.
type candidate struct {
	recipe Recipe
	built  *built
	bytes  int
	report *compare.Report
	// steady is the score to choose by: the worst SQNR, unless there is a steadier one.
	steady float64
}

func (c candidate) sqnr() float64 { return c.report.WorstSQNR() }

// try builds each recipe without the held-out samples, and scores it on them.
func (j *job) try(recipes ...Recipe) ([]candidate, error) {
	if len(recipes) == 0 {
		return nil, nil
	}
	var candidates []candidate
	var modules []*ir.Module
	for _, r := range recipes {
		b, err := j.build(r, j.samplesFor(r).fitted, nil)
		if err != nil {
			return nil, err
		}
		model, err := tflite.Encode(b.quantized)
		if err != nil {
			return nil, err
		}
		candidates, modules = append(candidates, candidate{recipe: r, built: b, bytes: len(model)}), append(modules, b.quantized)
	}
	reports, err := compare.RunAll(j.ctx, j.reference, modules, j.raw.heldOut.data, compare.Options{Runtime: j.Runtime})
	if err != nil {
		return nil, err
	}
	for i, r := range recipes {
		c := &candidates[i]
		c.report, c.steady = reports[i], reports[i].WorstSQNR()
		j.trials = append(j.trials, Trial{r.methods(), r.Equalization, cmp.Or(r.Ranges, "auto"), c.bytes, c.sqnr()})
	}
	return candidates, nil
}

func (j *job) tryOne(r Recipe) (candidate, error) {
	tried, err := j.try(r)
	if err != nil {
		return candidate{}, err
	}
	return tried[0], nil
}
