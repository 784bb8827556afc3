package lower

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// InsertGuards puts each guard of the plan before the op that it serves, in that op's precision.
// It must come before the [Passes], which then treat the guards like any other planned op.
func InsertGuards(p *plan.Plan) {
	guards := map[*ir.Op]plan.Guard{}
	for _, g := range p.Guards {
		guards[g.Op] = g
	}
	for _, f := range p.Module.Funcs {
		var ops []*ir.Op
		for _, op := range f.Ops {
			if g, ok := guards[op]; ok {
				ops = append(ops, guardOp(p, g))
			}
			ops = append(ops, op)
		}
		f.Ops = ops
	}
}

func guardOp(p *plan.Plan, g plan.Guard) *ir.Op {
	x, y := g.Op.Inputs[g.Index], g.Op.Outputs[0]
	safe := graph.Like(x, y, "operand")
	op := &ir.Op{Kind: g.Kind, Inputs: []*ir.Value{x, graph.Constant(y, "bound", nil, g.Number)}, Outputs: []*ir.Value{safe}}
	g.Op.Inputs[g.Index] = safe
	if format, ok := p.Consumed[g.Use]; ok {
		p.Consumed[plan.Use{Op: op}], p.Consumed[plan.Use{Op: op, Index: 1}], p.Produced[safe] = format, format, format
	}
	p.Ops[op] = plan.Decision{Precision: p.Ops[g.Op].Precision, Reason: "it keeps a rounded value in the domain of " + g.Op.Kind}
	return op
}
