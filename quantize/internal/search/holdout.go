package search

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// LeastToDivide is the fewest samples of which some can be spared.
const LeastToDivide = 8

// division is some samples, and those of them that are not held out.
type division struct{ all, fitted dataset.Data }

type filter = func(set *dataset.Set, i int) bool

func (s *searcher) samplesFor(r recipe.Recipe) division {
	if r.Uses(recipe.DropOutliers) && s.Outliers != nil {
		return s.clean
	}
	return s.raw
}

// holdOut divides the samples, if anything is to be tried.
func (s *searcher) holdOut(guarded bool) {
	switch {
	case s.held != nil:
	case s.HasBudget(): // Telling whether a limit holds takes more samples than telling which recipe is better.
		s.held = oneIn(2, 1000)
	case guarded:
		s.held = oneIn(4, 128)
	default:
		s.held = func(*dataset.Set, int) bool { return false }
	}
	s.raw.all = s.prepared.Samples
	s.divide(s.held)
}

// dropOutliers sets the outliers aside, if the recipe would. It returns the recipe without that method if there are none.
// Min/max is still fitted on them, as it would be alone.
func (s *searcher) dropOutliers(ctx context.Context, r recipe.Recipe) (recipe.Recipe, error) {
	if stored := s.prepared.Stored; !r.Uses(recipe.DropOutliers) || stored != nil && len(stored.Outliers()) > 0 {
		return r, nil
	} else if stored != nil {
		return r.Without(recipe.DropOutliers), nil
	}
	if err := s.findOutliers(ctx, r); s.Outliers == nil || err != nil {
		return r.Without(recipe.DropOutliers), err
	}
	sound := func(set *dataset.Set, i int) bool {
		return !slices.Contains(s.Outliers, calibrate.Outlier{Signature: set.Signature.Key, Index: set.Index(i)})
	}
	s.divide(func(set *dataset.Set, i int) bool { return s.held(set, i) && sound(set, i) })
	s.clean = division{drive.Where(s.raw.all, sound), drive.Where(s.raw.fitted, sound)}
	return r, nil
}

// divide holds nothing out unless that leaves two samples to score on.
func (s *searcher) divide(held filter) {
	if s.HeldOut, s.raw.fitted = drive.Where(s.raw.all, held), s.raw.all; drive.Count(s.HeldOut) < 2 {
		s.HeldOut = nil
	} else {
		s.raw.fitted = drive.Where(s.raw.all, func(set *dataset.Set, i int) bool { return !held(set, i) })
	}
	minMax := s.prepared.Recipe.Only(0)
	if minMax.Calibrated() {
		minMax.Ranges = "minmax"
	}
	s.plain = s.prepared.With(minMax).On(s.raw.fitted, true)
}

// findOutliers measures the fitted and the held-out samples apart, as the trials and the final build will want them.
func (s *searcher) findOutliers(ctx context.Context, r recipe.Recipe) error {
	all, err := s.prepared.With(r).On(s.raw.fitted, true).Until(ctx, pipeline.Transform)
	if err == nil && s.HeldOut != nil {
		all, err = all.Extend(s.raw.all, s.HeldOut).Until(ctx, pipeline.Transform)
		if err == nil && len(all.Stats.Outliers()) > 0 { // Merged parts do not know the user's indices.
			all, err = all.On(s.raw.all, false).Until(ctx, pipeline.Transform)
		}
	}
	if err == nil && len(all.Stats.Outliers()) > 0 {
		s.Outliers = all.Stats.Outliers()
	}
	return err
}

// Spare divides samples into most, and a quarter to score on, which is nil if they are too few.
func Spare(all dataset.Data) (most, spared dataset.Data) {
	held := oneIn(4, 512)
	return drive.Where(all, func(set *dataset.Set, i int) bool { return !held(set, i) }), drive.Where(all, held)
}

// oneIn passes one sample in every so many, but no more than most. Of a stream these are the last.
func oneIn(every, most int) filter {
	return func(set *dataset.Set, i int) bool {
		n := min(set.Len()/every, most)
		if set.Ordered() {
			return i >= set.Len()-n
		}
		// A multiplier that shares no factor with the length keeps the choice from following a period in the data.
		const prime = 1_000_003
		return set.Len() >= LeastToDivide && (i+1)*prime%set.Len() < n
	}
}
