package search

import (
	"context"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// leastGain is the gain in dB, a twentieth of the error's power, below which a later recipe does not displace an earlier one.
const leastGain = 0.2

func (c *Candidate) objective() float64 { return c.Decibels() - c.price }

// clearlyBeats asks for a lead in the task, or else of one standard error of the difference.
func (c *Candidate) clearlyBeats(other *Candidate) bool {
	_, own := c.score()
	_, theirs := other.score()
	if c.Recipe.Methods == 0 { // Losing to plain min/max is the worse mistake, so that answers only for its own luck.
		theirs = 0
	}
	return c.leadsInTask(other) || !other.leadsInTask(c) && c.objective()-other.objective() > math.Hypot(own, theirs)
}

// leadsInTask reports whether a candidate does its task better than luck explains. Figures such as top-1 are too
// coarse for that to happen often, but where it does, nothing else counts.
func (c *Candidate) leadsInTask(other *Candidate) bool {
	own, known := c.Report.Budgeted()
	theirs, _ := other.Report.Budgeted()
	return known && !own.Own && own.Name != "relative_error" && theirs.Drop()-own.Drop() > max(2*math.Hypot(own.DropError(), theirs.DropError()), 1)
}

func best(winner *Candidate, others ...*Candidate) *Candidate {
	for _, c := range others {
		if c.leadsInTask(winner) || !winner.leadsInTask(c) && c.objective() > winner.objective()+leastGain {
			winner = c
		}
	}
	return winner
}

// sparesFloat reports whether respelling keeps ops in integers that plain min/max leaves in float, for too little gain.
func (c *Candidate) sparesFloat(plain *Candidate) bool {
	floats := func(c *Candidate) int {
		return lists.Count(c.Plan.Computations(), func(op plan.Computation) bool { return op.Precision == ir.Float32 })
	}
	return c.Recipe.Uses(recipe.Respell) &&
		(c.Recipe.IntegerOnly() || c.Recipe.Calibrated() && floats(c) < floats(plain) && plain.Decibels() < c.Decibels()+worthFloat)
}

// sawLittle reports whether some value's range rests on fewer numbers than it has steps.
func (c *Candidate) sawLittle() bool {
	return slices.ContainsFunc(c.Float.Values(), func(v *ir.Value) bool {
		seen := c.Stats.Of(v)
		return seen != nil && seen.Count < 256 && c.Plan.Produced[v].Calibrated
	})
}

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
	tried, err := s.try(ctx, builds...)
	if err != nil {
		return nil, err
	}
	// Equalization rests on each channel's extremes, and so gains most from the final fit on all samples.
	// By the one-standard-error rule, it stays unless it loses by more than the samples' luck explains.
	winner := tried[0]
	if !winner.sparesFloat(tried[1]) {
		winner = best(winner, tried[1])
	}
	// Min/max clips whatever lies beyond the samples' extremes, and the held-out ones may not show that. So it must
	// face headroom alone if it won only by its cost, or if it has seen little of a value.
	if winner == tried[1] && start.Recipe.Uses(recipe.TightRanges) && (winner.Decibels() < tried[0].Decibels() || winner.sawLittle()) {
		roomy, err := s.tryOne(ctx, start.With(s.prepared.Recipe.Only(recipe.TightRanges)))
		if err != nil {
			return nil, err
		} else if !winner.clearlyBeats(roomy) {
			winner = roomy
		}
	}
	if len(tried) > 2 && !winner.clearlyBeats(tried[2]) {
		winner = tried[2]
	}
	rounds := variations[s.Effort]
	// The other methods leave the graph as it is, so these are to blame for time or RAM beyond that of plain min/max.
	// Outlier tokens leave no doubt that they are needed.
	const worthTrying = 0.02
	forCost := runsDearer(tried[0].Cost, tried[1].Cost, worthTrying) && rounds == nil && !s.HasLimits() && !s.outlierTokens
	if forCost {
		rounds = append(rounds, unreshaped, unsimplified)
	}
	for _, vary := range rounds {
		builds = nil
		for _, r := range vary(winner.Recipe, s.prepared.Recipe) {
			b, err := winner.With(r).Until(ctx, pipeline.Fit)
			if err != nil {
				return nil, err
			}
			// Fitting is the dear part of a trial, and the cost is known before it.
			if cost, err := b.Estimate(); !forCost || err != nil || Dearer(winner.Cost, cost, worthTrying/4) {
				builds = append(builds, b)
			}
		}
		more, err := s.try(ctx, builds...)
		if err != nil {
			return nil, err
		}
		winner = best(winner, more...)
	}
	s.Compared, s.Best, s.MinMax = s.trials, winner, tried[1].sqnr()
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
		if r.Ranges = name; asked.AutoRanges() && r.Calibrated() {
			recipes = append(recipes, r)
		}
	}
	return recipes
}

func fewerMethods(r, asked recipe.Recipe) (recipes []recipe.Recipe) {
	for _, method := range []recipe.Methods{recipe.CorrectBias, recipe.Refit, recipe.GPTQ, recipe.TightRanges} {
		if r.Uses(method) {
			recipes = append(recipes, r.Without(method))
		}
	}
	return slices.Concat(recipes, unreshaped(r, asked), unsimplified(r, asked))
}

func unreshaped(r, _ recipe.Recipe) []recipe.Recipe {
	return without(r, recipe.Reshaping&^recipe.Respell)
}

func unsimplified(r, _ recipe.Recipe) []recipe.Recipe { return without(r, recipe.Simplify) }

func without(r recipe.Recipe, rewrites recipe.Methods) []recipe.Recipe {
	// Rules that the search made know ops by numbers, which rewrites change.
	if !r.Uses(rewrites) || r.Uses(recipe.FloatEdges) {
		return nil
	}
	return []recipe.Recipe{r.Without(rewrites)}
}
