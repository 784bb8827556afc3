package search

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search/edges"
)

const (
	// worthFloat is the gain in dB for which a head or tail stays float: a third of the error's power is left.
	// Users expect an integer model, and weights are not fitted for this choice, so a small gain is no reason.
	worthFloat = 5
	// worthLonger is the gain for which a longer one displaces a shorter one. Less is within the luck of held-out samples.
	worthLonger = 2
)

// addFloatEdges gives the recipe a float head and a float tail, where values that one scale cannot serve are found
// and the held-out samples confirm it. Weights are not fitted for that.
func (s *searcher) addFloatEdges(ctx context.Context, b pipeline.Build) (pipeline.Build, error) {
	r := b.Recipe
	if !r.Uses(recipe.FloatEdges) {
		return b, nil
	}
	b, err := b.Until(ctx, pipeline.Equalize)
	r = b.Recipe
	stats := b.Stats
	if err == nil && !r.Calibrated() {
		const passes, least, most = 8, 16, 64 // The statistics serve only to find the edges.
		enough := executor.Samples(executor.Sizes{}.Work(b.Float), passes, least, most)
		stats, err = calibrate.Measure(ctx, b.Float, drive.Spread(b.Samples, enough), calibrate.Options{Runtime: b.Runtime})
	}
	if err != nil {
		return b, err
	}
	heads, tails := edges.Find(b.Float, stats)
	for _, side := range []*[]edges.Edge{&heads, &tails} {
		*side = slices.DeleteFunc(*side, func(edge edges.Edge) bool {
			// Trials of a large transformer are dear, and its outlier tokens look like a cause at every edge.
			return s.outlierTokens && !edge.Certain || slices.ContainsFunc(floatRule(edge).Match(b.Float), r.Target.RefusesInFloat)
		})
	}
	if r.FullInteger || r.Input != ir.Float32 {
		if len(heads) > 0 && heads[0].Certain {
			s.Suspect = new(floatRule(heads[len(heads)-1]))
		}
		heads = nil
	}
	if r.FullInteger || r.Output != ir.Float32 {
		tails = nil
	}
	r = r.Without(recipe.FloatEdges)
	// Where both ends lose much, neither gains alone. So heads are judged with the tail in float, and then tails with the chosen head.
	if r, err = s.chooseEdge(ctx, b, r, heads, lists.Map(tails, floatRule)...); err == nil {
		r, err = s.chooseEdge(ctx, b, r, tails)
	}
	return b.With(r), err
}

// chooseEdge adds the best of the choices to r, if any is worth it. The trials have some rules more.
func (s *searcher) chooseEdge(ctx context.Context, b pipeline.Build, r recipe.Recipe, choices []edges.Edge, more ...recipe.Rule) (recipe.Recipe, error) {
	if len(choices) == 0 {
		return r, nil
	}
	recipes, quick := []recipe.Recipe{r}, []pipeline.Build{}
	for _, edge := range choices {
		recipes = append(recipes, withRules(r.Only(r.Methods|recipe.FloatEdges), floatRule(edge)))
	}
	for _, r := range recipes {
		quick = append(quick, b.With(withRules(r, more...).Without(recipe.Fitting|recipe.Equalize)))
	}
	tried, err := s.try(ctx, quick...)
	if err != nil {
		return r, err
	}
	chosen := 0
	for i, c := range tried {
		if c.Decibels() > tried[0].Decibels()+worthFloat && (chosen == 0 || c.Decibels() > tried[chosen].Decibels()+worthLonger) {
			chosen = i
		}
	}
	if chosen == 0 {
		return r, nil
	}
	s.Edges = append(s.Edges, choices[chosen-1].Reason)
	return s.halve(ctx, tried[chosen], recipes[chosen], more)
}

// halve stores the constants of a recipe's newest edge as half floats, if they are much of the file and that loses next to nothing.
func (s *searcher) halve(ctx context.Context, c *Candidate, r recipe.Recipe, more []recipe.Rule) (recipe.Recipe, error) {
	const leastShare = 0.2
	bytes := 0
	for _, op := range r.Rules[0].Match(c.Float) {
		if layer := graph.AsLayer(op); layer != nil {
			bytes += layer.Weights().Bytes()
		}
	}
	if r.Target.Embedded || float64(bytes)/2 < leastShare*float64(c.Cost.FlashBytes) {
		return r, nil
	}
	halved := r
	halved.Rules = slices.Clone(r.Rules)
	halved.Rules[0].WeightBits = 16
	other, err := s.tryOne(ctx, c.With(withRules(halved, more...).Only(c.Recipe.Methods)))
	if err != nil || other.Decibels() < c.Decibels()-leastGain {
		return r, err
	}
	return halved, nil
}

func floatRule(edge edges.Edge) recipe.Rule {
	return recipe.Rule{IDs: edge.IDs, Precision: "float", Reason: edge.Reason}
}
