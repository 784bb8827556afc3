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
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Options steers [Run].
type Options struct {
	// Settled says that the recipe lists its methods, so that no others are tried.
	Settled bool
	// AnyScheme says that the user named none, so that a result which int8 damages may be mended.
	AnyScheme bool
	// AnyOutput says that the user named no type for the outputs, so that a budget may widen those of a transformer.
	AnyOutput bool
	Effort    string
	Without   recipe.Methods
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
	// Damaged is the int8 trial that the search went beyond by itself, or tried to.
	Damaged *Candidate
	HeldOut dataset.Data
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
	label  *string
	trials []Trial
	// held passes the samples that are held out.
	held filter
	// outlierTokens says that the model is a transformer which has some.
	outlierTokens bool
	// settled says that a shortcut has met the budget.
	settled bool
	// dynamic is the search in that scheme, once there has been one.
	dynamic *searcher
}

// Run searches from a build that is about to be simplified.
func Run(ctx context.Context, prepared pipeline.Build, opts Options) (Outcome, error) {
	s := &searcher{Options: opts, prepared: prepared, label: new("")}
	if s.prepared.Watch = nil; prepared.Runtime.Progress != nil {
		s.prepared.Runtime.Progress = func(stage string, done, total int) { prepared.Runtime.Progress(*s.label+stage, done, total) }
	}
	s.Comparing.Runtime = s.prepared.Runtime
	r, err := s.choose(ctx)
	if err == nil && s.Damaged == nil && s.mayMend() && s.Winner != nil && damaged(s.Winner.Report) {
		s.mend(s.Winner)
	}
	if err == nil && s.HasBudget() && !s.settled {
		err = s.meetBudget(ctx)
	}
	if s.Winner != nil {
		r = s.Winner.Recipe
	}
	if s.Final = s.prepared.With(r).On(s.samplesFor(r).all, false); s.Winner != nil {
		s.Final = s.Winner.Extend(s.Final.Samples, s.HeldOut)
	}
	s.Final.Watch, s.Final.Runtime = prepared.Watch, prepared.Runtime
	for _, c := range []*Candidate{s.Winner, s.Unwidened, s.Unlimited, s.Damaged, s.Best} {
		if c != nil {
			c.Build = c.Closed()
		}
	}
	return s.Outcome, err
}

// choose finds the best recipe within the limits, whatever the budget.
func (s *searcher) choose(ctx context.Context) (r recipe.Recipe, err error) {
	r = s.firstRecipe()
	guarded := !s.Settled && r.Methods != 0
	s.holdOut(guarded)
	if s.HeldOut != nil && guarded && r.Calibrated() {
		glanced, err := s.glance(ctx, r)
		if s.outlierTokens = glanced != nil; s.outlierTokens && s.mayMend() {
			err = s.shortcut(ctx, *glanced)
		}
		if err != nil || s.settled {
			return r, err
		}
	}
	if r, err = s.dropOutliers(ctx, r); err != nil {
		return r, err
	}
	if *s.label = "trial: "; s.HeldOut == nil && s.HasBudget() {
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
	case guarded && r.Uses(^recipe.FloatEdges) || guarded && r.Calibrated():
		s.Winner, err = s.guard(ctx, b)
	case guarded && r.Uses(recipe.FloatEdges) || s.HasBudget(): // Half floats have nothing else to choose.
		s.Winner, err = s.tryOne(ctx, b)
	}
	if s.Winner != nil {
		b, r = s.Winner.Build, s.Winner.Recipe
	}
	if err == nil && s.HasLimits() {
		r, err = s.meetLimits(ctx, b)
	}
	return r, err
}

// firstRecipe has every method that the options and the samples allow.
func (s *searcher) firstRecipe() recipe.Recipe {
	r, sampled := s.prepared.Recipe, len(s.prepared.Samples) > 0
	if !s.Settled {
		r.Methods, r.Decisions = recipe.MethodsNamed(recipe.MethodNames)&^recipe.WideStream, nil
		r.StagesNorms = !r.Target.PrefersL2Normalization() || r.Activations == ir.Int16
	}
	if s.prepared.Stored != nil || !sampled { // Stored statistics lack the values that these make.
		r = r.Without(recipe.Reshaping | recipe.WideStream)
		r.StagesNorms = false
	}
	if r.Activations != ir.Int8 {
		r = r.Without(recipe.WideStream)
	}
	if r.Multiplies() != ir.Int8 {
		r = r.Without(recipe.SplitOutliers)
	}
	switch {
	case !s.Settled && s.Effort == "fast", !r.Calibrated() && !sampled:
		return r.Only(0)
	case !sampled && s.prepared.Stored == nil: // Training has set the ranges.
		return r.Only(r.Methods & recipe.Simplify &^ s.Without)
	case r.Weights == ir.Float16:
		return r.Only(r.Methods & recipe.FloatEdges &^ s.Without)
	case !r.Calibrated():
		return r.Only(r.Methods & (recipe.Simplify | recipe.FloatEdges | recipe.Fitting | recipe.Reshaping&^(recipe.ScaleRows|recipe.SplitMean)) &^ s.Without)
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
