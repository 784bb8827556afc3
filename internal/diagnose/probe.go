package diagnose

import (
	"cmp"
	"context"
	goruntime "runtime"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/score"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"golang.org/x/sync/errgroup"
)

// mostProbes keeps the time linear in the size of a very large graph, since each probe runs the whole model.
const mostProbes = 512

// probeSample holds a sample's errors by layer, and the float model's outputs.
type probeSample struct {
	errors  []ownErrors
	outputs [][]float32
}

func newProbeSample(r record, outputs []ir.Tensor) (s probeSample) {
	for i := range r.traces {
		s.errors = append(s.errors, r.traces[i].own)
	}
	for _, t := range outputs {
		s.outputs = append(s.outputs, slices.Clone(score.Reals(t)))
	}
	return s
}

// probe sets the effect of each layer, or of the most suspect if there are too many.
func (d *Diagnosis) probe(ctx context.Context, set *dataset.Set, samples []probeSample, float *runtime.Program) error {
	var suspects []int
	for i, l := range d.Layers {
		if l.Own.Noise == 0 {
			l.Effect = score.MaxSQNR
		} else {
			suspects = append(suspects, i)
		}
	}
	slices.SortStableFunc(suspects, func(a, b int) int { return cmp.Compare(d.Layers[b].suspicion(), d.Layers[a].suspicion()) })
	suspects = suspects[:min(len(suspects), mostProbes)]

	// Layers run side by side, and the samples of each in turn, which lets a probe know the sample that it is in.
	opts := float.Options()
	threads, progress := cmp.Or(max(opts.Threads, 0), goruntime.GOMAXPROCS(0)), opts.Progress
	opts.Threads, opts.Progress = 1, nil
	serial, err := runtime.Compile(float.Module(), opts)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(threads)
	for done, i := range suspects {
		if progress != nil {
			progress("probing layers", done, len(suspects))
		}
		group.Go(func() error { return d.probeLayer(ctx, set, samples, serial, i) })
	}
	return group.Wait()
}

// suspicion is the share of the signal, or of the values, that the layer loses.
func (l *Layer) suspicion() float64 {
	return max(l.Own.Noise/l.Own.Signal, float64(l.erased+l.Clipped)/float64(l.Count))
}

// probeLayer runs the float model with one layer's own errors added, and scores its outputs.
func (d *Diagnosis) probeLayer(ctx context.Context, set *dataset.Set, samples []probeSample, serial *runtime.Program, layer int) error {
	l, outputs := d.Layers[layer], make([]score.Output, len(set.Signature.Outputs))
	start := func(instances []*runtime.Instance) func(drive.Result) error {
		sample, round := 0, 0
		instances[0].Intercept(func(v *ir.Value, t ir.Tensor) {
			if own := samples[sample].errors[layer]; v == l.float && round < len(own) {
				addErrors(t.Floats(), own[round])
				round++
			}
		})
		return func(r drive.Result) error {
			for i, t := range r.Outputs[0] {
				if score.IsReal(t.Type) {
					outputs[i].Add(t.Shape, samples[sample].outputs[i], score.Reals(t))
				}
			}
			sample, round = sample+1, 0
			return nil
		}
	}
	if err := drive.Run(ctx, set, []*runtime.Program{serial}, drive.Job{Start: start}); err != nil {
		return err
	}
	l.Effect = score.MaxSQNR
	for i := range outputs {
		l.Effect = min(l.Effect, outputs[i].WorstSQNR())
	}
	return nil
}

func addErrors(values []float32, errors []float64) {
	if len(values) == len(errors) {
		for i, miss := range errors {
			values[i] = float32(float64(values[i]) + miss)
		}
	}
}
