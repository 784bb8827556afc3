package plan

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// leastScale keeps the product of two scales a normal float32.
const leastScale = 0x1p-62

// leastOutput gives, from the scales of the inputs, the least output scale with which the int8 kernel neither aborts
// nor overflows, with a margin of two.
var leastOutput = map[string]func(a, b float64) float64{
	"ADD":                largerOver(1 << 18),
	"SUB":                largerOver(1 << 18),
	"MUL":                productOver(1 << 14),
	"PRELU":              func(a, b float64) float64 { return max(a, a*b) / (1 << 14) },
	"BATCH_MATMUL":       productOver(1 << 7),
	"SQUARED_DIFFERENCE": func(a, b float64) float64 { return max(a*a, b*b) / (1 << 11) },
	"MEAN":               largerOver(1 << 7),
	"SUM":                largerOver(1 << 7),
	"ABS":                largerOver(1 << 14),
	"LEAKY_RELU":         largerOver(1 << 14),
	"RELU":               largerOver(1 << 14),
	"RELU6":              largerOver(1 << 14),
	"RELU_0_TO_1":        largerOver(1 << 14),
	"RELU_N1_TO_1":       largerOver(1 << 14),
	"HARD_SWISH":         largerOver(1 << 6),
}

// leastOutput16 holds the rows that differ for int16.
var leastOutput16 = map[string]func(a, b float64) float64{
	"ADD": largerOver(1 << 13),
	"SUB": largerOver(1 << 13),
	"MUL": productOver(0.5),
}

func largerOver(ratio float64) func(a, b float64) float64 {
	return func(a, b float64) float64 { return max(a, b) / ratio }
}

func productOver(ratio float64) func(a, b float64) float64 {
	return func(a, b float64) float64 { return a * b / ratio }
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
	if s.precision == ir.Float32 || len(s.ins) == 0 || len(s.outs) == 0 || s.operand(ops.State) != nil {
		return nil, 0
	}
	in, out := p.groupAt[s.ins[0].Use].root(), p.group(s.outs[0], s.precision)
	a, b := p.scale(in), p.scale(p.groupAt[s.ins[len(s.ins)-1].Use])
	rule := leastOutput[s.kind]
	if wide := leastOutput16[s.kind]; wide != nil && s.precision == ir.Int16 {
		rule = wide
	}
	switch {
	case rule != nil:
		return out, rule(a, b)
	case s.kind == "SOFTMAX":
		return in, 0x1p-24 / max(float64(s.ops[0].Float("beta")), 0x1p-24)
	case s.kind == "LOG_SOFTMAX":
		return in, 0x1p-24
	case s.weights().Const():
		// XNNPACK refuses a multiplier of 256, and the 16-bit kernels one of 128.
		return out, a * float64(slices.Max(p.layerScales(s, a, 0))) / 120
	case ops.Named(s.kind).Find(ops.Weights) >= 0:
		return out, a * b / 120
	}
	return nil, 0
}
