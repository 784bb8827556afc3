package runtime

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// folded maps computed values, and sparse constants, to the dense constants that they equal.
type folded map[*ir.Value]*ir.Value

// of returns the constant that stands for v, or nil.
func (c folded) of(v *ir.Value) *ir.Value {
	if c[v] == nil && v.Const() {
		return v
	}
	return c[v]
}

// view returns op with constants in place of its folded operands.
func (c folded) view(op *ir.Op) *ir.Op {
	if !slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return c[v] != nil }) {
		return op
	}
	view := *op
	view.Inputs = slices.Clone(op.Inputs)
	for i, v := range op.Inputs {
		if c[v] != nil {
			view.Inputs[i] = c[v]
		}
	}
	return &view
}

// fold runs the ops of f that depend on constants alone, and expands the sparse constants that other ops read.
// They run as one function, so that their sizes are checked together before any is computed.
func (p *Program) fold(ctx context.Context, f *ir.Func) (folded, error) {
	constants, ahead := folded{}, &ir.Func{Name: f.Name}
	add := func(op ir.Op, results ...*ir.Value) {
		op.Outputs = nil
		for _, v := range results {
			constants[v] = &ir.Value{Name: v.Name, Tensor: ir.Tensor{Type: v.Type}, ID: v.ID}
			op.Outputs = append(op.Outputs, constants[v])
		}
		ahead.Ops, ahead.Outputs = append(ahead.Ops, &op), append(ahead.Outputs, op.Outputs...)
	}
	expand := func(values []*ir.Value) {
		for _, v := range values {
			if v.Const() && v.Sparsity != nil && constants[v] == nil {
				add(ir.Op{Kind: "DENSIFY", Inputs: []*ir.Value{v}}, v)
			}
		}
	}
	varies := func(v *ir.Value) bool { return v != nil && constants.of(v) == nil }
	for _, op := range f.Ops {
		view := op
		if op.Kind != "DENSIFY" {
			expand(op.Inputs)
			view = constants.view(op)
		}
		if op.Kind != "CUSTOM" && len(op.Calls) == 0 && !graph.HasEffects(op) && !slices.ContainsFunc(op.Inputs, varies) {
			add(*view, op.Outputs...)
		}
	}
	expand(f.Outputs)

	in := p.NewInstance()
	in.begin(ctx)
	results, err := in.newFrame(p.layOut(ahead, nil)).run(nil)
	for i, t := range results {
		if t.Data == nil { // That would be no constant.
			t.Data = []byte{}
		}
		ahead.Outputs[i].Tensor = t
	}
	return constants, err
}
