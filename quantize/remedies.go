package quantize

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// remedy widens the ops around one rounding.
type remedy struct {
	ids []int
	// precision is that of a rule. It is empty where weights go from 4 bits to 8.
	precision string
	// noise is what the remedy takes off the outputs, and worth that over its cost.
	noise, worth float64
}

// rankRemedies measures what each rounding alone does to the outputs, and lists its remedies, the best buy first.
func (j *job) rankRemedies(start candidate) ([]remedy, error) {
	p := j.plan(start.recipe, start.built.module, start.built.stats)
	roundings := p.Roundings()
	prices := start.built.prices()
	noises, err := j.measureNoises(p, roundings, j.samplesFor(start.recipe).fitted, prices)
	if err != nil {
		return nil, err
	}
	var remedies []remedy
	for i, r := range roundings {
		noise := noises[i]
		if r.Value.Const() && start.recipe.fitsWeights() {
			noise /= 4 // Fitting makes up for most of it.
		}
		for _, precision := range j.widerThan(r) {
			offer := remedy{precision: precision, noise: noise, worth: noise / prices.of(r, precision)}
			for _, op := range r.Ops {
				offer.ids = append(offer.ids, op.Outputs[0].ID)
			}
			remedies, noise = append(remedies, offer), noise/256 // Each step takes off most of what is left.
		}
	}
	slices.SortStableFunc(remedies, func(a, b remedy) int { return cmp.Compare(b.worth, a.worth) })
	return remedies, nil
}

// widerThan lists the steps up from a rounding that the target allows.
func (j *job) widerThan(r plan.Rounding) (precisions []string) {
	allowed := j.Recipe.widerTypes()
	if r.Format.DType == ir.Int4 {
		precisions = append(precisions, "")
	}
	isWeights := r.Value.Const() && graph.MultiplyAdds(r.Ops[0]) > 0 || !j.Recipe.calibrated()
	if r.Format.DType.Bits() == 8 && !isWeights && slices.Contains(allowed, ir.Int16) {
		precisions = append(precisions, "int16")
	}
	if slices.Contains(allowed, ir.Float32) {
		precisions = append(precisions, "float")
	}
	return precisions
}

// measureNoises gives, for each rounding, the power of the error that it alone causes in the worst output.
func (j *job) measureNoises(p *plan.Plan, roundings []plan.Rounding, on *samples, prices prices) (noises []float64, err error) {
	const atOnce, work = 8, 5e11
	few := on.some(min(max(int(work/float64(max(len(roundings), 1))/prices.work/4), 4), 64))
	for batch := range slices.Chunk(roundings, atOnce) {
		var modules []*ir.Module
		for _, r := range batch {
			only := p.Only(r)
			if err := lower.Passes(only, false)[0].Run(only.Module); err != nil {
				return nil, err
			}
			modules = append(modules, only.Module)
		}
		j.stage = fmt.Sprintf("budget, ranking value %d of %d: ", len(noises)+1, len(roundings))
		reports, err := compare.RunAll(j.ctx, p.Module, modules, few.data, compare.Options{Runtime: j.Runtime})
		if err != nil {
			return nil, err
		}
		for _, report := range reports {
			noises = append(noises, math.Pow(10, -report.WorstSQNR()/10))
		}
	}
	return noises, nil
}
