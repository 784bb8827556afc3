package pipeline

import (
	"context"
	"fmt"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

func canonicalize(_ context.Context, b *Build) error {
	b.Float = b.Reference.Clone()
	if err := rewrite.Run(b.Float, rewrite.CanonicalFor(b.Runtime), b.Watch); err != nil || b.Stored == nil {
		return err
	}
	return b.Stored.Check(b.Float)
}

func takeStatistics(ctx context.Context, b *Build) (err error) {
	rangesOnly := !b.Recipe.NeedsHistograms()
	switch {
	case !b.Recipe.Calibrated():
	case b.Stored != nil && b.Recipe.Uses(recipe.DropOutliers):
		b.Stats = b.Stored.WithoutOutliers()
	case b.Stored != nil:
		b.Stats = b.Stored
	case len(b.Samples) == 0:
		b.Stats = b.trainedStatistics()
	case b.partial == nil:
		b.Stats, err = b.statistics(ctx, b.Samples, rangesOnly)
	default:
		if b.Stats, err = b.statistics(ctx, b.unmeasured, rangesOnly); err == nil {
			b.Stats, err = calibrate.Merge(b.partial, b.Stats)
		}
	}
	b.measured = b.Stats
	return err
}

// Memo holds statistics of any graphs, by the samples and the options that they were measured with.
type Memo map[string][]*calibrate.Stats

func (b Build) statistics(ctx context.Context, samples dataset.Data, rangesOnly bool) (*calibrate.Stats, error) {
	opts := calibrate.Options{Runtime: b.Runtime, RangesOnly: rangesOnly}
	if b.Memo == nil {
		return calibrate.Measure(ctx, b.Float, samples, opts)
	}
	key := fmt.Sprint(rangesOnly)
	for _, set := range samples {
		key += fmt.Sprint(set.Signature.Key, lists.Map(lists.Below(set.Len()), set.Index))
	}
	graph.Number(b.Float)
	for _, stats := range b.Memo[key] {
		if stats.Check(b.Float) == nil {
			return stats, nil
		}
	}
	stats, err := calibrate.Measure(ctx, b.Float, samples, opts)
	if err == nil {
		b.Memo[key] = append(b.Memo[key], stats)
	}
	return stats, err
}
