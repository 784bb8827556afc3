// Package search settles what a recipe leaves open. It builds candidates without some of the samples, scores them on
// those, shrinks the best to the limits, and then buys what accuracy a budget needs at the least cost.
package search

import (
	"cmp"
	"context"
	"fmt"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Options steers [Run].
type Options struct {
	// Settled says that the recipe lists its methods, so that no others are tried.
	Settled bool
	Effort  string
	Without recipe.Methods
	compare.Budget
	Limits
	// Comparing says how candidates are scored.
	Comparing compare.Options
}

// HasBudget reports whether there is a limit to the loss.
func (o Options) HasBudget() bool { return o.MinSQNR != nil || o.MaxDrop != nil }

// Outcome is what a search chose, and what it found on the way.
type Outcome struct {
	// Final is the chosen build, on all the samples that it is to see. It has not run yet.
	Final pipeline.Build
	// Winner is that build's trial, or nil if there was none. Unwidened is the trial that a budget started from,
	// and Unlimited the one that would have won but for the limits.
	Winner, Unwidened, Unlimited *Candidate
	HeldOut                      dataset.Data
	// If recipes were compared, Compared lists them, Best is the winner before any budget, and MinMax the SQNR of plain min/max.
	Compared []Trial
	Best     *Candidate
	MinMax   float64
	// Outliers lists the samples that were set aside, but for those of stored statistics.
	Outliers []calibrate.Outlier
	// Edges holds the reasons for the heads and tails that stay float, and Suspect a head that could not.
	Edges   []string
	Suspect *recipe.Rule
	// TooFew says that nothing could be held out. NoSamples and NoHistograms say that methods were left out for that lack.
	TooFew, NoSamples, NoHistograms bool
}

// searcher is one search. All that it learns goes into its outcome.
type searcher struct {
	Options
	Outcome
	// prepared has been through the stages that no candidate varies, and plain is plain min/max on the fitted samples.
	prepared, plain pipeline.Build
	// raw divides all samples, and clean those that are no outliers.
	raw, clean division
	// label is put before what progress reports say.
	label  string
	trials []Trial
}

// Run searches from a build that is about to be simplified.
func Run(ctx context.Context, prepared pipeline.Build, opts Options) (Outcome, error) {
	s := &searcher{Options: opts, prepared: prepared}
	if s.prepared.Watch = nil; prepared.Runtime.Progress != nil {
		s.prepared.Runtime.Progress = func(stage string, done, total int) { prepared.Runtime.Progress(s.label+stage, done, total) }
	}
	s.Comparing.Runtime = s.prepared.Runtime
	r, err := s.choose(ctx)
	if s.Final = s.prepared.With(r).On(s.samplesFor(r).all, false); s.Winner != nil {
		s.Final = s.Winner.Extend(s.Final.Samples, s.HeldOut)
	}
	s.Final.Watch, s.Final.Runtime = prepared.Watch, prepared.Runtime
	return s.Outcome, err
}

func (s *searcher) choose(ctx context.Context) (r recipe.Recipe, err error) {
	r = s.firstRecipe()
	guarded := !s.Settled && r.Methods != 0
	if r, err = s.holdOut(ctx, r, guarded); err != nil {
		return r, err
	}
	if s.label = "trial: "; s.HeldOut == nil && s.HasBudget() {
		return r, fmt.Errorf("a budget needs at least %d calibration samples, so that some can be held out", LeastToDivide)
	} else if s.HeldOut == nil && guarded {
		s.TooFew, r, guarded = len(s.raw.all) > 0, r.Without(recipe.FloatEdges), false
	}
	b := s.prepared.With(r).On(s.samplesFor(r).fitted, true)
	if guarded {
		if b, err = s.addFloatEdges(ctx, b); err != nil {
			return r, err
		}
	}
	switch r = b.Recipe; {
	case guarded && r.Calibrated():
		s.Winner, err = s.guard(ctx, b)
	case guarded && r.Uses(recipe.FloatEdges) || s.HasBudget(): // A scheme that rounds only weights has nothing else to choose.
		s.Winner, err = s.tryOne(ctx, b)
	}
	if s.Winner != nil {
		b, r = s.Winner.Build, s.Winner.Recipe
	}
	if err == nil && s.HasLimits() {
		r, err = s.meetLimits(ctx, b)
	}
	if err != nil || !s.HasBudget() {
		return r, err
	}
	s.Unwidened = s.Winner
	if s.Winner, err = s.meetBudget(ctx, s.Winner); err != nil {
		return r, err
	}
	return s.Winner.Recipe, nil
}

// firstRecipe has every method that the options and the samples allow.
func (s *searcher) firstRecipe() recipe.Recipe {
	r, sampled := s.prepared.Recipe, len(s.prepared.Samples) > 0
	if !s.Settled {
		r.Methods, r.Decisions = recipe.MethodsNamed(recipe.MethodNames), nil
		r.StagesNorms = !r.Target.PrefersL2Normalization()
	}
	r.StagesNorms = r.StagesNorms && s.prepared.Stored == nil // Stored statistics lack the values of the stages.
	switch {
	case !s.Settled && s.Effort == "fast", !r.Calibrated() && !sampled:
		return r.Only(0)
	case !r.Calibrated():
		return r.Only(r.Methods & recipe.FloatEdges &^ s.Without)
	}
	r.Equalization = cmp.Or(r.Equalization, 1)
	r = r.Without(s.Without)
	if s.NoSamples = !sampled && r.Uses(recipe.Fitting); s.NoSamples {
		r = r.Without(recipe.Fitting)
		r.Equalization /= 2 // Nothing makes up for the coarser weights that it brings.
	}
	if stored := s.prepared.Stored; stored != nil && stored.RangesOnly() && r.NeedsHistograms() {
		r, s.NoHistograms = r.Without(recipe.Equalize|recipe.FloatEdges), true
	}
	return r
}
