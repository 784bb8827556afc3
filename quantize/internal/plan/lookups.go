package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pointwise"
)

// largeExponential is the size from which an exponential leaves too few steps for its values under 1.
const largeExponential = 8

// Lookup is a table that takes the place of a chain of elementwise ops, so that nothing inside it is stored.
type Lookup struct {
	// Use is a place where the chain reads its operand.
	Use
	// Results holds one for each int8 that the operand can be, from the least up.
	Results []float32
}

// lookupsIn gives each op of f that a table replaces the step of that table.
func (p *planner) lookupsIn(f *ir.Func) map[*ir.Op]*step {
	steps := map[*ir.Op]*step{}
	if p.stats == nil || !p.LooksUp {
		return steps
	}
	finder := pointwise.In(f, p.Links)
	for _, last := range slices.Backward(f.Ops) {
		if steps[last] != nil {
			continue
		}
		for _, chain := range slices.Backward(finder.EndingAt(last)) {
			if !p.wantsTable(chain) {
				continue
			}
			s := &step{kind: "GATHER", ops: chain.Ops, outs: []*ir.Value{chain.Result()}, chain: &chain}
			for _, op := range chain.Ops {
				steps[op] = s
				for i, v := range op.Inputs {
					if v == chain.Root {
						s.ins = append(s.ins, operandOf(op, i))
					}
				}
			}
			break
		}
	}
	return steps
}

// wantsTable reports whether a chain in int8 would store a large exponential, or have a float op where none may be.
func (p *planner) wantsTable(c pointwise.Chain) (wanted bool) {
	// Only between int8 ops does a table lose nothing against float ops.
	enclosed := p.madeInInt8(c.Root) && !slices.ContainsFunc(p.Uses[c.Result()], func(use graph.Use) bool { return !p.inInt8(use.Op, p.Output) })
	for _, op := range c.Ops {
		y := op.Outputs[0]
		inside, runs := y != c.Result(), op.Kind == "CAST" || !graph.IsFloat(y) || p.runs(stepOf(op), ir.Int8)
		if _, pinned := p.Pinned[y]; pinned && inside || p.Choose(op).Activations != ir.Int8 {
			return false
		}
		if op.Kind == "EXP" && p.observed(y).peak() > largeExponential {
			wanted = wanted || inside && (runs || enclosed)
		} else {
			wanted = wanted || p.IntegerOnly && enclosed && !runs
		}
	}
	return wanted && c.Shape == nil && c.At([]float32{1}) != nil
}

// madeInInt8 foresees whether v comes from an int8 op, and not from one that may yet join the float ops around it.
func (p *planner) madeInInt8(v *ir.Value) bool {
	op := p.Producer[v]
	return p.inInt8(op, p.Input) && (op == nil || graph.MultiplyAdds(op) > 0 ||
		slices.ContainsFunc(op.Inputs, func(x *ir.Value) bool { return x != nil && !x.Const() && p.inInt8(p.Producer[x], p.Input) }))
}

// inInt8 foresees whether an op computes in int8 or, if it is nil, whether a port of the given type has 8 bits.
func (p *planner) inInt8(op *ir.Op, port ir.DType) bool {
	if op == nil {
		return port.Bits() == 8
	}
	return p.Choose(op).Activations == ir.Int8 && p.runs(stepOf(op), ir.Int8)
}

// planLookup works a step's table out. Where the chain is not defined, the nearest result that is will do.
func (p *planner) planLookup(s *step) {
	operand, points := p.Consumed[s.ins[0].Use].Quant, make([]float32, 256)
	for i := range points {
		points[i] = float32(int64(i)-128-operand.ZeroPoints[0]) * operand.Scales[0]
	}
	results := s.chain.At(points)
	for range 2 {
		for i := 1; i < len(results); i++ {
			if math.IsNaN(float64(results[i])) {
				results[i] = results[i-1]
			}
		}
		slices.Reverse(results)
	}
	last := len(s.ops) - 1
	p.Lookups[s.ops[last]] = Lookup{s.ins[0].Use, results}
	for _, op := range s.ops[:last] {
		p.Ops[op] = Decision{Precision: s.precision, Reason: "it is a part of the table after it", Dropped: true}
	}
}
