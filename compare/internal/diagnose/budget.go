package diagnose

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/sensitivity"
	"github.com/qtool-dev/qtool/runtime"
)

const fewestSamples, mostSamples = 8, 128

// chooseSamples picks the samples to measure on, and says how many of the first are probed too.
// It measures one, since declared shapes say nothing of dynamic sizes and loops.
func (d *Diagnosis) chooseSamples(ctx context.Context, set *dataset.Set, opts runtime.Options) (measured []int, probed int, err error) {
	stats, err := calibrate.Measure(ctx, d.float, dataset.Data{set.Subset([]int{0})}, calibrate.Options{Runtime: opts, RangesOnly: true})
	if err != nil {
		return nil, 0, err
	}
	sizes, elements := executor.SizesOf(d.float, stats), 0.0
	for _, op := range graph.Ops(d.float) {
		elements += sizes.Elements(op)
	}
	// Tallying a value takes about as long as tallyWork multiply-adds, and keeping its error takes a float64.
	const tallyWork, errorBytes = 1000, 8
	count := min(executor.Samples(runs*sizes.Work(d.float)+tallyWork*elements, 1, fewestSamples, mostSamples), set.Len())
	measured = rand.New(rand.NewPCG(1, 0)).Perm(set.Len())
	if set.Ordered() {
		slices.Sort(measured)
	}
	return measured[:count], min(sensitivity.Samples(d.float, sizes, min(len(d.Layers), mostProbes)), executor.Cached(errorBytes*elements), count), nil
}
