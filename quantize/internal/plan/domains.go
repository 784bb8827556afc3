package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Guard is an op, of an operand and one number, that brings a rounded operand back into its consumer's domain.
// Outside it kernels stop, or give infinities and NaN, which each QUANTIZE kernel stores in a way of its own.
type Guard struct {
	Use
	Kind   string
	Number float32
}

// domainOf returns the operand of a step that has a domain, or nil. A model that leaves the domain in float is
// taken to deal with that itself.
func (p *planner) domainOf(s *step) (*ir.Value, ops.Domain) {
	row := ops.Named(s.kind)
	if row == nil || row.Domain == nil || len(s.outs) == 0 || !p.observed(s.outs[0]).finite() || s.ops[0].Inputs[row.Domain.Operand].Const() {
		return nil, ops.Domain{}
	}
	d := *row.Domain
	if exponents := s.ops[0].Input(1); s.kind == "POW" && graph.IsFloatConstant(exponents) {
		d.Zero = slices.Min(exponents.Floats()) < 0
		d.Negative = slices.ContainsFunc(exponents.Floats(), func(x float32) bool { return float64(x) != math.Trunc(float64(x)) })
	}
	if s.precision != ir.Float32 { // The integer kernels saturate, but for RSQRT of a negative value.
		d.Zero, d.Negative = false, s.kind == "RSQRT"
	}
	return s.ops[0].Inputs[d.Operand], d
}

// starved names a float op that would get a zero, outside its domain, from a step that lies between float ops.
// Such a step costs less in float than its two conversions do.
func (p *planner) starved(s *step) string {
	if s.weights() != nil || slices.ContainsFunc(p.before(s), func(producer *step) bool { return producer.precision != ir.Float32 }) {
		return ""
	}
	for _, consumer := range p.after(s) {
		if v, d := p.domainOf(consumer); d.Zero && p.producer[v] == s && s.isOp() {
			if seen := p.observed(v); max(seen.Lo, -seen.Hi) < p.scale(p.group(v, s.precision)) {
				return consumer.kind
			}
		}
	}
	return ""
}

// planGuards guards each operand that rounding, there or before it, could take out of its domain.
func (p *planner) planGuards() {
	rounds := func(s *step) bool {
		return s.precision != ir.Float32 || s.weights() != nil && s.choice.Weights != ir.Float32
	}
	disturbed, signs := p.spread(rounds, p.after, nil), map[*ir.Value]sign{}
	for _, s := range p.steps {
		v, d := p.domainOf(s)
		if v == nil || !disturbed[p.producer[v]] {
			continue
		}
		use, seen, known := Use{Op: s.ops[0], Index: d.Operand}, p.observed(v), p.signOf(v, signs)
		if read, ok := p.Consumed[use]; ok && !holdsNegatives(read) {
			continue
		}
		// The margin lies below all that rounding keeps, or well below all that was seen.
		least := max(seen.Lo, -seen.Hi)
		margin := min(seen.peak()*0x1p-24, least*0x1p-10)
		if made, ok := p.Produced[v]; ok {
			margin = min(float64(made.Quant.Scales[0])/2, least)
		}
		switch {
		case known == positive || known == notNegative && !d.Zero || !seen.finite():
		case d.Zero && seen.Lo > 0:
			p.guard(s, use, "MAXIMUM", margin)
		case d.Negative && seen.Lo >= 0:
			p.guard(s, use, "MAXIMUM", 0)
		case d.Zero && seen.Hi < 0:
			p.guard(s, use, "MINIMUM", -margin)
		case d.Zero && seen.Lo < 0: // A divisor of either sign is shifted off the steps, of which zero is one.
			p.guard(s, use, "ADD", seen.peak()*0x1p-20)
		}
	}
}

// guard also has a quotient clipped before it is quantized, since it may now be far larger than any that was seen.
func (p *planner) guard(s *step, use Use, kind string, number float64) {
	p.Guards = append(p.Guards, Guard{use, kind, float32(number)})
	if s.kind == "LOG" || number == 0 {
		return
	}
	reach := 1 / math.Abs(number)
	if use.Index == 1 {
		reach *= p.observed(use.Op.Inputs[0]).peak()
	} else if s.kind == "POW" {
		reach = max(reach, math.Pow(reach, -p.observed(use.Op.Inputs[1]).Lo))
	}
	for _, consumer := range p.after(s) {
		for _, in := range consumer.ins {
			if format, ok := p.Consumed[in.Use]; ok && in.value == s.outs[0] && reach > mostSteps*float64(format.Quant.Scales[0]) {
				format.Overflows = [2]bool{true, true}
				p.Consumed[in.Use] = format
			}
		}
	}
}

func holdsNegatives(f Format) bool {
	least, _ := f.DType.Limits()
	return f.Quant.ZeroPoints[0] > least
}

// sign is what is certain of a value, whatever the samples and however the values before it are rounded.
type sign int

const (
	anySign sign = iota
	notNegative
	positive
)

func (p *planner) signOf(v *ir.Value, known map[*ir.Value]sign) sign {
	if _, ok := known[v]; !ok {
		known[v] = p.signAsComputed(v, known)
		if made, ok := p.Produced[v]; ok && holdsNegatives(made) {
			known[v] = min(known[v], notNegative)
		} else if ok {
			known[v] = notNegative
		}
	}
	return known[v]
}

func (p *planner) signAsComputed(v *ir.Value, known map[*ir.Value]sign) sign {
	op := p.Producer[v]
	switch {
	case graph.IsFloatConstant(v) && extremes(v).Lo > 0:
		return positive
	case graph.IsFloatConstant(v) && extremes(v).Lo == 0:
		return notNegative
	case op == nil:
		return anySign
	}
	lowest, highest := positive, anySign
	if selects(op) || slices.Contains([]string{"ADD", "MUL", "MEAN", "SUM"}, op.Kind) {
		for i, operand := range op.Inputs {
			if operand != nil && ops.Named(op.Kind).Role(i) == ops.Data {
				lowest, highest = min(lowest, p.signOf(operand, known)), max(highest, p.signOf(operand, known))
			}
		}
	}
	switch lo, _ := kernels.Clamp(op); {
	case op.Kind == "MAXIMUM", op.Kind == "ADD" && lowest > anySign:
		return highest
	case lo >= 0, ops.Named(op.Kind).Has(ops.NotNegative), lowest > anySign && highest > anySign, op.Kind == "MUL" && op.Inputs[0] == op.Inputs[1]:
		return notNegative
	}
	return anySign
}
