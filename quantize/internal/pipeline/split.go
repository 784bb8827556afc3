package pipeline

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// unevenRatio is the ratio of sizes at which one scale costs the smaller part three bits.
	unevenRatio = 8
	// samplesToSplit are enough to tell such a ratio.
	samplesToSplit = 24
)

// splitOutputs splits the outputs whose parts differ much in size, and makes the result the reference.
// It first splits all those of a clone, and measures the parts. An output that is fed back must stay whole.
func splitOutputs(ctx context.Context, b *Build) error {
	trial, whole := b.Float.Clone(), map[*ir.Value]bool{}
	for _, pair := range FedBack(trial, b.Samples) {
		whole[pair[0]] = true
	}
	splits := rewrite.SplitOutputs(trial, func(v *ir.Value) bool { return !whole[v] })
	few := drive.Rebind(drive.Spread(b.Samples, samplesToSplit), trial)
	stats, err := calibrate.Measure(ctx, trial, few, calibrate.Options{Runtime: b.Runtime, RangesOnly: true})
	if err != nil {
		return err
	}
	uneven := map[*ir.Value]bool{}
	for _, split := range splits {
		var peaks []float32
		for _, part := range split.Parts {
			if s := stats.Of(output(trial, split.Signature, part)); s != nil {
				peaks = append(peaks, max(s.Max, -s.Min))
			}
		}
		uneven[output(b.Float, split.Signature, split.Output)] = len(peaks) > 1 && slices.Max(peaks) > unevenRatio*slices.Min(peaks)
	}
	b.Splits = rewrite.SplitOutputs(b.Float, func(v *ir.Value) bool { return uneven[v] })
	b.Reference = b.Float.Clone()
	b.Samples = drive.Rebind(b.Samples, b.Reference)
	return nil
}

func output(m *ir.Module, signature, name string) *ir.Value {
	ports := graph.Ports(m)
	return ports[slices.IndexFunc(ports, func(p graph.Port) bool { return !p.Input && p.Signature == signature && p.Name == name })].Value
}
