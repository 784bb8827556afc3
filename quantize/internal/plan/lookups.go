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
	// After a float op, a table would round what the chain's own float ops take as it is.
	rounded := p.Input != ir.Float32
	if op := p.Producer[c.Root]; op != nil {
		rounded = p.Choose(op).Activations != ir.Float32 && p.runs(stepOf(op), ir.Int8)
	}
	for _, op := range c.Ops {
		y := op.Outputs[0]
		inside := y != c.Result()
		if _, pinned := p.Pinned[y]; pinned && inside || p.Choose(op).Activations != ir.Int8 {
			return false
		}
		wanted = wanted || op.Kind == "EXP" && inside && p.observed(y).peak() > largeExponential ||
			p.IntegerOnly && rounded && op.Kind != "CAST" && graph.IsFloat(y) && !p.runs(stepOf(op), ir.Int8)
	}
	return wanted && c.Shape == nil && c.At([]float32{1}) != nil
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
