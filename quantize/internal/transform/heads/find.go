package heads

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/hadamard"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// attention is softmax(Q·Kᵀ)·V. Either half may be absent, as where a position code or a cache lies on a route.
type attention struct {
	softmax *ir.Op
	scores  *scores
	mixing  *mixing
}

// scores is the product of queries and keys.
type scores struct {
	queries, keys *route
	size          int
	// keyOf gives each head of the queries that of its keys, by their first channels.
	keyOf map[int]int
	// logits lists the values from the product to the softmax.
	logits []*ir.Value
}

// mixing is the product with the values, and the layer that reads it.
type mixing struct {
	values *route
	size   int
	output *graph.Layer
	// heads gives the head of the values for each run of the output layer's inputs.
	heads []int
	// context lists the values from the product to that layer.
	context []*ir.Value
}

type finder struct {
	graph.Links
	shared func(weights *ir.Value) bool
}

func (f finder) dense(op *ir.Op) *graph.Layer {
	if l := graph.AsDense(op); l != nil && !f.shared(l.Weights()) {
		return l
	}
	return nil
}

// isProduct reports whether op multiplies two computed matrices, and if so whether it transposes the second.
func isProduct(op *ir.Op) (is, transposes bool) {
	if op == nil || op.Input(1) == nil || op.Inputs[1].Const() || op.Input(2) != nil || graph.Activation(op) != "" || op.Bool("adj_x") {
		return false, false
	}
	square := len(op.Inputs[0].Shape) > 1 && len(op.Inputs[1].Shape) > 1
	return square && (op.Kind == "BATCH_MATMUL" || op.Kind == "FULLY_CONNECTED"), op.Kind == "FULLY_CONNECTED" || op.Bool("adj_y")
}

func (f finder) attentionAt(softmax *ir.Op) attention {
	a := attention{softmax, f.scoresOf(softmax), f.mixingOf(softmax)}
	if !f.private(a.routes()) { // A half with layers of its own can do without the other.
		if a.scores != nil && !f.private([]*route{a.scores.queries, a.scores.keys}) {
			a.scores = nil
		}
		if a.mixing != nil && !f.private([]*route{a.mixing.values}) {
			a.mixing = nil
		}
	}
	return a
}

func (a attention) routes() (routes []*route) {
	if a.scores != nil {
		routes = append(routes, a.scores.queries, a.scores.keys)
	}
	if a.mixing != nil {
		routes = append(routes, a.mixing.values)
	}
	return routes
}

// private reports whether each channel of the routes' layers takes exactly one of them, and goes nowhere else.
func (f finder) private(routes []*route) bool {
	onward, owners := map[*ir.Value]map[*ir.Op]bool{}, map[*ir.Op][]*route{}
	for _, r := range routes {
		for i, v := range r.values {
			if onward[v] == nil {
				onward[v] = map[*ir.Op]bool{}
			}
			if i+1 < len(r.values) {
				onward[v][f.Producer[r.values[i+1]]] = true
			} else {
				onward[v][f.OnlyUser(v)] = true
			}
		}
		if owners[r.layer.Op] == nil {
			owners[r.layer.Op] = make([]*route, r.layer.Out)
		}
		for _, label := range r.labels.Floats() {
			owner := &owners[r.layer.Op][int(label)]
			if *owner != nil && *owner != r {
				return false
			}
			*owner = r
		}
	}
	for v, users := range onward {
		if slices.ContainsFunc(f.Uses[v], func(use graph.Use) bool { return use.Op == nil || !users[use.Op] && use.Op.Kind != "SHAPE" }) {
			return false
		}
	}
	return !slices.ContainsFunc(routes, func(r *route) bool { return slices.Contains(owners[r.layer.Op], nil) })
}

