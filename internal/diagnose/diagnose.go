// Package diagnose finds the layers at which a quantized model loses accuracy, and says why.
//
// It matches values between the two models, measures the error that each matched layer makes by itself, and adds
// those errors to the float model one layer at a time to see what each does to the outputs.
package diagnose

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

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
	errorBudget = 256 << 20
)

// Diagnosis is what was learned of one signature.
type Diagnosis struct {
	Layers []*Layer
	// Samples is how many samples the layers were measured on.
	Samples int

	matching *matching
	peaks    map[*ir.Value]float64
}

// Run measures the layers that a set reaches. The float module should be in canonical form, which most resembles
// the graphs that quantizers write.
func Run(ctx context.Context, set *dataset.Set, float, quantized *runtime.Program) (*Diagnosis, error) {
	f, err := drive.Find(set, float)
	if err != nil {
		return nil, err
	}
	q, err := drive.Find(set, quantized)
	if err != nil {
		return nil, err
	}
	m := newMatching(float.Module(), quantized.Module())
	m.pairAll(f.Inputs, q.Inputs)
	m.pairAll(f.Outputs, q.Outputs)
	m.matchFuncs(f.Func, q.Func)
	d := &Diagnosis{matching: m, Layers: m.layers(f.Inputs, set.Signature.Inputs), peaks: map[*ir.Value]float64{}}

	measured, probed := d.chooseSamples(set)
	d.Samples = len(measured)
	probes, err := d.measure(ctx, set.Subset(measured), probed, float, quantized)
	if err != nil {
		return nil, err
	}
	if err := d.probe(ctx, set.Subset(measured[:probed]), probes, float); err != nil {
		return nil, err
	}
	d.Layers = slices.DeleteFunc(d.Layers, func(l *Layer) bool { return l.Count == 0 })
	return d, nil
}

// chooseSamples picks the samples to measure on, and says how many of the first are probed too.
func (d *Diagnosis) chooseSamples(set *dataset.Set) (measured []int, probed int) {
	work, elements := 1.0, 1.0
	for _, f := range d.matching.funcs {
		for _, op := range f.Ops {
			for _, v := range op.Outputs {
				size := float64(v.Shape.Elements() + overhead)
				elements, work = elements+size, work+size*(elementWork+weightsPerOutput(op, v))
			}
		}
	}
	count := min(max(workBudget/(runs*work+tracingWork*elements), fewestSamples), mostSamples, float64(set.Len()))
	affordable := max(workBudget/(work*float64(min(len(d.Layers), mostProbes))), 2)
	measured = rand.New(rand.NewPCG(1, 0)).Perm(set.Len())
	if set.Ordered() {
		slices.Sort(measured)
	}
	return measured[:int(count)], int(min(affordable, max(errorBudget/(8*elements), 1), count))
}

func weightsPerOutput(op *ir.Op, output *ir.Value) float64 {
	at := ops.Named(op.Kind).Find(ops.Weights)
	if at < 0 || op.Input(at) == nil || len(output.Shape) == 0 {
		return 0
	}
	return float64(op.Inputs[at].Shape.Elements() / max(output.Shape[len(output.Shape)-1], 1))
}

// measure fills the layers' tallies, and returns what probing needs of the first samples.
func (d *Diagnosis) measure(ctx context.Context, set *dataset.Set, probed int, float, quantized *runtime.Program) ([]probeSample, error) {
	var records sync.Map // by sample, on their way from the workers
	var probes []probeSample
	programs := [runs]*runtime.Program{floatRun: float, quantizedRun: quantized, guidedQuantizedRun: quantized, guidedFloatRun: float}
	err := drive.Run(ctx, set, programs[:], drive.Job{
		Stage: "measuring layers",
		Start: func(instances []*runtime.Instance) func(drive.Result) error {
			tracer := newTracer(d.Layers, instances)
			return func(r drive.Result) error {
				records.Store(r.Index, tracer.take())
				return nil
			}
		},
		Ordered: func(r drive.Result) error {
			stored, _ := records.LoadAndDelete(r.Index)
			record := stored.(record)
			for i, l := range d.Layers {
				l.merge(&record.traces[i].Tally)
			}
			for v, peak := range record.peaks {
				d.peaks[v] = max(d.peaks[v], peak)
			}
			if r.Index < probed {
				probes = append(probes, newProbeSample(record, r.Outputs[floatRun]))
			}
			return nil
		},
	})
	return probes, err
}
