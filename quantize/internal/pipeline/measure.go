package pipeline

import (
	"context"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

func canonicalize(_ context.Context, b *Build) error {
	b.Float = b.Reference.Clone()
	if err := rewrite.Run(b.Float, rewrite.Canonical, b.Watch); err != nil || b.Stored == nil {
		return err
	}
	return b.Stored.Check(b.Float)
}

func takeStatistics(ctx context.Context, b *Build) (err error) {
	opts := calibrate.Options{Runtime: b.Runtime, RangesOnly: !b.Recipe.NeedsHistograms()}
	switch {
	case !b.Recipe.Calibrated():
	case b.Stored != nil && b.Recipe.Uses(recipe.DropOutliers):
		b.Stats = b.Stored.WithoutOutliers()
	case b.Stored != nil:
		b.Stats = b.Stored
	case b.partial == nil:
		b.Stats, err = calibrate.Measure(ctx, b.Float, b.Samples, opts)
	default:
		if b.Stats, err = calibrate.Measure(ctx, b.Float, b.unmeasured, opts); err == nil {
			b.Stats, err = calibrate.Merge(b.partial, b.Stats)
		}
	}
	b.measured = b.Stats
	return err
}
