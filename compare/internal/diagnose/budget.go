package diagnose

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/sensitivity"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

const fewestSamples, mostSamples = 8, 128

// sizesIn measures one sample, since declared shapes say nothing of dynamic sizes and loops.
func sizesIn(ctx context.Context, float *runtime.Program, set *dataset.Set) (executor.Sizes, error) {
	stats, err := calibrate.Measure(ctx, float.Module(), dataset.Data{set.Subset([]int{0})}, calibrate.Options{Runtime: float.Options(), RangesOnly: true})
	if err != nil {
		return nil, err
	}
	return executor.SizesOf(float.Module(), stats), nil
}

// fitThreads returns the program with no more threads than have room for all their runs of f.
func fitThreads(float *runtime.Program, f *ir.Func, sizes executor.Sizes) (*runtime.Program, error) {
	opts, bytes := float.Options(), runs*executor.NewPath(f.Ops, f.Outputs...).LiveBytes(sizes)
	opts.Threads = min(drive.Threads(opts), int(max(executor.CacheBytes/max(bytes, 1), 1)))
	return runtime.Compile(float.Module(), opts)
}

// chooseSamples picks the samples to measure on, and says how many of the first are probed too.
func (d *Diagnosis) chooseSamples(set *dataset.Set, sizes executor.Sizes) (measured []int, probed int) {
	elements := 0.0
	for _, op := range graph.Ops(d.float) {
		elements += sizes.Elements(op)
	}
	// Tallying a value takes about as long as tallyWork multiply-adds, and keeping its error takes up to two float32s.
	const tallyWork, errorBytes = 1000, 8
	count := min(executor.Samples(runs*sizes.Work(d.float)+tallyWork*elements, 1, fewestSamples, mostSamples), set.Len())
	measured = rand.New(rand.NewPCG(1, 0)).Perm(set.Len())
	if set.Ordered() {
		slices.Sort(measured)
	}
	return measured[:count], min(sensitivity.Samples(d.float, sizes, min(len(d.Layers), mostProbes)), executor.Cached(errorBytes*elements), count)
}
