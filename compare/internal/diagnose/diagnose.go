// Package diagnose finds the layers at which a quantized model loses accuracy, and says why.
//
// It matches values between the two models, measures the error that each matched layer makes by itself, and adds
// those errors to the float model one layer at a time to see what each does to the outputs.
package diagnose

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Loss is what is to be explained.
type Loss struct {
	Task metric.Task
	// SQNR is that of the worst output, and Sound says that the model does its task as well as before.
	SQNR  float64
	Sound bool
	// Tolerated is a limit to the drop that would leave the task sound.
	Tolerated float64
	// Effort may be the one that made the quantized model, so that findings do not suggest it.
	Effort string
}

// Diagnosis is what was learned of one signature.
type Diagnosis struct {
	Layers []*Layer
	// Samples is how many samples the layers were measured on.
	Samples int
	Loss

	integerPorts, stream bool
	float                *ir.Module
	matching             *matching
	peaks                map[*ir.Value]float64
	outputNames          map[*ir.Value]string
}

// Run measures the layers that a set reaches. The float module must be in canonical form, which most resembles
// the graphs that quantizers write.
func Run(ctx context.Context, set *dataset.Set, float, quantized *runtime.Program, loss Loss) (*Diagnosis, error) {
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
	d := &Diagnosis{Loss: loss, float: float.Module(), matching: m, Layers: m.layers(f.Func, f.Inputs, set.Signature.Inputs), peaks: map[*ir.Value]float64{}}
	d.outputNames, d.stream = map[*ir.Value]string{}, set.Ordered()
	for i, v := range f.Outputs {
		d.outputNames[v] = set.Signature.Outputs[i].Name
	}
	d.integerPorts = slices.ContainsFunc(slices.Concat(q.Inputs, q.Outputs), func(v *ir.Value) bool { return v.Quant != nil })

	sizes, err := sizesIn(ctx, float, set)
	if err != nil {
		return nil, err
	}
	fitted, err := fitThreads(float, f.Func, sizes)
	if err != nil {
		return nil, err
	}
	measured, probed := d.chooseSamples(set, sizes)
	d.Samples = len(measured)
	probes := make([]record, probed)
	if err = d.measure(ctx, set.Subset(measured), probes, fitted, quantized); err == nil {
		err = d.probe(ctx, set.Subset(measured[:probed]), probes, float.Options())
	}
	for _, p := range probes {
		err = cmp.Or(err, p.close())
	}
	if err != nil {
		return nil, err
	}
	d.Layers = slices.DeleteFunc(d.Layers, func(l *Layer) bool { return l.Count == 0 })
	return d, nil
}

// measure fills the layers' tallies, and probes with the records of the first samples. The caller closes those.
func (d *Diagnosis) measure(ctx context.Context, set *dataset.Set, probes []record, float, quantized *runtime.Program) error {
	var records sync.Map // by sample, on their way from the workers
	var tracers []*tracer
	programs := [runs]*runtime.Program{floatRun: float, quantizedRun: quantized, guidedQuantizedRun: quantized, guidedFloatRun: float}
	err := drive.Run(ctx, set, programs[:], drive.Job{
		Stage: "measuring layers",
		Start: func(instances []*runtime.Instance) func(drive.Result) error {
			tracer := newTracer(d.Layers, instances)
			tracers = append(tracers, tracer)
			return func(r drive.Result) error {
				record := tracer.take()
				records.Store(r.Index, record)
				if r.Index < len(probes) {
					probes[r.Index] = record
					return nil
				}
				for i := range record.traces {
					record.traces[i].rounds = nil
				}
				return record.close()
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
			return nil
		},
	})
	for _, t := range tracers { // One that failed has a sample in hand.
		err = cmp.Or(err, t.close())
	}
	return err
}
