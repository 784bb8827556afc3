package plan

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// Computation is an op of the quantized module that computes on real values.
type Computation struct {
	// Op is the planned op, or nil for one that lowering adds.
	Op         *ir.Op
	Kind, Name string
	Decision
	// Dynamic says that a float op multiplies by integer weights.
	Dynamic bool
}

// Clips names the ops that limit a value at the ends that [Format.Overflows] marks.
var Clips = [2]string{"MAXIMUM", "MINIMUM"}

// Computations lists, in order, the ops that the quantized module will have, but for those that only convert or rearrange.
func (p *Plan) Computations() (all []Computation) {
	guards, clipped := p.GuardsByOp(), map[Computation]bool{}
	for _, op := range graph.Ops(p.Module) {
		decision, planned := p.Ops[op]
		c := Computation{Op: op, Kind: cmp.Or(p.Respelled[op], op.Custom, op.Kind), Decision: decision}
		if len(op.Outputs) > 0 {
			c.Name = op.Outputs[0].Name
		}
		if _, ok := p.Lookups[op]; ok {
			c.Kind = "GATHER"
		}
		for i, v := range op.Inputs {
			format := p.Consumed[Use{Op: op, Index: i}]
			c.Dynamic = c.Dynamic || c.Precision == ir.Float32 && v.Const() && format.Quant != nil && !format.Expanded && graph.MultiplyAdds(op) > 0
			for end, overflows := range format.Overflows {
				if !overflows {
					continue
				}
				if clip := (Computation{nil, Clips[end], v.Name + "/clipped", Decision{Reason: "QUANTIZE would overflow on a mask"}, false}); !clipped[clip] {
					all, clipped[clip] = append(all, clip), true
				}
			}
		}
		if g, ok := guards[op]; ok {
			reason := "it keeps a rounded value in the domain of " + op.Kind
			all = append(all, Computation{nil, g.Kind, c.Name + "/operand", Decision{Precision: decision.Precision, Reason: reason}, false})
		}
		if planned && !decision.Dropped && !slices.Contains(Rearrangers, op.Kind) && !slices.Contains([]string{"CAST", "SHAPE", "RANK"}, op.Kind) {
			all = append(all, c)
		}
	}
	return all
}

// GuardsByOp finds the guards by the ops that they serve.
func (p *Plan) GuardsByOp() map[*ir.Op]Guard {
	guards := map[*ir.Op]Guard{}
	for _, g := range p.Guards {
		guards[g.Op] = g
	}
	return guards
}

// Calibrated returns the first value whose scale rests on statistics, or nil.
func (p *Plan) Calibrated() *ir.Value {
	for _, op := range graph.Ops(p.Module) {
		for i, v := range slices.Concat(op.Inputs, op.Outputs) {
			if p.Produced[v].Calibrated || !v.Const() && p.Consumed[Use{Op: op, Index: i}].Calibrated {
				return v
			}
		}
	}
	return nil
}
