// Package outliers gives the few largest neurons of a transformer's MLP a small MLP of their own, beside the main one.
//
// Such neurons fire a hundred times harder than the rest, on a few tokens. Apart, the others keep fine steps, and the
// side branch can be computed in a wider type for little. The sum of the two is the old result.
package outliers

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
	"github.com/qtool-dev/qtool/quantize/internal/transform/respell"
)

const (
	// One neuron in so many moves, in whole groups, as vector kernels take them.
	oneIn, group = 32, 16
	// A split pays if it leaves the main branch this share of its range.
	mostLeft = 0.6
)

// mlp is a dense layer, and the ops that compute its input neuron by neuron from other dense layers.
type mlp struct {
	down *graph.Layer
	// hidden is in an order in which it can run, and includes those layers.
	hidden []*ir.Op
}

// Split proposes each MLP whose result is added to a stream, at that result.
func Split(m *ir.Module, _ *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	links, shared, added := graph.Link(clone.Funcs...), graph.SharedWeights(clone), transform.Insertions{}
	var all []*mlp
	for _, op := range graph.Ops(clone) {
		if b := match(links, shared, op); b != nil && feedsNorm(links, op.Outputs[0], mostToNorm) {
			all = append(all, b)
		}
	}
	seen, sites := opts.Probe(lists.Map(all, func(b *mlp) *ir.Value { return b.down.Data() })), []transform.Site{}
	for _, b := range all {
		op, scores, count := b.down.Op, b.scores(seen[b.down.Data().ID]), (b.down.In/oneIn+group-1)/group*group
		if scores == nil || count == 0 || 4*count > b.down.In {
			continue
		}
		order := lists.Below(len(scores))
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
		sites = append(sites, transform.Site{At: op.Outputs[0], Pays: scores[order[count]] < mostLeft*scores[order[0]], Apply: func(r *transform.Result) {
			main := b.branch(added, "main", slices.Sorted(slices.Values(order[count:])), op.Input(2), ir.Int8)
			first := len(added[op])
			side := b.branch(added, "side", slices.Sorted(slices.Values(order[:count])), nil, opts.Stream)
			for _, op := range added[op][first:] {
				r.Precisions[op.Outputs[0]] = ir.Int16
			}
			*op = ir.Op{Kind: "ADD", Inputs: []*ir.Value{main, side}, Outputs: op.Outputs}
		}})
	}
	return transform.Propose(m, clone, sites, added.Place)
}

// mostToNorm bounds the ops from an MLP to the root of the next norm.
const mostToNorm = 12

// feedsNorm reports whether v reaches a norm with no layer between. Only a norm turns large tokens into a loss for small ones.
func feedsNorm(links graph.Links, v *ir.Value, most int) bool {
	return most > 0 && slices.ContainsFunc(links.Uses[v], func(use graph.Use) bool {
		op := use.Op
		return op != nil && len(op.Outputs) == 1 && graph.MultiplyAdds(op) == 0 && (op.Kind == "RSQRT" || feedsNorm(links, op.Outputs[0], most-1))
	})
}

func match(links graph.Links, shared func(*ir.Value) bool, op *ir.Op) *mlp {
	dense := func(op *ir.Op) *graph.Layer {
		if l := graph.AsDense(op); l != nil && !shared(l.Weights()) {
			return l
		}
		return nil
	}
	b := &mlp{down: dense(op)}
	if b.down == nil || graph.Activation(op) != "" {
		return nil
	}
	var visit func(v *ir.Value) bool
	visit = func(v *ir.Value) bool {
		op := links.Producer[v]
		switch _, uniform := graph.Uniform(v); {
		case v.Const():
			return uniform && v.Shape.Elements() == 1
		case slices.Contains(b.hidden, op):
			return true
		case op == nil || graph.Channels(v) != b.down.In:
			return false
		case dense(op) != nil:
		case op.Kind == "RESHAPE" && graph.ConstantInts(op.Input(1)) != nil:
			if !visit(op.Inputs[0]) {
				return false
			}
		case !isElementwise(op) || slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return !visit(v) }):
			return false
		}
		b.hidden = append(b.hidden, op)
		return true
	}
	leaks := func(inner *ir.Op) bool {
		return slices.ContainsFunc(links.Uses[inner.Outputs[0]], func(use graph.Use) bool { return use.Op != op && !slices.Contains(b.hidden, use.Op) })
	}
	if !visit(b.down.Data()) || slices.ContainsFunc(b.hidden, leaks) {
		return nil
	}
	return b
}

func isElementwise(op *ir.Op) bool {
	return slices.Contains([]string{"ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "ABS"}, op.Kind) || ops.Named(op.Kind).Has(ops.Activates) && op.Kind != "SOFTMAX"
}

// scores ranks the neurons by how far they reach, and by how much of that the next layer passes on.
func (b *mlp) scores(seen transform.Channels) []float32 {
	if seen.Max == nil {
		return nil
	}
	columns := b.down.InputSizes()
	usual := max(lists.Median(columns), math.SmallestNonzeroFloat32)
	for c, column := range columns {
		columns[c] = max(seen.Max[c], -seen.Min[c]) * float32(math.Sqrt(float64(max(column/usual, 1))))
	}
	return columns
}

// branch adds a copy of the MLP with some of its neurons, and returns its result.
func (b *mlp) branch(added transform.Insertions, name string, neurons []int, bias *ir.Value, precision ir.DType) *ir.Value {
	twins := map[*ir.Value]*ir.Value{}
	narrowed := func(s ir.Shape) ir.Shape { return append(s[:len(s)-1], len(neurons)) }
	for _, op := range b.hidden {
		y := op.Outputs[0]
		inputs := lists.Map(op.Inputs, func(v *ir.Value) *ir.Value { return cmp.Or(twins[v], v) })
		options := op.Options
		switch op.Kind {
		case "RESHAPE":
			inputs[1], options = graph.Indices(y, name+"/shape", narrowed(graph.ConstantInts(inputs[1]))...), nil
		case "FULLY_CONNECTED":
			for i, constant := range inputs[1:] {
				inputs[1+i] = pick(constant, name, 0, neurons)
			}
		}
		if twins[y] = graph.Reshaped(graph.Like(y, y, name), narrowed); op.Kind == "GELU" && precision == ir.Int16 {
			added[b.down.Op] = append(added[b.down.Op], respell.GELU(inputs[0], twins[y])...)
		} else {
			added.Add(b.down.Op, twins[y], op.Kind, options, inputs...)
		}
	}
	y := b.down.Outputs[0]
	return added.Add(b.down.Op, graph.Like(y, y, name), b.down.Kind, b.down.Options, twins[b.down.Data()], pick(b.down.Weights(), name, 1, neurons), bias)
}

// pick takes some indices of one axis of a constant, which may be nil.
func pick(constant *ir.Value, name string, axis int, indices []int) *ir.Value {
	if constant == nil {
		return nil
	}
	shape := slices.Clone(constant.Shape)
	run := shape[axis+1:].Elements()
	picked := make([]float32, 0, shape.Elements()/shape[axis]*len(indices))
	for row := range slices.Chunk(constant.Floats(), shape[axis]*run) {
		for _, i := range indices {
			picked = append(picked, row[i*run:][:run]...)
		}
	}
	shape[axis] = len(indices)
	return graph.Constant(constant, name, shape, picked...)
}
