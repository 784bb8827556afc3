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
func (p *Program) fold(f *ir.Func) (folded, error) {
	constants := folded{}
	in := p.NewInstance()
	in.ctx = context.Background()
	evaluate := func(op *ir.Op, results []*ir.Value) error {
		tensors, err := in.newFrame(p.layOut(&ir.Func{Name: f.Name, Ops: []*ir.Op{op}, Outputs: op.Outputs}, nil)).run(nil)
		for i, t := range tensors {
			if t.Data == nil {
				t.Data = []byte{}
			}
			constants[results[i]] = &ir.Value{Name: results[i].Name, Tensor: t, ID: results[i].ID}
		}
		return err
	}
	expand := func(values []*ir.Value) error {
		for _, v := range values {
			if v.Const() && v.Sparsity != nil && constants[v] == nil {
				dense := &ir.Value{Name: v.Name, Tensor: ir.Tensor{Type: v.Type}}
				if err := evaluate(&ir.Op{Kind: "DENSIFY", Inputs: []*ir.Value{v}, Outputs: []*ir.Value{dense}}, []*ir.Value{v}); err != nil {
					return err
				}
			}
		}
		return nil
	}
	varies := func(v *ir.Value) bool { return v != nil && constants.of(v) == nil }
	for _, op := range f.Ops {
		view := op
		if op.Kind != "DENSIFY" {
			if err := expand(op.Inputs); err != nil {
				return nil, err
			}
			view = constants.view(op)
		}
		if op.Kind != "CUSTOM" && len(op.Calls) == 0 && !graph.HasEffects(op) && !slices.ContainsFunc(op.Inputs, varies) {
			if err := evaluate(view, op.Outputs); err != nil {
				return nil, err
			}
		}
	}
	return constants, expand(f.Outputs)
}
