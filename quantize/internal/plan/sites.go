package plan

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Site is one source of error: an activation or a layer's weights, stored in a format.
type Site struct {
	Value  *ir.Value
	Format Format
	// Ops lists the ops that must be wider for the error to shrink.
	Ops []*ir.Op
}

// Sites lists each place where the plan that [Make] gives first rounds a value, in the order of the graph.
func Sites(m *ir.Module, stats *calibrate.Stats, opts Options) (all []Site) {
	p := newPlanner(m, stats, opts)
	for _, s := range p.steps {
		for _, v := range s.outs {
			if format, ok := p.firstFormat(s, v); ok {
				all = append(all, Site{v, format, p.around(s, v)})
			}
		}
		if !s.isOp() {
			continue
		}
		for i, v := range s.ops[0].Inputs {
			isWeights := ops.Named(s.kind).Role(i) == ops.Weights || v.Const() && v.Shape.Elements() >= worthStoring
			if format, ok := p.Consumed[Use{Op: s.ops[0], Index: i}]; ok && v.Const() && isWeights && format.DType.Bits() <= 16 {
				all = append(all, Site{v, format, s.ops})
			}
		}
	}
	return all
}

// firstFormat finds how a result of s is rounded, unless s only hands on what was rounded before.
func (p *planner) firstFormat(s *step, v *ir.Value) (Format, bool) {
	if s.precision != ir.Float32 {
		return p.Produced[v], !s.tied || !selects(s.ops[0]) && s.has(ops.SameScale)
	}
	for _, use := range p.Uses[v] {
		if format, ok := p.Consumed[Use{Op: use.Op, Index: use.Index}]; ok {
			return format, true
		}
	}
	return Format{}, false
}

// around lists the ops that make v, carry it and compute on it.
func (p *planner) around(producer *step, v *ir.Value) []*ir.Op {
	found, seen := slices.Clone(producer.ops), map[*step]bool{}
	for queue := slices.Clone(p.consumers[v]); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s], found = true, append(found, s.ops...)
			if s.tied {
				queue = append(queue, p.after(s)...)
			}
		}
	}
	return slices.DeleteFunc(found, func(op *ir.Op) bool { return p.Ops[op].Precision == ir.Float32 || len(op.Outputs) == 0 })
}
