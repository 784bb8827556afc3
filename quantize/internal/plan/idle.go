package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// This file deals with the ops that do less than rounding does: clamps at the ends of a range, and tolerances under a step.

// clampOf returns the operand and the bounds of an op that does nothing but clamp, or nil.
func clampOf(op *ir.Op) (*ir.Value, Span) {
	if row := ops.Named(op.Kind); op.Kind == "RELU" || row.Has(ops.Clamps) {
		ends := row.Saturation.At(8)
		return op.Inputs[0], Span{ends[0], ends[1]}
	}
	x, number, ok := withNumber(op)
	if bounds, clamps := map[string]Span{"MAXIMUM": {number, infinity}, "MINIMUM": {-infinity, number}}[op.Kind]; ok && clamps {
		return x, bounds
	}
	return nil, everything
}

// withNumber splits the operands of a binary op into an activation and one number.
func withNumber(op *ir.Op) (x *ir.Value, number float64, ok bool) {
	x, constant, ok := graph.WithConstant(op)
	uniform, isUniform := graph.Uniform(constant)
	return x, float64(uniform), ok && isUniform && graph.Fits(constant, x)
}

// tolerance returns the operand and the term of a sum that only moves a value by a constant for a comparison, or nil.
func (p *planner) tolerance(op *ir.Op) (*ir.Value, float64) {
	if op == nil || op.Kind != "ADD" && op.Kind != "SUB" || graph.Activation(op) != "" {
		return nil, 0
	}
	x, term, ok := withNumber(op)
	if user := p.OnlyUser(op.Outputs[0]); !ok || user == nil || orderings[user.Kind] == nil || op.Kind == "SUB" && x != op.Inputs[0] {
		return nil, 0
	}
	if op.Kind == "SUB" {
		term = -term
	}
	return x, term
}

// tieIdleSteps gives a result the steps of its operand, where a second rounding would be all that the op between does.
func (p *planner) tieIdleSteps() {
	for _, s := range p.steps {
		if s.precision == ir.Float32 || !s.isOp() || s.tied || s.chain != nil || len(s.outs) != 1 {
			continue
		}
		out := p.group(s.outs[0], s.precision)
		if x, term := p.tolerance(s.ops[0]); x != nil && out.fixed == nil && math.Abs(term) < p.scale(p.group(x, s.precision))/2 {
			out.span = p.group(x, s.precision).span
			p.group(x, s.precision).absorb(out)
		} else if x, _ := clampOf(s.ops[0]); x != nil && !x.Const() && p.OnlyUser(x) != nil {
			in := p.group(x, s.precision)
			if in.fixed == nil && in.span.hull(out.span).width() <= harmlessWidening*out.span.width() && (out.fixed == nil || in.consumers == 1) {
				out.absorb(in)
			}
		}
	}
}

// isIdle reports whether an integer op gives every integer back as it is, and can be left out.
func (p *planner) isIdle(op *ir.Op) bool {
	x, bounds := clampOf(op)
	shifted, term := p.tolerance(op)
	if shifted != nil {
		x = shifted
	}
	if x == nil || x.Const() || x.State {
		return false
	}
	y, read := op.Outputs[0], p.Consumed[Use{Op: op, Index: slices.Index(op.Inputs, x)}]
	if p.IsOutput(y) && !p.canBeOutput(x) || !read.Quant.Equal(p.Produced[y].Quant) {
		return false
	}
	least, most := read.DType.Limits()
	step, zero := float64(read.Quant.Scales[0]), read.Quant.ZeroPoints[0]
	const half = 0.501 // A range that is even about zero ends halfway between two steps.
	return math.Abs(term) < step/2 && bounds.Lo/step < float64(least-zero)+half && bounds.Hi/step > float64(most-zero)-half
}

// canBeOutput reports whether an op that stays makes v, for nothing but the idle ops that lead to an output.
func (p *planner) canBeOutput(v *ir.Value) bool {
	op := p.Producer[v]
	if op == nil || p.OnlyUser(v) == nil {
		return false
	}
	x, _ := clampOf(op)
	return !p.Ops[op].Dropped || p.canBeOutput(x)
}

// orderings gives, for each comparison of a with b, what it amounts to on a grid if a is a hair lower, or a hair higher.
var orderings = map[string][]string{
	"LESS": {"LESS_EQUAL", "LESS"}, "LESS_EQUAL": {"LESS_EQUAL", "LESS"},
	"GREATER": {"GREATER", "GREATER_EQUAL"}, "GREATER_EQUAL": {"GREATER", "GREATER_EQUAL"},
}

// planComparison keeps the meaning of a tolerance that rounding loses: |a − b| < 1e-6 becomes |a − b| ≤ 0.
func (p *planner) planComparison(op *ir.Op) {
	const finest = 1.0 / 512 // The integer kernels compare real values in steps of 1/256.
	var lead float64
	for i, v := range op.Inputs {
		side := float64(1 - 2*i)
		if number, ok := graph.Uniform(v); ok && p.Ops[op].Precision != ir.Float32 && math.Abs(float64(number)) < finest {
			lead += side * float64(number)
		} else if x, term := p.tolerance(p.Producer[v]); x != nil && p.Ops[p.Producer[v]].Dropped {
			lead += side * term
		}
	}
	if kind := orderings[op.Kind][map[bool]int{true: 1}[lead > 0]]; lead != 0 && kind != op.Kind {
		p.Respelled[op] = kind
	}
}
