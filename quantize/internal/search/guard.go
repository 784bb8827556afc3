package search

import (
	"context"
	"math"

	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Guard tells how recipes did against each other.
type Guard struct {
	Trials []Trial
	// Best is the winner before any budget, and MinMaxSQNR what plain min/max had.
	Best       *Candidate
	MinMaxSQNR float64
}

// objective is the score less a price for size. Equalization gets the benefit of the doubt that few samples leave: it
// rests on each channel's extremes, and so gains most from the final fit on all of them.
func (c *Candidate) objective() float64 {
	const priceOfDoubling, doubt = 6, 6 // dB
	objective := c.score - priceOfDoubling*math.Log2(float64(c.Bytes))
	if c.Recipe.Uses(recipe.Equalize) {
		objective += doubt / math.Sqrt(float64(max(c.Report.Samples, 25)))
	}
	return objective
}

// leastGain is the gain in dB below which a later recipe does not displace an earlier one.
const leastGain = 0.2

// guard compares variations of a build, and plain min/max, on the held-out samples.
func (s *searcher) guard(ctx context.Context, start pipeline.Build) (*Candidate, error) {
	start, err := start.Until(ctx, pipeline.Plan)
	if err != nil {
		return nil, err
	}
	unequalized, err := start.With(start.Recipe.Without(recipe.Equalize)).Until(ctx, pipeline.Plan)
	if err != nil {
		return nil, err
	}
	builds := []pipeline.Build{unequalized, s.plain}
	if start.Float != unequalized.Float {
		builds = append(builds, start)
	}
	tried, err := s.tryClosely(ctx, builds...)
	if err != nil {
		return nil, err
	}
	winner := best(tried)
	for _, vary := range variations[s.Effort] {
		builds = nil
		for _, r := range vary(winner.Recipe, s.prepared.Recipe) {
			builds = append(builds, winner.With(r))
		}
		if builds == nil {
			continue
		}
		more, err := s.tryClosely(ctx, builds...)
		if err != nil {
			return nil, err
		}
		winner = best(append([]*Candidate{winner}, more...))
	}
	s.Guard = &Guard{s.trials, winner, tried[1].sqnr()}
	return winner, nil
}

// variations holds the further rounds of each effort. Each varies the winner so far, within what the user asked for.
var variations = map[string][]func(winner, asked recipe.Recipe) []recipe.Recipe{"thorough": {strengths, estimators, fewerMethods}}

func strengths(r, _ recipe.Recipe) (recipes []recipe.Recipe) {
	for _, strength := range []float64{0.25, 0.5, 0.75} {
		if r.Equalization = strength; r.Uses(recipe.Equalize) {
			recipes = append(recipes, r)
		}
	}
	return recipes
}

func estimators(r, asked recipe.Recipe) (recipes []recipe.Recipe) {
	for _, name := range recipe.Estimators[1:] {
		if r.Ranges = name; asked.AutoRanges() {
			recipes = append(recipes, r)
		}
	}
	return recipes
}

func fewerMethods(r, _ recipe.Recipe) (recipes []recipe.Recipe) {
	for _, method := range []recipe.Methods{recipe.CorrectBias, recipe.Refit, recipe.GPTQ, recipe.TightRanges, recipe.Simplify} {
		// Rules that the search made know ops by numbers, which simplifying changes.
		if r.Uses(method) && (method != recipe.Simplify || !r.Uses(recipe.FloatEdges)) {
			recipes = append(recipes, r.Without(method))
		}
	}
	return recipes
}

func best(candidates []*Candidate) *Candidate {
	winner := candidates[0]
	for _, c := range candidates[1:] {
		if c.objective() > winner.objective()+leastGain {
			winner = c
		}
	}
	return winner
}
