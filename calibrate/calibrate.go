package calibrate

import (
	"context"
	"fmt"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Options says what to measure. The zero value measures everything on all samples.
type Options struct {
	Runtime runtime.Options
	// RangesOnly leaves out histograms and the ranges of channels, and so costs little more than inference.
	RangesOnly bool
	// Only, if not nil, lists the only values that [Measure] is to measure.
	Only []*ir.Value
	// Shard and Shards, if set, measure only part number Shard, from 1, of that many parts of the data.
	// Parts hold whole sequences, and may be empty. [Merge] joins them.
	Shard, Shards int
}

// Run makes the statistics that quantization takes in place of samples. They are of a simplified copy of m,
// so to look at m's own values, use [Measure].
func Run(ctx context.Context, m *ir.Module, data dataset.Data, opts Options) (*Stats, error) {
	if err := graph.RequireFloat(m); err != nil {
		return nil, err
	}
	canonical := m.Clone()
	if err := rewrite.Run(canonical, rewrite.CanonicalFor(opts.Runtime), nil); err != nil {
		return nil, err
	}
	return Measure(ctx, canonical, data, opts)
}

// Measure measures m as it is. It gives an ID to each value that has none.
// Ops at the end of the graph that cannot run are left out.
func Measure(ctx context.Context, m *ir.Module, data dataset.Data, opts Options) (*Stats, error) {
	if opts.Shard == 0 && opts.Shards == 0 {
		opts.Shard, opts.Shards = 1, 1
	}
	if opts.Shard < 1 || opts.Shard > opts.Shards {
		return nil, fmt.Errorf("there is no shard %d of %d; shards count from 1", opts.Shard, opts.Shards)
	}
	graph.Number(m)
	values := opts.Only
	if values == nil {
		values = m.Values()
	}
	program, err := runtime.Compile(rewrite.CutUnknownTail(m, opts.Runtime.CanRun), opts.Runtime)
	if err != nil {
		return nil, err
	}
	stats := &Stats{model: hash(m), rangesOnly: opts.RangesOnly, values: map[int]*ValueStats{}}
	if opts.Shards > 1 {
		stats.shards, stats.parts = opts.Shards, []int{opts.Shard}
	}
	for _, set := range data {
		part := shard(set, opts.Shard, opts.Shards)
		if err := stats.measure(ctx, program, part, values); err != nil {
			return nil, err
		}
		stats.sets = append(stats.sets, setStats{set.Signature.Key, part.Len(), set.Len(), floatInputs(m, set.Signature.Key)})
	}
	return stats, nil
}

// measure takes in the next set.
func (s *Stats) measure(ctx context.Context, program *runtime.Program, set *dataset.Set, values []*ir.Value) error {
	var meters []*meter
	err := drive.Run(ctx, set, []*runtime.Program{program}, drive.Job{
		Stage: "calibrating",
		Start: func(instances []*runtime.Instance) func(drive.Result) error {
			meter := newMeter(values, s.rangesOnly)
			meters = append(meters, meter)
			instances[0].Observe(meter.observe)
			return func(r drive.Result) error {
				meter.endSample(sampleID{len(s.sets), r.Sample.Index})
				return nil
			}
		},
	})
	if err != nil {
		return err
	}
	for _, meter := range meters {
		meter.addTo(s)
	}
	return nil
}

// shard returns the k-th of n runs of consecutive sequences.
func shard(set *dataset.Set, k, n int) *dataset.Set {
	if n == 1 {
		return set
	}
	sequences := set.Sequences()
	border := func(k int) int { return len(sequences)/n*k + min(k, len(sequences)%n) }
	var indices []int
	for _, span := range sequences[border(k-1):border(k)] {
		for i := span.Start; i < span.End; i++ {
			indices = append(indices, i)
		}
	}
	return set.Subset(indices)
}

func floatInputs(m *ir.Module, signature string) []int {
	ids := []int{}
	for _, entry := range m.Entries() {
		for _, v := range entry.Func.Inputs {
			if entry.Key == signature && v.DType == ir.Float32 {
				ids = append(ids, v.ID)
			}
		}
	}
	return ids
}
