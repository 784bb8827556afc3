package diagnose

import (
	"cmp"
	"context"
	goruntime "runtime"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"golang.org/x/sync/errgroup"
)

const (
	// mostProbes keeps the time linear in the size of a very large graph, since each probe runs the whole model.
	mostProbes   = 512
	halfTheNoise = 3 // dB
)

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
		s.outputs = append(s.outputs, slices.Clone(metric.Reals(t)))
	}
	return s
}

// probe sets the effect of each layer, or of the most suspect if there are too many.
func (d *Diagnosis) probe(ctx context.Context, set *dataset.Set, samples []probeSample, float *runtime.Program) error {
	var suspects []int
	for i, l := range d.Layers {
		if l.Own.Noise == 0 {
			l.Effect = metric.MaxSQNR
		} else {
			suspects = append(suspects, i)
		}
	}
	slices.SortStableFunc(suspects, func(a, b int) int { return cmp.Compare(d.Layers[b].suspicion(), d.Layers[a].suspicion()) })
	suspects = suspects[:min(len(suspects), mostProbes)]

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
		group.Go(func() error { return prober{set, samples, serial}.probe(ctx, i, d.Layers[i]) })
	}
	return group.Wait()
}

// suspicion is the share of the signal, or of the values, that the layer loses.
func (l *Layer) suspicion() float64 {
	return max(l.Own.Noise/l.Own.Signal, float64(l.erased+l.Clipped)/float64(l.Count))
}

// prober runs the float model with one layer's errors added.
type prober struct {
	set     *dataset.Set
	samples []probeSample
	// float must run one sample at a time, so that a probe knows the sample that it is in.
	float *runtime.Program
}

// probe sets a layer's effect. Where clipping is most of the error, it also tries the layer without it,
// since a few large misses can matter less than the rounding of all the rest.
func (p prober) probe(ctx context.Context, index int, l *Layer) (err error) {
	l.Effect, err = p.effect(ctx, index, l, false)
	if err != nil || l.Clipped == 0 || 2*l.clippingNoise < l.roundingNoise {
		return err
	}
	unclipped, err := p.effect(ctx, index, l, true)
	l.clippingHarms = unclipped > l.Effect+halfTheNoise
	return err
}

func (p prober) effect(ctx context.Context, index int, l *Layer, spareClipped bool) (float64, error) {
	outputs := make([]metric.Output, len(p.set.Signature.Outputs))
	start := func(instances []*runtime.Instance) func(drive.Result) error {
		sample, round := 0, 0
		instances[0].Intercept(func(v *ir.Value, t ir.Tensor) {
			if own := p.samples[sample].errors[index]; v == l.float && round < len(own) {
				l.addErrors(t.Floats(), own[round], spareClipped)
				round++
			}
		})
		return func(r drive.Result) error {
			for i, t := range r.Outputs[0] {
				if metric.IsReal(t.Type) {
					outputs[i].Add(t.Shape, p.samples[sample].outputs[i], metric.Reals(t))
				}
			}
			sample, round = sample+1, 0
			return nil
		}
	}
	err := drive.Run(ctx, p.set, []*runtime.Program{p.float}, drive.Job{Start: start})
	worst := float64(metric.MaxSQNR)
	for i := range outputs {
		worst = min(worst, outputs[i].WorstSQNR())
	}
	return worst, err
}

func (l *Layer) addErrors(values []float32, errors []float64, spareClipped bool) {
	if len(values) != len(errors) {
		return
	}
	lo, hi := metric.Range(l.Type)
	for i, x := range l.rescaled(values) {
		if !spareClipped || x >= lo && x <= hi {
			values[i] = float32(float64(values[i]) + errors[i])
		}
	}
}
