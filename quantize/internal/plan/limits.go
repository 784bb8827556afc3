package plan

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Between these bounds the product of two scales is a normal float32.
const leastScale, mostScale = 0x1p-62, 0x1p62

// rsqrtReach is how far the output scale of RSQRT may lie above its least, before the kernel shifts by over 31 bits.
const rsqrtReach = 0x1p34

// settle gives all steps their precisions and scales. A step that no scales suit gets a wider type, which moves the others'.
func (p *planner) settle() {
	for changed := true; changed; {
		p.groups, p.groupAt, p.peaks = map[holding]*group{}, map[Use]*group{}, map[any][]float32{}
		p.choosePrecisions()
		p.tie()
		p.alignGates()
		p.widenToLimits()
		changed = false
		for _, s := range p.steps {
			reason := p.misfit(s)
			if reason == tooFlat && s.precision == ir.Int8 && p.IntegerOnly && p.MayWiden && p.runs(s, ir.Int16) {
				s.widened = reason
			} else if reason != "" {
				s.bar(reason)
			}
			changed = changed || reason != ""
		}
	}
}

// widenToLimits raises scales until every kernel accepts them. Only a loop or a variable takes more than one sweep.
func (p *planner) widenToLimits() {
	p.idleScale = infinity
	for key, g := range p.groups {
		if g = g.root(); g.span.width() > 0 && g.span.finite() {
			p.idleScale = min(p.idleScale, g.span.width()/float64(int(1)<<key.precision.Bits()))
		}
	}
	p.idleScale = min(p.idleScale, 1.0/256)
	for sweep, widened := 0, true; widened && sweep < 16; sweep++ {
		widened = false
		for _, s := range p.steps {
			if g, least := p.limit(s); g != nil && g.fixed == nil && p.scale(g) < least*0.999 {
				g.leastScale, g.reason, widened = least, "widened to the limit of "+s.kind, true
			}
		}
	}
}

func (p *planner) scale(g *group) float64 { return float64(g.format(p.idleScale).Quant.Scales[0]) }

// limit returns the group whose scale a step bounds from below, if any, and the bound.
func (p *planner) limit(s *step) (*group, float64) {
	if s.precision == ir.Float32 || len(s.ins) == 0 || len(s.outs) == 0 {
		return nil, 0
	}
	g, least := p.kernelLimit(s)
	if s.has(ops.Clamps) || ops.Named(graph.Activation(s.ops[0])).Has(ops.Clamps) {
		return p.group(s.outs[0], s.precision), max(least, 0x1p-27)
	}
	return g, least
}

func (p *planner) kernelLimit(s *step) (*group, float64) {
	in, out := p.groupAt[s.ins[0].Use].root(), p.group(s.outs[0], s.precision)
	a, b := p.scale(in), p.scale(p.groupAt[s.ins[len(s.ins)-1].Use])
	// Scales and multipliers are rounded, so these stay clear of the limits.
	const mostMultiplier, leastLogitStep = ops.MostMultiplier16 - 8, 4 * ops.LeastLogitStep
	switch row := ops.Named(s.kind); {
	case row != nil && row.Ratios != nil:
		return out, leastOutputScale(row.Ratios, s.precision, a, b)
	case s.operand(ops.State) != nil:
		return out, s.leastRecurrentOutput()
	case s.kind == "SOFTMAX":
		return in, leastLogitStep / max(float64(s.ops[0].Float("beta")), 0x1p-24)
	case s.kind == "LOG_SOFTMAX":
		return in, leastLogitStep
	case s.weights().Const():
		return out, a * float64(slices.Max(p.layerScales(s, a, 0))) / mostMultiplier
	case row.Find(ops.Weights) >= 0:
		return out, a * b / mostMultiplier
	}
	return nil, 0
}

func leastOutputScale(limits []ops.Ratio, precision ir.DType, a, b float64) (least float64) {
	for _, limit := range limits {
		most := limit.Most.At(precision.Bits())
		if limit.Fatal {
			most /= 2
		}
		if most > 0 {
			least = max(least, limit.Of(a, b)/most)
		}
	}
	return least
}
