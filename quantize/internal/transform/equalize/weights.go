package equalize

import (
	"cmp"
	"math"

	"github.com/qtool-dev/qtool/internal/graph"
)

// weightNoise is how much a step of the weights counts beside one of the activations: fitting makes up for most of it.
const weightNoise = 0.2

// spareWeights raises the factors that would cost the weights more than they gain the activation.
//
// Under a factor s, a channel's own rounding error shrinks with s, and that of the weights that read it grows with 1/s.
// Their sum is least near √(need / reach), where reach is how large those weights are beside the largest of their rows.
func (k *classes) spareWeights(family []*member, factors map[int]float64) {
	reach := map[int]float64{}
	for _, m := range family {
		for _, use := range k.Uses[m.Value] {
			if layer := graph.AsLayer(use.Op); layer != nil && m.power == 1 {
				for c, r := range reaches(layer, func(c int) float64 { return cmp.Or(factors[k.class(m, c)], 1) }) {
					reach[k.class(m, c)] = max(reach[k.class(m, c)], r)
				}
			}
		}
	}
	for class, r := range reach {
		if factor, ok := factors[class]; ok {
			factors[class] = max(factor, min(math.Sqrt(weightNoise*factor/r), 1))
		}
	}
}

// reaches returns, for each input channel, the RMS of its weights over that of the rows' largest scaled weights.
func reaches(layer *graph.Layer, factor func(c int) float64) []float64 {
	factors := make([]float64, layer.In)
	for c := range factors {
		factors[c] = factor(c)
	}
	largest := make([]float64, layer.Out)
	layer.Each(func(_, in, out int, weight float32) {
		largest[out] = max(largest[out], math.Abs(float64(weight))*factors[in])
	})
	own, rows := make([]float64, layer.In), make([]float64, layer.In)
	layer.Each(func(_, in, out int, weight float32) {
		own[in] += float64(weight) * float64(weight)
		rows[in] += largest[out] * largest[out]
	})
	for c := range own {
		own[c] = math.Sqrt(own[c] / cmp.Or(rows[c], 1))
	}
	return own
}
