package quantize

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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

// merit is the score less a price for size. Equalization gets the benefit of the doubt that few samples leave: it
// rests on each channel's extremes, and so gains most from the final fit on all of them.
func (c candidate) merit() float64 {
	const priceOfDoubling, doubt = 6, 12 // dB
	merit := c.steady - priceOfDoubling*math.Log2(float64(c.bytes))
	if c.recipe.uses(equalizing) {
		merit += doubt / math.Sqrt(float64(max(c.report.Samples, 25)))
	}
	return merit
}

// chance is the gain in dB below which a later recipe does not displace an earlier one.
const chance = 0.2

// choose settles every choice that the options leave open.
func (j *job) choose() (candidate, error) {
	start := j.firstRecipe()
	searching, held := j.Recipe.Methods == nil && len(start.methods()) > 0, holdOut(4, 128)
	if j.hasBudget() {
		held = holdOut(2, 1000)
	}
	if searching || j.hasBudget() {
		j.raw.divide(held)
	}
	if start.uses(dropOutliers) {
		if err := j.setOutliersAside(held); err != nil {
			return candidate{}, err
		}
		if j.clean == nil && (j.Stats == nil || len(j.Stats.Outliers()) == 0) {
			start = start.without(dropOutliers)
		}
	}
	switch {
	case j.raw.heldOut == nil && j.hasBudget():
		return candidate{}, fmt.Errorf("a budget needs at least %d calibration samples, so that some can be held out", leastToDivide)
	case j.raw.heldOut == nil && searching:
		if len(j.raw.data) > 0 {
			j.note("There are too few samples to hold some out, so recipes were not compared.")
		}
		return candidate{recipe: start.without(floatEdges)}, nil
	case !searching && !j.hasBudget():
		return candidate{recipe: start}, nil
	}
	return j.search(start, searching)
}

// search runs the guard, or only scores the recipe if its methods are settled, and then meets the budget.
func (j *job) search(start Recipe, guarded bool) (winner candidate, err error) {
	j.stage = "trial: "
	defer func() { j.stage = "" }()
	if j.Stats != nil {
		j.note("The ranges come from the statistics, which may include the samples that were held out.")
	}
	if guarded {
		winner, err = j.guard(start)
	} else {
		winner, err = j.tryOne(start)
	}
	if err != nil || !j.hasBudget() {
		return winner, err
	}
	return j.meetBudget(winner)
}

// firstRecipe has every method that the options and the samples allow.
func (j *job) firstRecipe() Recipe {
	r := j.Recipe
	switch {
	case !r.calibrated() || r.Methods == nil && j.Effort == "fast":
		return r.with()
	case r.Methods == nil:
		r = r.with(allMethods...)
	}
	r.Equalization = cmp.Or(j.Recipe.Equalization, 1)
	r = r.without(j.Without...)
	if len(j.raw.data) == 0 && r.fitsWeights() {
		j.note("With statistics and no samples, weights were not fitted and recipes were not compared; add --data for that.")
		r = r.without(layerwise...)
		r.Equalization /= 2 // Nothing makes up for the coarser weights that it brings.
	}
	if j.Stats != nil && j.Stats.RangesOnly() && r.needsHistograms() {
		j.note("The statistics hold only ranges, so ranges were not estimated and channels not equalized.")
		r = r.without(equalizing, floatEdges)
	}
	return r
}

// guard compares variations of a recipe, and plain min/max, on the held-out samples.
func (j *job) guard(start Recipe) (candidate, error) {
	start, err := j.addFloatEdges(start)
	if err != nil {
		return candidate{}, err
	}
	if start, err = j.dropIdleEqualization(start); err != nil {
		return candidate{}, err
	}
	recipes := []Recipe{start.without(equalizing), j.Recipe.with()}
	recipes[1].Ranges = "minmax"
	if start.uses(equalizing) {
		recipes = append(recipes, start)
	}
	tried, err := j.tryClosely(recipes...)
	if err != nil {
		return candidate{}, err
	}
	winner := best(tried)
	for _, vary := range j.variations() {
		more, err := j.tryClosely(vary(winner.recipe)...)
		if err != nil {
			return candidate{}, err
		}
		winner = best(append([]candidate{winner}, more...))
	}
	if asked := j.Recipe.Ranges; !j.Recipe.autoRanges() && winner.recipe.Ranges != asked {
		j.warn("plain min/max did better than --ranges %s, and was used; --effort fast compares nothing", asked)
	}
	j.result.Guard = &Guard{Samples: winner.report.Samples, Trials: j.trials, SQNR: winner.sqnr(), MinMaxSQNR: tried[1].sqnr()}
	return winner, nil
}

// variations lists the rounds of a thorough search, each of which starts from the winner so far.
func (j *job) variations() []func(Recipe) []Recipe {
	if j.Effort != "thorough" {
		return nil
	}
	strengths := func(r Recipe) (recipes []Recipe) {
		for _, strength := range []float64{0.25, 0.5, 0.75} {
			if r.Equalization = strength; r.uses(equalizing) {
				recipes = append(recipes, r)
			}
		}
		return recipes
	}
	ranges := func(r Recipe) (recipes []Recipe) {
		for _, name := range estimators[1:] {
			if r.Ranges = name; j.Recipe.autoRanges() {
				recipes = append(recipes, r)
			}
		}
		return recipes
	}
	fewerMethods := func(r Recipe) (recipes []Recipe) {
		for _, method := range slices.Concat(layerwise, []string{tightRanges, simplifying}) {
			// Rules that the search made know ops by numbers, which simplifying changes.
			if r.uses(method) && (method != simplifying || !r.uses(floatEdges)) {
				recipes = append(recipes, r.without(method))
			}
		}
		return recipes
	}
	return []func(Recipe) []Recipe{strengths, ranges, fewerMethods}
}

func best(candidates []candidate) candidate {
	winner := candidates[0]
	for _, c := range candidates[1:] {
		if c.merit() > winner.merit()+chance {
			winner = c
		}
	}
	return winner
}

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
