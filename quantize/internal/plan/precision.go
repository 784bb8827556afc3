package plan

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Rearrangers cost next to nothing in float, even on an integer processor.
var Rearrangers = append(ops.Kinds(ops.Splits|ops.Joins|ops.Reshapes), "TRANSPOSE")

func (p *planner) choosePrecisions() {
	for _, s := range p.steps {
		if !s.barred {
			p.choosePrecision(s)
		}
	}
	p.spareIndices()
	if p.Tight && !p.IntegerOnly {
		p.spareEdges()
	}
	p.followNeighbours()
	for _, s := range p.steps {
		if producers := p.before(s); (s.kind == "SHAPE" || s.kind == "RANK") && len(producers) > 0 {
			s.precision = producers[0].precision
		}
	}
}

func (p *planner) choosePrecision(s *step) {
	if s.isPort() {
		s.precision = map[ir.DType]ir.DType{ir.Int8: ir.Int8, ir.Uint8: ir.Int8, ir.Int16: ir.Int16}[s.port]
	}
	for i, op := range s.ops {
		if choice := p.Choose(op); i == 0 || choice.Activations.Bits() > s.choice.Activations.Bits() {
			s.choice, s.precision, s.reason = choice, choice.Activations, choice.Reason
		}
	}
	if s.precision == ir.Float32 {
		return
	}
	if obstacle := p.obstacle(s); obstacle != "" {
		s.bar(obstacle)
		return
	}
	if s.widened != "" && s.precision == ir.Int8 {
		s.precision, s.reason = ir.Int16, s.widened
	}
	if p.runs(s, s.precision) {
		return
	}
	missing := fmt.Sprintf("it has no %s kernel", s.precision)
	if p.IntegerOnly && p.runs(s, ir.Int8) {
		s.precision, s.reason = ir.Int8, missing
		return
	}
	s.bar(missing)
}

func (p *planner) runs(s *step, precision ir.DType) bool {
	lacked := func(op *ir.Op) bool { return p.Runs != nil && !p.Runs(op, precision) }
	return s.isPort() || s.chain != nil || ops.Named(s.kind).HasForm(precision.Bits()) && !slices.ContainsFunc(s.ops, lacked)
}

// spareIndices keeps floats exact that are really ids or sizes: those on their way to a cast to integers, as far
// back as they have passed through no layer with weights.
func (p *planner) spareIndices() {
	learned := p.spread(func(s *step) bool { return s.weights() != nil }, p.after, nil)
	casts := func(s *step) bool {
		return s.kind == "CAST" && len(s.outs) == 0 && s.ops[0].Outputs[0].DType != ir.Bool
	}
	for s := range p.spread(casts, p.before, func(s *step) bool { return !learned[s] }) {
		s.bar("its values are ids or sizes, which must stay exact")
	}
}

// spareEdges slices float inputs before they are quantized, and joins float outputs after they are dequantized,
// so that each part has a scale of its own.
func (p *planner) spareEdges() {
	for _, edge := range []struct {
		trait           ops.Traits
		inward, outward func(*step) []*step
	}{{ops.Splits, p.after, p.before}, {ops.Joins, p.before, p.after}} {
		blocks := func(s *step) bool { return s.precision != ir.Float32 && !slices.Contains(Rearrangers, s.kind) }
		inner := p.spread(blocks, edge.inward, func(s *step) bool { return s.precision != ir.Float32 })
		for _, s := range p.steps {
			if s.has(edge.trait) && !inner[s] && len(edge.outward(s)) > 0 && s.precision != ir.Float32 {
				s.precision, s.reason = ir.Float32, "each part keeps a scale of its own"
			}
		}
	}
}

// followNeighbours widens the steps that only carry values, where these arrive wide and are read wide.
func (p *planner) followNeighbours() {
	is16 := func(s *step) bool { return s.precision == ir.Int16 }
	wide := func(s *step) bool { return s.precision != ir.Int8 }
	carries := func(s *step) bool { return s.tied && !wide(s) && p.runs(s, ir.Int16) }
	arrives, read := p.spread(wide, p.after, carries), p.spread(wide, p.before, carries)
	arrives16, read16 := p.spread(is16, p.after, carries), p.spread(is16, p.before, carries)
	for _, s := range p.steps {
		if carries(s) && (arrives16[s] && read[s] || arrives[s] && read16[s]) {
			s.precision, s.reason = ir.Int16, "it carries int16 values"
		}
	}
	if p.IntegerOnly {
		return
	}
	float := func(s *step) bool { return s.precision == ir.Float32 }
	carries = func(s *step) bool { return slices.Contains(Rearrangers, s.kind) || s.isCrossing() }
	arrives = p.spread(float, p.after, carries)
	needsIntegers := p.spread(func(s *step) bool { return !float(s) && !carries(s) }, p.before, func(s *step) bool { return carries(s) && !float(s) })
	for _, s := range p.steps {
		if carries(s) && !float(s) && arrives[s] && !needsIntegers[s] {
			s.precision, s.reason = ir.Float32, "it carries float values"
		}
	}
}

// spread returns the steps that are seeds, and those that next leads to from them through steps that pass.
func (p *planner) spread(seed func(*step) bool, next func(*step) []*step, passes func(*step) bool) map[*step]bool {
	found := map[*step]bool{}
	queue := slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return !seed(s) })
	for len(queue) > 0 {
		s := queue[0]
		queue = queue[1:]
		if !found[s] {
			found[s] = true
			queue = append(queue, slices.DeleteFunc(next(s), func(s *step) bool { return passes != nil && !passes(s) })...)
		}
	}
	return found
}

func (p *planner) before(s *step) (steps []*step) {
	for _, in := range s.ins {
		if producer := p.producer[in.value]; producer != nil {
			steps = append(steps, producer)
		}
	}
	return steps
}

func (p *planner) after(s *step) (steps []*step) {
	for _, v := range s.outs {
		steps = append(steps, p.consumers[v]...)
	}
	return steps
}
