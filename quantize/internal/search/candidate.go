package search

import (
	"context"
	"math"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Candidate is a build with its score on samples that it was not fitted on.
type Candidate struct {
	pipeline.Build
	Score
}

// Score is how a file does, and what it takes.
type Score struct {
	Report *compare.Report
	Cost   cost.Estimate
	// ByTask says that its SQNR cannot rank it.
	ByTask bool
	// price is its cost in dB, or 0 where limits take the place of a price.
	price float64
}

// Trial is what is kept of each candidate.
type Trial struct {
	Recipe recipe.Recipe
	Score
}

func (c Score) sqnr() float64 { return c.Report.WorstSQNR() }

// score is what candidates are ranked by, in dB, with its standard error. It is the worst SQNR or, where that cannot rank
// them, the loss in the task's figure against the float model.
func (c Score) score() (decibels, standardError float64) {
	if r := c.Report; c.ByTask && len(r.AgainstFloat) > 0 && len(r.NonFinite) == 0 {
		const least = 0.01 // points
		drop := max(r.AgainstFloat[0].Drop(), least)
		return -20 * math.Log10(drop/100), 20 * math.Log10(1+r.AgainstFloat[0].DropError()/drop)
	}
	_, high := c.Report.WorstInterval()
	return c.sqnr(), (high - c.sqnr()) / 2 // A 95% interval has about two to each side.
}

// Decibels is the figure that ranks files by accuracy.
func (c Score) Decibels() float64 {
	decibels, _ := c.score()
	return decibels
}

// try runs builds up to their last stage, and scores them on the held-out samples.
func (s *searcher) try(ctx context.Context, builds ...pipeline.Build) (candidates []*Candidate, err error) {
	var modules []*ir.Module
	for _, b := range builds {
		if b, err = b.Until(ctx, pipeline.Finish); err != nil {
			return nil, err
		}
		c := &Candidate{Build: b}
		if c.Cost, err = b.Estimate(); err != nil {
			return nil, err
		}
		if !s.HasLimits() {
			c.price = priceOf(c.Cost, b.Recipe.Target)
		}
		candidates, modules = append(candidates, c), append(modules, b.Quantized)
	}
	if modules == nil {
		return nil, nil
	}
	reports, err := compare.RunAll(ctx, s.prepared.Reference, modules, s.HeldOut, s.Comparing)
	for i, report := range reports {
		c := candidates[i]
		c.Report, c.ByTask = report, !metric.RanksBySQNR(s.prepared.Reference, report.Task)
		s.trials = append(s.trials, Trial{c.Recipe, c.Score})
	}
	return candidates, err
}

func (s *searcher) tryOne(ctx context.Context, b pipeline.Build) (*Candidate, error) {
	tried, err := s.try(ctx, b)
	if err != nil {
		return nil, err
	}
	return tried[0], nil
}
