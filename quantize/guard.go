package quantize

import (
	"math"
	"slices"
)

// merit is the score less a price for size. Equalization gets the benefit of the doubt that few samples leave: it
// rests on each channel's extremes, and so gains most from the final fit on all of them.
func (c candidate) merit() float64 {
	const priceOfDoubling, doubt = 6, 6 // dB
	merit := c.steady - priceOfDoubling*math.Log2(float64(c.bytes))
	if c.recipe.uses(equalizing) {
		merit += doubt / math.Sqrt(float64(max(c.report.Samples, 25)))
	}
	return merit
}

// chance is the gain in dB below which a later recipe does not displace an earlier one.
const chance = 0.2

// guard compares variations of a recipe, and plain min/max, on the held-out samples.
func (j *job) guard(start Recipe) (candidate, error) {
	start, err := j.addFloatEdges(start)
	if err != nil {
		return candidate{}, err
	}
	f, err := j.form(start, j.samplesFor(start).fitted, nil)
	if err != nil {
		return candidate{}, err
	}
	recipes := []Recipe{start.without(equalizing), j.Recipe.with()}
	recipes[1].Ranges = "minmax"
	if f.equalized {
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
