package equalize

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
)

const (
	// headroom is left above a channel's extreme, since other data will reach further than the samples did. It costs a
	// third of a bit, and is about how far the extreme of a normal channel moves with a hundred times the values.
	headroom = 1.25
	// leastFactor bounds the scaling of a channel that the samples barely woke. Its weights in the next layer shrink
	// by as much, and five bits leave them three of their eight.
	leastFactor = 1.0 / 32
	// fewObservations of a channel say nothing of its range, so it is taken to need as much as the widest.
	// One new value in n exceeds the greatest of n, so this is where a hundredth would be clipped.
	fewObservations = 100
)

// demand is the share of a tensor's range that each of its channels needs, and the class of each.
type demand struct {
	needs   []float64
	classes []int
	// size is how large the tensor's channels are beside those of the family's other tensors.
	size float64
}

// factors returns the factor of each class of a family, at most 1.
func (k *classes) factors(family []*member) map[int]float64 {
	var demands []*demand
	for _, m := range family {
		if d := k.demandOf(m); d != nil {
			demands = append(demands, d)
		}
	}
	balance(demands)
	factors, top := map[int]float64{}, 0.0
	for _, d := range demands {
		for c, class := range d.classes {
			factors[class] = max(factors[class], d.needs[c]/d.size)
			top = max(top, factors[class])
		}
	}
	for class, need := range factors {
		factors[class] = math.Pow(min(max(headroom*need/top, leastFactor), 1), k.Strength)
	}
	k.spareWeights(family, factors)
	for _, m := range family {
		if op := k.Producer[m.Value]; op.Kind == "RELU6" || graph.Activation(op) == "RELU6" {
			if m.power != 1 {
				return nil
			}
			for c, hi := range k.statsOf(m.Value).ChannelMax {
				if factor, ok := factors[k.class(m, c)]; ok {
					factors[k.class(m, c)] = max(factor, min(headroom*float64(hi)/6, 1))
				}
			}
		}
	}
	return factors
}

// demandOf returns nil for a value that is not rounded anew, or whose channels only follow from another's.
func (k *classes) demandOf(m *member) *demand {
	op, stats := k.Producer[m.Value], k.statsOf(m.Value)
	follows := ops.Named(op.Kind).Has(ops.Averages) || ops.Named(op.Kind).Has(ops.Moves) && op.Kind != "CONCATENATION"
	if follows || m.power != 1 {
		return nil
	}
	lo, hi := slices.Clone(stats.ChannelMin), slices.Clone(stats.ChannelMax)
	if g := k.gates[m.Value]; g != nil {
		for c, gain := range g.gains {
			lo[c], hi[c] = max(lo[c], g.floor())/gain, hi[c]/gain
		}
	}
	d := &demand{needs: needs(lo, hi), size: 1}
	top := slices.Max(d.needs)
	if top == 0 {
		return nil
	}
	doubt := fewObservations * float64(len(lo)) / float64(stats.Count)
	for c := range lo {
		d.needs[c] = d.needs[c]/top + doubt
		d.classes = append(d.classes, k.class(m, c))
	}
	return d
}

// needs returns the width of range that each channel needs, when zero lies where it suits the channels best.
func needs(lo, hi []float32) []float64 {
	var best []float64
	least := math.Inf(1)
	for below := 1.0 / 64; below < 1; below += 1.0 / 32 {
		widths := make([]float64, len(lo))
		for c := range widths {
			widths[c] = max(float64(hi[c])/(1-below), -float64(lo[c])/below, 0)
		}
		cost, floor := 0.0, slices.Max(widths)*leastFactor
		for _, width := range widths {
			cost += math.Log(width + floor)
		}
		if cost < least {
			least, best = cost, widths
		}
	}
	return best
}

// balance finds the sizes, by fitting need ≈ size of the tensor × level of the class, one side at a time.
func balance(demands []*demand) {
	type level struct{ squares, count float64 }
	levels := map[int]level{}
	for range 8 {
		for _, d := range demands {
			squares := 0.0
			for c, class := range d.classes {
				l := levels[class]
				squares += d.needs[c] * d.needs[c] * max(l.count, 1) / cmp.Or(l.squares, 1)
			}
			d.size = math.Sqrt(squares / float64(len(d.needs)))
		}
		clear(levels)
		for _, d := range demands {
			for c, class := range d.classes {
				need := d.needs[c] / d.size
				levels[class] = level{levels[class].squares + need*need, levels[class].count + 1}
			}
		}
	}
}
