// Package heads evens out the channels within attention heads. It changes only weights, and so adds no op.
//
// A softmax ignores the mean key, so that is taken off. Each channel of the queries and of the keys gets the same size,
// and both are turned by one matrix, which leaves their product as it was. The values are centred, balanced against the
// layer that reads the result, and turned; that layer undoes it all. Probability that is lost in rounding then costs
// only a deviation from the mean value.
package heads

import (
	"maps"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

// Balance proposes each attention, at the result of its softmax.
func Balance(m *ir.Module, _ *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	f := finder{graph.Link(clone.Funcs...), graph.SharedWeights(clone)}
	var all []attention
	var probed []*ir.Value
	for _, op := range graph.Ops(clone) {
		if op.Kind == "SOFTMAX" {
			all = append(all, f.attentionAt(op))
			probed = append(probed, lists.Map(all[len(all)-1].routes(), func(r *route) *ir.Value { return r.values[0] })...)
		}
	}
	seen, sites, scalings := opts.Probe(probed), []transform.Site{}, map[*ir.Op]bool{}
	// It costs nothing, so one uneven attention is reason enough for all.
	uneven := slices.ContainsFunc(slices.Collect(maps.Values(seen)), func(c transform.Channels) bool { return crest(c) > evenCrest })
	for _, a := range all {
		routes := a.routes()
		if routes == nil || slices.ContainsFunc(routes, func(r *route) bool { return seen[r.values[0].ID].Mean == nil }) {
			continue
		}
		sites = append(sites, transform.Site{At: a.softmax.Outputs[0], Pays: uneven, Apply: func(*transform.Result) {
			b := balancer{seen, map[*ir.Op]*ir.Origin{}}
			b.balance(a)
			for _, r := range routes {
				transform.Disown(r.values[1:]...)
				for _, v := range r.values {
					scalings[f.Producer[v]] = f.Producer[v].Kind == "MUL"
				}
			}
		}})
	}
	return transform.Propose(m, clone, sites, func(fn *ir.Func) {
		graph.Edit(fn, func(e *graph.Editor, op *ir.Op) {
			if x, _ := moved(op); scalings[op] {
				e.Bypass(op, x)
			}
		})
	})
}

// evenCrest is about what a normal distribution reaches, if all channels have the same.
const evenCrest = 8

// crest is a value's peak over the deviation of its median channel.
func crest(c transform.Channels) float32 {
	return max(slices.Max(c.Max), -slices.Min(c.Min)) / lists.Median(c.Deviation)
}

type balancer struct {
	seen map[int]transform.Channels
	// origins says how the output of each layer will stand for the old one.
	origins map[*ir.Op]*ir.Origin
}

func (b balancer) balance(a attention) {
	// One layer may make all three, so the values take the size of the others.
	size := 1.0
	if a.scores != nil {
		size = b.scores(a.scores)
	}
	if a.mixing != nil {
		b.mixing(a.mixing, size)
	}
	for op, o := range b.origins {
		layer := graph.AsLayer(op)
		layer.MapOutput(nil, lists.Map(o.Shift, func(x float32) float32 { return -x }))
		layer.MapOutput(lists.Map(o.Scale, func(x float32) float32 { return 1 / x }), nil)
		layer.TurnOutput(o.Turned, false)
		op.Outputs[0].Origin = o
	}
}

// restate has the route deliver (x − shift)/scale for a channel that it delivered as x. The route then multiplies by nothing.
func (b balancer) restate(r *route, size, channel int, scale, shift float64) {
	o := b.origins[r.layer.Op]
	if o == nil {
		o = &ir.Origin{Name: r.values[0].Name, Scale: make([]float32, r.layer.Out), Shift: make([]float32, r.layer.Out), Turned: size}
		b.origins[r.layer.Op] = o
	}
	o.Scale[channel], o.Shift[channel] = float32(scale)/r.gain, float32(shift)/r.gain
}

// moments gives those of a channel as its route delivers it. A deviation far under the others is taken for chance.
func (b balancer) moments(r *route) func(channel int) (mean, deviation float64) {
	c := b.seen[r.values[0].ID]
	least := max(lists.Median(c.Deviation)/16, slices.Max(c.Deviation)/1024, 1e-12)
	return func(channel int) (mean, deviation float64) {
		return float64(r.gain * c.Mean[channel]), float64(r.gain * max(c.Deviation[channel], least))
	}
}

// scores returns the size that the average channel gets.
func (b balancer) scores(s *scores) (size float64) {
	ofQuery, ofKey, queriesOf := b.moments(s.queries), b.moments(s.keys), map[int][]int{}
	for _, query := range slices.Sorted(maps.Keys(s.keyOf)) {
		queriesOf[s.keyOf[query]] = append(queriesOf[s.keyOf[query]], query)
	}
	for _, key := range slices.Sorted(maps.Keys(queriesOf)) {
		for j := range s.size {
			queries := math.Sqrt(lists.Sum(queriesOf[key], func(query int) float64 {
				mean, deviation := ofQuery(query + j)
				return mean*mean + deviation*deviation
			}) / float64(len(queriesOf[key])))
			mean, deviation := ofKey(key + j)
			b.restate(s.keys, s.size, key+j, math.Sqrt(deviation/queries), mean)
			for _, query := range queriesOf[key] {
				b.restate(s.queries, s.size, query+j, math.Sqrt(queries/deviation), 0)
			}
			size += deviation * queries
		}
	}
	transform.Disown(s.logits...)
	return math.Sqrt(size / float64(s.size*len(queriesOf)))
}

func (b balancer) mixing(m *mixing, size float64) {
	of, weights := b.moments(m.values), make([]float64, m.values.layer.Out)
	channelAt := func(in int) int { return m.heads[in/m.size] + in%m.size }
	for in, column := range m.output.InputSizes() {
		weights[channelAt(in)] = max(weights[channelAt(in)], float64(column))
	}
	scale, shift, squares, least := make([]float32, m.output.In), make([]float32, m.output.In), 0.0, slices.Max(weights)/256+1e-12
	for in := range scale {
		mean, deviation := of(channelAt(in))
		weight := max(weights[channelAt(in)], least)
		scale[in], shift[in], squares = float32(math.Sqrt(deviation/weight)), float32(mean), squares+deviation*weight
	}
	for in := range scale {
		scale[in] *= float32(math.Sqrt(squares/float64(len(scale))) / size)
		b.restate(m.values, m.size, channelAt(in), float64(scale[in]), float64(shift[in]))
	}
	m.output.MapInput(scale, shift)
	m.output.TurnInput(m.size)
	transform.Disown(m.context...)
}
