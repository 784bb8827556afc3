package diagnose

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/sensitivity"
	"github.com/qtool-dev/qtool/runtime"
)

const (
	// mostProbes keeps the time linear in the size of a very large graph, since each probe runs much of the model.
	mostProbes   = 512
	halfTheNoise = 3 // dB
)

// probe sets the effect of each layer, or of the most suspect if there are too many, from each sample's own errors.
// Where clipping is most of the error, it also tries the layer without it, since a few large misses can matter less
// than the rounding of all the rest.
func (d *Diagnosis) probe(ctx context.Context, set *dataset.Set, samples []record, opts runtime.Options) error {
	var suspects []int
	for i, l := range d.Layers {
		if l.Own.Noise == 0 {
			l.Effect = metric.MaxSQNR
		} else {
			suspects = append(suspects, i)
		}
	}
	slices.SortStableFunc(suspects, func(a, b int) int { return cmp.Compare(d.Layers[b].suspicion(), d.Layers[a].suspicion()) })
	var sites []sensitivity.Site
	var probed []*Layer
	for _, i := range suspects[:min(len(suspects), mostProbes)] {
		l := d.Layers[i]
		for _, spareClipped := range []bool{false, true} {
			disturb := func(sample, round int, values []float32) {
				if s := samples[sample]; round < len(s.traces[i].rounds) {
					l.addErrors(values, s.stash, s.traces[i].rounds[round], spareClipped)
				}
			}
			if !spareClipped || l.Clipped > 0 && 2*l.clippingNoise >= l.roundingNoise {
				sites, probed = append(sites, sensitivity.Site{ID: l.float.ID, Disturb: disturb}), append(probed, l)
			}
		}
	}
	sqnrs, err := sensitivity.Measure(ctx, d.float, d.Task.Name, set, sites, opts)
	for i, sqnr := range sqnrs {
		if l := probed[i]; math.IsNaN(l.Effect) {
			l.Effect = sqnr
		} else {
			l.clippingHarms = sqnr > l.Effect+halfTheNoise
		}
	}
	return err
}

// suspicion is the share of the signal, or of the values, that the layer loses.
func (l *Layer) suspicion() float64 {
	return max(l.Own.Noise/l.Own.Signal, float64(l.erased+l.Clipped)/float64(l.Count))
}

func (l *Layer) addErrors(values []float32, kept *stash, r round, spareClipped bool) {
	if r.float == nil || len(values) != r.float.Shape.Elements() {
		return
	}
	guided, float := metric.Reals(kept.get(r.guided)), kept.get(r.float).Floats()
	lo, hi := metric.Range(l.Type)
	for i, x := range l.rescaled(values) {
		if miss := float64(guided[i]) - float64(float[i]); !math.IsNaN(miss) && (!spareClipped || x >= lo && x <= hi) {
			values[i] = float32(float64(values[i]) + miss)
		}
	}
}
