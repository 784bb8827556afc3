// Package equalize does cross-layer equalization: it evens out the channels of activations, so that the one scale of
// a tensor serves them all.
//
// It centers a channel by moving an offset from the layers that make it into those that read it, and scales up a
// small one by moving a factor in the same way. Inputs, outputs, variables and all values that cross a call keep
// their meaning. The module computes what it did, except that a RELU6 or a hard swish on a scaled channel
// clamps earlier, though still above anything that the samples reached.
package equalize

import (
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

type equalizer struct {
	transform.Options
	graph.Links
	stats  *calibrate.Stats
	shared func(weights *ir.Value) bool
	// derived holds the statistics of changed and new values, which have ranges and no histograms.
	derived map[*ir.Value]*calibrate.ValueStats
	// openings lists the results of the convolutions of split gates, whose inputs are clipped on purpose.
	openings []*ir.Value
	// restated holds the values that earlier transforms gave an origin, to which no other can be added.
	restated map[*ir.Value]bool
	// floors holds the least value that matters of each input of a gate.
	floors map[*ir.Value]float32
}

// Propose centers all that it can, and proposes to rescale each family of values, at its first. It needs ranges per
// channel. The strength is the exponent of the factors: the more a channel is scaled up, the smaller and coarser are
// the weights that read it. Each value that changes gets an Origin.
func Propose(m *ir.Module, stats *calibrate.Stats, opts transform.Options) transform.Proposal {
	equalized, sites := m.Clone(), map[int]bool{}
	q := &equalizer{
		Options: opts, Links: graph.Link(equalized.Funcs...), stats: stats, shared: graph.SharedWeights(equalized),
		derived: map[*ir.Value]*calibrate.ValueStats{}, floors: map[*ir.Value]float32{},
	}
	shared, spared := q.shared, map[*ir.Value]bool{}
	for _, op := range graph.Ops(equalized) {
		if layer := graph.AsLayer(op); layer != nil && slices.Contains(opts.Spared, op.Outputs[0].ID) {
			spared[layer.Weights()] = true
		}
	}
	q.shared = func(weights *ir.Value) bool { return spared[weights] || shared(weights) }
	q.restated = lists.Set(slices.DeleteFunc(equalized.Values(), func(v *ir.Value) bool { return v.Origin == nil })...)
	var rescalings []func(chosen map[int]bool)
	for _, f := range equalized.Funcs {
		q.center(f)
		k := q.classify(f)
		families := k.findFamilies(f)
		k.choose(f, families, sites)
		rescalings = append(rescalings, func(chosen map[int]bool) { k.rescale(f, families, chosen) })
	}
	return transform.Proposal{Sites: sites, Apply: func(chosen map[int]bool) transform.Result {
		for _, rescale := range rescalings {
			rescale(chosen)
		}
		if len(q.derived) == 0 {
			return transform.Result{Module: m, Stats: stats}
		}
		graph.Number(equalized)
		result := transform.Result{Module: equalized, Stats: stats.With(q.derived), Derived: slices.Collect(maps.Keys(q.derived)), Adopt: q.adopt}
		result.Spared = lists.Map(q.openings, func(v *ir.Value) int { return v.ID })
		return result
	}}
}

// adopt takes measured statistics for the derived ones, cut to what the gates can see. Their histograms are worth about a decibel.
func (q *equalizer) adopt(measured *calibrate.Stats) *calibrate.Stats {
	adopted := map[*ir.Value]*calibrate.ValueStats{}
	for v := range q.derived {
		adopted[v] = measured.Of(v)
		if floor, gated := q.floors[v]; gated && adopted[v] != nil {
			s := *adopted[v]
			s.Min, adopted[v] = min(max(s.Min, floor), s.Max), &s
		}
	}
	return q.stats.With(adopted)
}

// statsOf returns the current statistics of an activation, or nil unless it has a finite range for each channel.
func (q *equalizer) statsOf(v *ir.Value) *calibrate.ValueStats {
	if s := q.derived[v]; s != nil || !graph.IsFloat(v) || v.Const() || v.State {
		return s
	}
	if s := q.stats.Of(v); s != nil && s.NonFinite == 0 && s.Count > 0 && graph.Channels(v) > 0 && len(s.ChannelMin) == graph.Channels(v) {
		return s
	}
	return nil
}

// movable reports whether v may come to stand for something else.
func (q *equalizer) movable(v *ir.Value) bool {
	return q.Producer[v] != nil && !q.IsOutput(v) && q.statsOf(v) != nil && !q.restated[v]
}

// restate records that v now holds (v − shift)/scale. Either list may be nil.
func (q *equalizer) restate(v *ir.Value, scale, shift []float32) {
	old := q.statsOf(v)
	lo, hi := slices.Clone(old.ChannelMin), slices.Clone(old.ChannelMax)
	origin := ir.Origin{Name: v.Name}
	if v.Origin != nil { // It was centered, which comes first.
		origin = *v.Origin
	}
	for c := range shift {
		lo[c], hi[c], origin.Shift = lo[c]-shift[c], hi[c]-shift[c], shift
	}
	for c := range scale {
		lo[c], hi[c], origin.Scale = lo[c]/scale[c], hi[c]/scale[c], scale
	}
	v.Origin, q.derived[v] = &origin, ranged(old.Count, lo, hi)
}

func ranged(count int64, lo, hi []float32) *calibrate.ValueStats {
	return &calibrate.ValueStats{Count: count, Min: slices.Min(lo), Max: slices.Max(hi), ChannelMin: lo, ChannelMax: hi}
}

// editConstant gives an ADD or SUB a constant with an entry for each channel: f of the old one.
func editConstant(op *ir.Op, f func(c int, x float32) float32) {
	x, old, _ := graph.WithConstant(op)
	channels, width := graph.Channels(x), max(graph.Channels(old), 1)
	shape := append(slices.Clone(old.Shape[:max(len(old.Shape)-1, 0)]), channels)
	elements, given := make([]float32, shape.Elements()), old.Floats()
	for i := range elements {
		elements[i] = f(i%channels, given[i/channels*width+i%width])
	}
	op.Inputs[slices.Index(op.Inputs, old)] = &ir.Value{Name: old.Name, Tensor: ir.NewTensor(shape, elements)}
}
