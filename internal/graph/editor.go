package graph

import (
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Editor changes a function while [Edit] walks it. Its links stay current, except for the uses of constants,
// and an op without effects disappears as soon as nothing uses its outputs.
type Editor struct {
	Links
	Func    *ir.Func
	placed  []*ir.Op
	dropped map[*ir.Op]bool
	loose   map[*ir.Value]bool
}

// Rule looks at one op, and may edit it and the ops around it.
type Rule func(e *Editor, op *ir.Op)

// Edit shows each op of f, in order, to each of the rules in turn. They do not see the ops that they add.
func Edit(f *ir.Func, rules ...Rule) {
	e := &Editor{Links: Link(f), Func: f, dropped: map[*ir.Op]bool{}, loose: map[*ir.Value]bool{}}
	for _, op := range f.Ops {
		e.Apply(op, rules...)
		e.placed = append(e.placed, op)
	}
	f.Ops = slices.DeleteFunc(e.placed, func(op *ir.Op) bool { return e.dropped[op] })
}

// Apply shows op to each of the rules in turn, while it lasts, and reports whether it still does.
func (e *Editor) Apply(op *ir.Op, rules ...Rule) bool {
	for _, rule := range rules {
		if !e.dropped[op] {
			e.traceShapes(op)
			rule(e, op)
		}
	}
	return !e.dropped[op]
}

// Insert places a new op before the one that the rule is looking at.
func (e *Editor) Insert(op *ir.Op) {
	for i := range op.Inputs {
		e.use(op, i)
	}
	for _, v := range op.Outputs {
		e.Producer[v] = op
	}
	e.traceShapes(op)
	e.placed = append(e.placed, op)
}

// Add inserts an op with one output, and returns that output.
func (e *Editor) Add(output *ir.Value, kind string, options ir.Options, inputs ...*ir.Value) *ir.Value {
	e.Insert(&ir.Op{Kind: kind, Options: maps.Clone(options), Inputs: slices.Clone(inputs), Outputs: []*ir.Value{output}})
	return output
}

// Become turns op into another that makes the same outputs, which so keep their names and IDs.
func (e *Editor) Become(op *ir.Op, kind string, options ir.Options, inputs ...*ir.Value) {
	old := op.Inputs
	for i := range old {
		e.unuse(op, i)
	}
	*op = ir.Op{Kind: kind, Options: maps.Clone(options), Inputs: slices.Clone(inputs), Outputs: op.Outputs}
	for i := range inputs {
		e.use(op, i)
	}
	e.collect(old...)
}

// SetInput makes v operand i of op.
func (e *Editor) SetInput(op *ir.Op, i int, v *ir.Value) {
	for len(op.Inputs) <= i {
		op.Inputs = append(op.Inputs, nil)
	}
	old := op.Inputs[i]
	e.unuse(op, i)
	op.Inputs[i] = v
	e.use(op, i)
	e.collect(old)
}

// Bypass removes op in favour of earlier values that equal its outputs, and reports whether it could.
// It cannot where a function's output would lose its name or become an input, a constant or another output.
func (e *Editor) Bypass(op *ir.Op, equals ...*ir.Value) bool {
	for i, v := range op.Outputs {
		if equals[i].State || e.IsOutput(v) && (e.Producer[equals[i]] == nil || e.IsOutput(equals[i])) {
			return false
		}
	}
	for i, v := range op.Outputs {
		equal := equals[i]
		if !e.IsOutput(v) {
			e.redirect(v, equal)
			continue
		}
		producer := e.Producer[equal]
		producer.Outputs[slices.Index(producer.Outputs, equal)] = v
		e.Producer[v] = producer
		e.redirect(equal, v)
	}
	e.Drop(op)
	return true
}

// Drop removes op. Its outputs must be unused, constant, or made by another op.
func (e *Editor) Drop(op *ir.Op) {
	e.dropped[op] = true
	for i := range op.Inputs {
		e.unuse(op, i)
	}
	for _, v := range op.Outputs {
		if e.Producer[v] == op {
			delete(e.Producer, v)
		}
	}
	e.collect(op.Inputs...)
}

// Fixed reports whether v always has its declared shape. It knows only of values up to the rule's op.
func (e *Editor) Fixed(v *ir.Value) bool {
	return v.Const() || !e.loose[v] && !v.Unranked && !slices.Contains(v.Dynamic, -1)
}

// traceShapes marks the outputs whose shapes may change, since files do not always declare them.
func (e *Editor) traceShapes(op *ir.Op) {
	loose := slices.Contains([]string{"WHERE", "UNIQUE"}, op.Kind)
	row := ops.Named(op.Kind)
	for i, v := range op.Inputs {
		if v == nil || v.Const() {
			continue
		}
		sizes := row != nil && row.Role(i) == ops.Param && (v.DType == ir.Int32 || v.DType == ir.Int64) && !row.Has(ops.Picks)
		loose = loose || sizes || !e.Fixed(v)
	}
	for _, v := range op.Outputs {
		e.loose[v] = loose
	}
}

func (e *Editor) redirect(from, to *ir.Value) {
	for _, use := range e.Uses[from] {
		use.Op.Inputs[use.Index] = to
	}
	e.Uses[to] = append(e.Uses[to], e.Uses[from]...)
	delete(e.Uses, from)
}

func (e *Editor) use(op *ir.Op, i int) {
	if v := op.Inputs[i]; v != nil && !v.Const() {
		e.Uses[v] = append(e.Uses[v], Use{op, i})
	}
}

func (e *Editor) unuse(op *ir.Op, i int) {
	if v := op.Inputs[i]; v != nil && !v.Const() {
		at := slices.Index(e.Uses[v], Use{op, i})
		e.Uses[v] = slices.Delete(e.Uses[v], at, at+1)
	}
}

// collect drops the producers of values that have just lost a use, if nothing needs them any more.
func (e *Editor) collect(values ...*ir.Value) {
	used := func(v *ir.Value) bool { return len(e.Uses[v]) > 0 }
	for _, v := range values {
		if op := e.Producer[v]; op != nil && !slices.ContainsFunc(op.Outputs, used) && !HasEffects(op) {
			e.Drop(op)
		}
	}
}
