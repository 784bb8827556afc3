// Package edges finds values near a model's inputs and outputs that one scale cannot serve, and the heads and tails
// of the model that would have to stay float for their sake.
package edges

import (
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pointwise"
)

// These only say what is worth a trial. The held-out samples decide.
const (
	// An edge may have mostOps, which spell a normalization or the decoding of boxes, or one for every so many outside it.
	// More would be part of the network, and widening that is a budget's job.
	mostOps, outsidePerOp = 12, 6
	// manyLost is the share of a value's elements or columns from which their loss is not that of a few strays.
	manyLost = 0.25
	// A column that spans fewSteps is all but lost, and one that spans soundSteps has some 20 dB about its mean.
	fewSteps, soundSteps = 8, 24
)

// Edge is a head or a tail.
type Edge struct {
	// IDs holds the first output of each of its ops.
	IDs    []int
	Reason string
	// Certain says that the statistics alone show much to be lost.
	Certain bool
}

type opSet = map[*ir.Op]bool

type finder struct {
	graph.Links
	module *ir.Module
	stats  *calibrate.Stats
	chains pointwise.Finder
	// afterLayers holds the layers and the ops that depend on one, and beforeLayers those that one depends on.
	afterLayers, beforeLayers opSet
	depthBefore, depthAfter   map[*ir.Op]int
}

// Find returns the heads and the tails worth trying, each list from short to long.
func Find(m *ir.Module, stats *calibrate.Stats) (heads, tails []Edge) {
	layers := opSet{}
	for _, op := range graph.Ops(m) {
		if graph.MultiplyAdds(op) > 0 || len(op.Calls) > 0 {
			layers[op] = true
		}
	}
	f := finder{
		Links: graph.Link(m.Funcs...), module: m, stats: stats,
		afterLayers: graph.Downstream(m, layers), beforeLayers: graph.Upstream(m, layers),
		depthBefore: map[*ir.Op]int{}, depthAfter: map[*ir.Op]int{},
	}
	head, tail := cause{ops: opSet{}}, cause{ops: opSet{}}
	for _, entry := range m.Entries() {
		f.measureDepths(entry.Func)
		f.chains = pointwise.In(entry.Func, f.Links)
		for _, v := range entry.Func.Values() {
			f.examine(v, &head, &tail)
		}
	}
	long := f.upToLayers(graph.Upstream(m, head.ops))
	f.findIslands(&head, long)
	short := graph.Upstream(m, head.ops)
	return head.edges(m, short, f.upToLayers(short)), tail.edges(m, graph.Downstream(m, tail.ops))
}

// cause collects the ops that must be float, and the first reason found.
type cause struct {
	ops     opSet
	reason  string
	certain bool
	// frontEnd says that the ops process a signal, and may be many.
	frontEnd bool
}

func (c *cause) add(op *ir.Op, certain bool, format string, v *ir.Value) {
	if op == nil {
		return
	}
	if c.ops[op] = true; c.reason == "" || certain && !c.certain {
		c.reason, c.certain = fmt.Sprintf(format, display.Label(v.Name, 32)), certain
	}
}

// edges leaves out a set that adds no computing op to the one before it, and one that is too much of the model.
func (c cause) edges(m *ir.Module, sets ...opSet) (edges []Edge) {
	computing := 0
	for _, set := range sets {
		edge, inside, outside := Edge{Reason: c.reason, Certain: c.certain}, 0, 0
		for _, op := range graph.Ops(m) {
			computes := !ops.Named(op.Kind).Has(ops.Moves)
			if set[op] && len(op.Outputs) > 0 {
				edge.IDs = append(edge.IDs, op.Outputs[0].ID)
			}
			if computes && set[op] {
				inside++
			} else if computes {
				outside++
			}
		}
		if inside > computing && outside > 0 && (c.frontEnd || inside <= max(mostOps, outside/outsidePerOp)) {
			edges, computing = append(edges, edge), inside
		}
	}
	return edges
}

func (f finder) examine(v *ir.Value, head, tail *cause) {
	stats, producer := f.stats.Of(v), f.Producer[v]
	if stats == nil {
		return
	}
	const columns = "the columns of %q differ too much in size for one scale"
	starved := starvedColumns(stats, fewSteps)
	if starved > 0 && !f.beforeLayers[producer] && producer != nil && ops.Named(producer.Kind).Fixed == nil ||
		f.predicts(producer) && starvedColumns(stats, soundSteps) > 0 {
		tail.add(producer, false, columns, v)
	}
	for _, use := range f.Uses[v] {
		switch consumer := use.Op; {
		case consumer == nil:
		case consumer.Kind == "LOG" && shareNearZero(stats) > manyLost && !f.undoesExponential(consumer):
			const logarithm = "the logarithm needs more of the small values of %q than one scale keeps"
			side := head
			if f.depthAfter[consumer] < f.depthBefore[consumer] {
				side = tail
				tail.add(producer, true, logarithm, v)
			}
			side.frontEnd = true
			side.add(consumer, true, logarithm, v)
		case starved > 0 && !f.afterLayers[consumer]:
			head.add(consumer, starved >= manyLost && len(v.Shape) <= 2, columns, v)
		case starved >= manyLost && producer == nil && graph.AsDense(consumer) != nil:
			head.add(consumer, false, columns, v)
		}
	}
}

// undoesExponential reports whether a logarithm is a part of an activation such as softplus, whose insides are not stored.
func (f finder) undoesExponential(log *ir.Op) bool {
	return slices.ContainsFunc(f.chains.EndingAt(log), func(c pointwise.Chain) bool { return c.Has("EXP") })
}

// predicts reports whether op is a dense layer that gives outputs, which may then be in any units.
func (f finder) predicts(op *ir.Op) bool {
	return graph.AsDense(op) != nil && !slices.ContainsFunc(f.Uses[op.Outputs[0]], func(use graph.Use) bool {
		return use.Op != nil && (f.beforeLayers[use.Op] || !ops.Named(use.Op.Kind).Has(ops.Moves))
	})
}

// findIslands adds the ops with no integer form that come ahead of all layers, or close behind the head. They are
// float anyway, and the few ops before them mostly normalize, which takes small differences of large values.
func (f finder) findIslands(head *cause, behindHead opSet) {
	for _, entry := range f.module.Entries() {
		for _, op := range entry.Func.Ops {
			row, early := ops.Named(op.Kind), behindHead[op] || f.beforeLayers[op] && !f.afterLayers[op]
			if early && !row.Has(ops.Int8) && !row.Has(ops.Moves) && graph.IsFloat(op.Input(0)) {
				head.add(op, false, "it prepares the input for %q, which has no integer form, and loses much in integers", op.Outputs[0])
			}
		}
	}
}

// upToLayers extends a head by the ops that follow it, as far as the next layers.
func (f finder) upToLayers(head opSet) opSet {
	longer := maps.Clone(head)
	for _, op := range graph.Ops(f.module) {
		follows, fromElsewhere := false, false
		for _, v := range op.Inputs {
			follows = follows || longer[f.Producer[v]]
			fromElsewhere = fromElsewhere || graph.IsFloat(v) && f.Producer[v] != nil && !longer[f.Producer[v]]
		}
		if follows && !fromElsewhere && graph.MultiplyAdds(op) == 0 && len(op.Calls) == 0 && f.beforeLayers[op] {
			longer[op] = true
		}
	}
	return longer
}