// logitsOf lists the values from a product to v, if a softmax of v ignores a number that is added to a row of the product.
func (f finder) logitsOf(v *ir.Value, most int) []*ir.Value {
	op := f.Producer[v]
	if is, _ := isProduct(op); f.OnlyUser(v) == nil || op == nil || most == 0 {
		return nil
	} else if is {
		return []*ir.Value{v}
	}
	x, _ := moved(op)
	for _, operand := range op.Inputs {
		scales := operand == x && (op.Kind == "MUL" || ops.Named(op.Kind).Has(ops.Reshapes))
		if (scales || op.Kind == "ADD" && graph.Activation(op) == "") && graph.Channels(operand) == graph.Channels(v) {
			if before := f.logitsOf(operand, most-1); before != nil {
				return append(before, v)
			}
		}
	}
	return nil
}

func (f finder) scoresOf(softmax *ir.Op) *scores {
	const mostSteps = 8
	s := &scores{logits: f.logitsOf(softmax.Inputs[0], mostSteps), keyOf: map[int]int{}}
	if s.logits == nil {
		return nil
	}
	product := f.Producer[s.logits[0]]
	if s.queries, s.keys = f.routeTo(product.Inputs[0]), f.routeTo(product.Inputs[1]); s.queries == nil || s.keys == nil {
		return nil
	}
	_, transposes := isProduct(product)
	queries, keys := sheetsOf(s.queries.labels, false), sheetsOf(s.keys.labels, !transposes)
	if s.size = queries.size; keys.size != s.size || keys.count != queries.count && keys.count != 1 || !hadamard.Fast(s.size) {
		return nil
	}
	for sheet := range queries.count {
		key := keys.soleHead(sheet)
		for row := range queries.rows {
			query := queries.head(sheet, row)
			if known, ok := s.keyOf[query]; min(query, key) < 0 || ok && known != key {
				return nil
			}
			s.keyOf[query] = key
		}
	}
	return s
}

// after lists v and the values that are made of it by ops that pass, and returns the first op that does not.
func (f finder) after(v *ir.Value, passes func(*ir.Op) bool) (values []*ir.Value, end *ir.Op) {
	for {
		values, end = append(values, v), nil
		for _, use := range f.Uses[v] {
			if use.Op == nil || end != nil && use.Op.Kind != "SHAPE" {
				return values, nil
			} else if use.Op.Kind != "SHAPE" {
				end = use.Op
			}
		}
		if end == nil || end.Inputs[0] != v || !passes(end) {
			return values, end
		}
		v = end.Outputs[0]
	}
}

func (f finder) mixingOf(softmax *ir.Op) *mixing {
	reshapes := func(op *ir.Op) bool { return ops.Named(op.Kind).Has(ops.Reshapes) }
	weights, product := f.after(softmax.Outputs[0], reshapes)
	is, transposes := isProduct(product)
	if !is || !slices.Contains(weights, product.Inputs[0]) || graph.Channels(product.Inputs[0]) != graph.Channels(weights[0]) {
		return nil
	}
	m := &mixing{values: f.routeTo(product.Inputs[1])}
	context, reader := f.after(product.Outputs[0], func(op *ir.Op) bool { return reshapes(op) || op.Kind == "TRANSPOSE" })
	if m.context, m.output = context, f.dense(reader); m.values == nil || m.output == nil {
		return nil
	}
	values, labels := sheetsOf(m.values.labels, transposes), make([]float32, context[0].Shape.Elements())
	mixed := sheetsOf(ir.NewTensor(context[0].Shape, labels), false)
	if m.size = values.size; mixed.size != m.size || values.count != mixed.count && values.count != 1 || !hadamard.Fast(m.size) || m.output.In%m.size != 0 {
		return nil
	}
	heads := lists.Map(lists.Below(mixed.count), values.soleHead)
	for i := range labels {
		labels[i] = float32(heads[i/m.size/mixed.rows] + i%m.size)
	}
	read := f.follow(ir.NewTensor(context[0].Shape, labels), context)
	if slices.Contains(heads, -1) || len(read.Data) == 0 {
		return nil
	}
	runs := sheets{labels: read.Floats(), count: 1, rows: len(labels) / m.size, size: m.size}
	for run := range runs.rows {
		if head := runs.head(0, run); run < m.output.In/m.size && head >= 0 {
			m.heads = append(m.heads, head)
		} else if head < 0 || head != m.heads[run%len(m.heads)] {
			return nil
		}
	}
	return m
}
