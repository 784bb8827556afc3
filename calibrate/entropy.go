package calibrate

import (
	"math"
	"slices"
)

// Entropy clips magnitudes where the Kullback-Leibler divergence between the values' distribution and that of their
// 8-bit form is least. It clips harder than [MSE]. A value with under 20,000 nonzero elements keeps its whole range.
type Entropy struct{}

// Range implements [Estimator].
func (Entropy) Range(v *ValueStats) (lo, hi float32) {
	const cells, stride = 2048, 8
	spans, count := v.nonzero()
	peak := float64(max(v.Max, -v.Min))
	if count < fewestToClip || peak == 0 {
		return v.Min, v.Max
	}
	levels := 256
	if v.Min < 0 && v.Max > 0 { // The two signs share the levels.
		levels = int(256 * peak / (float64(v.Max) - float64(v.Min)))
	}
	density := magnitudes(spans, peak, cells)
	best, least := cells, math.Inf(1)
	for kept := cells; kept >= 2*levels; kept -= stride {
		if d := divergence(density, kept, levels); d < least {
			best, least = kept, d
		}
	}
	limit := float32(peak * float64(best) / cells)
	return v.clamp(-limit), v.clamp(limit)
}

// magnitudes spreads the counts over equal cells from zero to peak.
func magnitudes(spans []span, peak float64, cells int) []float64 {
	density := make([]float64, cells)
	for _, s := range spans {
		from, to := math.Abs(s.lo)/peak*float64(cells), math.Abs(s.hi)/peak*float64(cells)
		from, to = min(from, to), max(from, to)
		if from == to {
			density[min(int(from), cells-1)] += s.count
			continue
		}
		for cell := int(from); float64(cell) < to; cell++ {
			density[cell] += s.count * (min(to, float64(cell+1)) - max(from, float64(cell))) / (to - from)
		}
	}
	return density
}

// divergence compares the first kept cells, with all that is clipped added to the last, against those cells
// merged into levels.
func divergence(density []float64, kept, levels int) float64 {
	clipped := slices.Clone(density[:kept])
	clipped[kept-1] += sum(density[kept:])
	all := sum(clipped)
	total := 0.0
	for level := range levels {
		from, to := level*kept/levels, (level+1)*kept/levels
		filled := 0.0
		for _, p := range clipped[from:to] {
			if p > 0 {
				filled++
			}
		}
		// An empty level counts as one value, so that a range may end in a gap.
		// What is kept is not renormalized, or else keeping a single cell would lose nothing.
		q := max(sum(density[from:to]), min(sum(clipped[from:to]), 1)) / filled / all
		for _, p := range clipped[from:to] {
			if p > 0 {
				total += p / all * math.Log(p/all/q)
			}
		}
	}
	return total
}

func sum(counts []float64) (total float64) {
	for _, count := range counts {
		total += count
	}
	return total
}
