package pipeline

import (
	"context"
	"fmt"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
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
	m, rangesOnly := b.measurable(), !b.Recipe.NeedsHistograms()
	switch {
	case !b.Recipe.Calibrated():
	case b.Stored != nil && b.Recipe.Uses(recipe.DropOutliers):
		b.Stats = b.Stored.WithoutOutliers()
	case b.Stored != nil:
		b.Stats = b.Stored
	case len(b.Samples) == 0:
		b.Stats = b.trainedStatistics()
	case b.partial == nil:
		b.Stats, err = b.statistics(ctx, m, b.Samples, rangesOnly)
	default:
		if b.Stats, err = b.statistics(ctx, m, b.unmeasured, rangesOnly); err == nil {
			b.Stats, err = calibrate.Merge(b.partial, b.Stats)
		}
	}
	b.measured = b.Stats
	return err
}

// measurable returns the module as it was before it was simplified, if that made no new activation.
// Recipes with the method and without it then share one pass over the samples.
func (b Build) measurable() *ir.Module {
	if !b.Recipe.Uses(recipe.Simplify) {
		return b.Float
	}
	graph.Number(b.Float)
	before, activations := b.unsimplified, map[int]*ir.Value{}
	for _, v := range before.Values() {
		if !v.Const() && graph.IsFloat(v) {
			activations[v.ID] = v
		}
	}
	for _, v := range b.Float.Values() {
		if old := activations[v.ID]; (old != nil) != (!v.Const() && graph.IsFloat(v)) || old != nil && old.Name != v.Name {
			return b.Float
		}
	}
	return before
}

// Memo holds statistics of any graphs, by the samples that they were measured on.
type Memo map[string][]*calibrate.Stats

func (b Build) statistics(ctx context.Context, m *ir.Module, samples dataset.Data, rangesOnly bool) (*calibrate.Stats, error) {
	var key string
	for _, set := range samples {
		key += fmt.Sprint(set.Signature.Key, lists.Map(lists.Below(set.Len()), set.Index))
	}
	graph.Number(m)
	for _, stats := range b.Memo[key] {
		switch {
		case stats.RangesOnly() && !rangesOnly || stats.Check(m) != nil:
		case rangesOnly:
			return stats.WithoutHistograms(), nil
		default:
			return stats, nil
		}
	}
	stats, err := calibrate.Measure(ctx, m, samples, calibrate.Options{Runtime: b.Runtime, RangesOnly: rangesOnly})
	if err == nil {
		b.Memo[key] = append(b.Memo[key], stats)
	}
	return stats, err
}
