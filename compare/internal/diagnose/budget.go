package diagnose

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

const (
	// workBudget, in multiply-adds, is what measuring and probing may each cost, as far as the fewest samples allow.
	workBudget = 2e11
	// A computed value costs about as much as elementWork multiply-adds, and measuring it as much as tracingWork.
	elementWork, tracingWork = 20, 1000
	// An op of any size costs as much as overhead more values.
	overhead      = 128
	fewestSamples = 8
	mostSamples   = 128
	// errorBudget is the bytes of errors that are kept for probing.
	errorBudget = 192 << 20
)

// chooseSamples picks the samples to measure on, and says how many of the first are probed too.
// It counts the cost of one run, since declared shapes say nothing of dynamic sizes and loops.
func (d *Diagnosis) chooseSamples(ctx context.Context, set *dataset.Set, float *runtime.Program) (measured []int, probed int, err error) {
	work, elements := 1.0, 1.0
	tally := func(v *ir.Value, t ir.Tensor) {
		size := float64(t.Shape.Elements() + overhead)
		elements, work = elements+size, work+size*(elementWork+weightsPerOutput(d.matching.float.Producer[v], t.Shape))
	}
	err = drive.Run(ctx, set.Subset([]int{0}), []*runtime.Program{float}, drive.Job{
		Stage: measuring,
		Start: func(instances []*runtime.Instance) func(drive.Result) error {
			instances[0].Observe(tally)
			return nil
		},
	})
	count := min(max(workBudget/(runs*work+tracingWork*elements), fewestSamples), mostSamples, float64(set.Len()))
	affordable := max(workBudget/(work*float64(min(len(d.Layers), mostProbes))), 2)
	measured = rand.New(rand.NewPCG(1, 0)).Perm(set.Len())
	if set.Ordered() {
		slices.Sort(measured)
	}
	return measured[:int(count)], int(min(affordable, max(errorBudget/(8*elements), 1), count)), err
}

func weightsPerOutput(op *ir.Op, output ir.Shape) float64 {
	if op == nil || len(output) == 0 {
		return 0
	}
	at := ops.Named(op.Kind).Find(ops.Weights)
	if at < 0 || op.Input(at) == nil {
		return 0
	}
	return float64(op.Inputs[at].Shape.Elements() / max(output[len(output)-1], 1))
}
