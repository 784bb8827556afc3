package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Between these bounds the product of two scales is a normal float32.
const leastScale, mostScale = 0x1p-62, 0x1p62

// leastOutput gives, from the scales of the inputs, the least output scale with which the int8 kernel neither aborts
// nor overflows. The optimized ADD and MUL wrap a result of 2^15 steps around before they clamp it.
var leastOutput = map[string]func(a, b float64) float64{
	"ADD":                func(a, b float64) float64 { return (a + b) / 127 },
	"SUB":                largerOver(1 << 18),
	"MUL":                productOver(0.5),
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
	"RSQRT":              func(a, _ float64) float64 { return 0x1p-24 / math.Sqrt(a) },
	"HARD_SWISH":         largerOver(1 << 6),
}

// rsqrtReach is how far the output scale of RSQRT may lie above its least, before the kernel shifts by over 31 bits.
const rsqrtReach = 0x1p34

// leastOutput16 holds the rows that differ for int16.
var leastOutput16 = map[string]func(a, b float64) float64{
	"ADD": largerOver(1 << 13),
	"SUB": largerOver(1 << 13),
}

func largerOver(ratio float64) func(a, b float64) float64 {
	return func(a, b float64) float64 { return max(a, b) / ratio }
}

func productOver(ratio float64) func(a, b float64) float64 {
	return func(a, b float64) float64 { return a * b / ratio }
}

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
	if slices.Contains(clamps, s.kind) || slices.Contains(clamps, graph.Activation(s.ops[0])) {
		return p.group(s.outs[0], s.precision), max(least, 0x1p-27)
	}
	return g, least
}

// clamps lists the activations whose bounds, counted in the output's steps, must fit 32 bits for the model to load.
var clamps = []string{"RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"}

func (p *planner) kernelLimit(s *step) (*group, float64) {
	in, out := p.groupAt[s.ins[0].Use].root(), p.group(s.outs[0], s.precision)
	a, b := p.scale(in), p.scale(p.groupAt[s.ins[len(s.ins)-1].Use])
	rule := leastOutput[s.kind]
	if wide := leastOutput16[s.kind]; wide != nil && s.precision == ir.Int16 {
		rule = wide
	}
	switch {
	case rule != nil:
		return out, rule(a, b)
	case s.operand(ops.State) != nil:
		return out, s.leastRecurrentOutput()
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
