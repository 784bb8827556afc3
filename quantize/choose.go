package quantize

import (
	"cmp"
	"fmt"
)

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
	if j.Stats != nil && start.calibrated() {
		j.note("The ranges come from the statistics, which may include the samples that were held out.")
	}
	switch {
	case guarded && start.calibrated():
		winner, err = j.guard(start)
	case guarded:
		winner, err = j.guardEdges(start)
	default:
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
	case r.Methods == nil && j.Effort == "fast", !r.calibrated() && len(j.raw.data) == 0:
		return r.with()
	case !r.calibrated() && (r.Methods == nil || r.uses(floatEdges)):
		return r.with(floatEdges).without(j.Without...)
	case !r.calibrated():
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
