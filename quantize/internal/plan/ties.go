package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// harmlessWidening is how far a tie may widen a range that others read too. A requantize rounds a second time,
// which costs about as much.
const harmlessWidening = 1.4

// holding is a value in one integer precision.
type holding struct {
	value     *ir.Value
	precision ir.DType
}

// A group is a set of holdings that share parameters: a node of a union-find.
type group struct {
	parent    *group
	precision ir.DType
	span      Span
	// fixed holds parameters that a kernel, training or the user dictates.
	fixed *ir.Quant
	// consumers counts the uses of members by steps outside the group.
	consumers int
	symmetric bool
	// exact says that no value will lie outside the span, as with a constant.
	exact bool
	// leastScale keeps the scale within a kernel's limits.
	leastScale float64
	reason     string
}

func (g *group) root() *group {
	for g.parent != nil {
		if g.parent.parent != nil {
			g.parent = g.parent.parent
		}
		g = g.parent
	}
	return g
}

func (g *group) absorb(other *group) {
	if g, other = g.root(), other.root(); g == other {
		return
	}
	other.parent, g.span, g.consumers = g, g.span.hull(other.span), g.consumers+other.consumers
	switch {
	case g.fixed != nil:
	case other.fixed != nil:
		g.fixed, g.reason = other.fixed, other.reason
	default:
		g.reason = "tied"
	}
}

// group returns the group of a value held in a precision.
func (p *planner) group(v *ir.Value, precision ir.DType) *group {
	g := p.groups[holding{v, precision}]
	if g == nil {
		g = &group{precision: precision, span: p.needed[v], consumers: len(p.consumers[v]), reason: "calibrated"}
		if span, ok := p.Pinned[v]; ok {
			g = pinned(span, precision)
		}
		p.groups[holding{v, precision}] = g
	}
	return g.root()
}

const pinnedReason = "pinned"

func pinned(span Span, precision ir.DType) *group {
	g := &group{precision: precision, span: span, reason: pinnedReason}
	g.fixed = g.quant(1, 1)
	return g
}

// tie gives every use by an integer step its group.
func (p *planner) tie() {
	var joins []*step
	for _, s := range p.steps {
		if s.precision == ir.Float32 {
			continue
		}
		for _, v := range s.outs {
			if row := ops.Named(s.kind); row != nil && row.Fixed != nil {
				p.group(v, s.precision).fix(row.Fixed, s.kind)
			}
			if s.tied {
				p.group(s.outs[0], s.precision).absorb(p.group(v, s.precision))
			}
		}
	}
	for _, s := range p.steps {
		switch {
		case s.precision == ir.Float32:
		case !s.tied || len(s.outs) == 0:
			p.consumeAsProduced(s)
		case len(s.ins) == 1:
			p.join(s)
		default:
			joins = append(joins, s)
		}
	}
	for _, s := range joins {
		p.join(s)
	}
	p.tieIdleSteps()
	p.tieFeedBack()
	p.centreWeights()
}

func (g *group) fix(fixed *ops.Fixed, kind string) {
	g.fixed, g.reason = ir.PerTensor(fixed.Scale8, fixed.ZeroPoint8), "fixed by "+kind
	if g.precision == ir.Int16 {
		g.fixed = ir.PerTensor(fixed.Scale16, 0)
	}
}

func (p *planner) consumeAsProduced(s *step) {
	for _, in := range s.ins {
		span, isPinned := p.Pinned[in.value]
		switch {
		case in.value.Const():
			p.groupAt[in.Use] = &group{precision: s.precision, span: p.neededAt[in.Use], exact: true, reason: "constant",
				symmetric: s.kind == "BATCH_MATMUL"}
		case isPinned && s.isPort():
			p.groupAt[in.Use] = pinned(span, s.precision)
		case in.Op != nil && ops.Named(s.kind).Role(in.Index) == ops.Weights:
			p.groupAt[in.Use] = p.group(in.value, ir.Int8)
		default:
			p.groupAt[in.Use] = p.group(in.value, s.precision)
		}
	}
}

// join ties a step's operands to its results. An operand that the tie would harm is left out, and so requantized.
func (p *planner) join(s *step) {
	joined := p.group(s.outs[0], s.precision)
	uses := map[*group]int{}
	allFixed := true
	for _, in := range s.ins {
		p.groupAt[in.Use] = joined
		if in.value.Const() {
			joined.span, allFixed = joined.span.hull(p.neededAt[in.Use]), false
			if s.precision == ir.Int8 && graph.Table(s.ops[0]) != nil && holdsSteps(in.value) {
				joined.fixed, joined.reason = ir.PerTensor(1, 0), "whole steps"
			}
			continue
		}
		g := p.group(in.value, s.precision)
		uses[g]++
		allFixed = allFixed && g.fixed != nil && g.fixed.Equal(p.group(s.ins[0].value, s.precision).fixed)
		if len(s.ins) > 1 || !selects(s.ops[0]) {
			joined.span = joined.span.hull(p.neededAt[in.Use])
		}
	}
	for _, in := range s.ins {
		if in.value.Const() {
			continue
		}
		g := p.group(in.value, s.precision)
		if g == joined || joined.accepts(g, allFixed, len(s.ins) == 1 || g.consumers <= uses[g]) {
			joined.absorb(g)
			joined.consumers--
		}
	}
}

// holdsSteps reports whether a table is already the whole numbers from -127 to 127.
func holdsSteps(table *ir.Value) bool {
	return extremes(table).peak() == 127 && !slices.ContainsFunc(table.Floats(), func(x float32) bool { return x != float32(int8(x)) })
}

func (g *group) accepts(operand *group, allFixed, onlyConsumer bool) bool {
	switch {
	case operand.fixed != nil && g.fixed != nil:
		return operand.fixed.Equal(g.fixed)
	case operand.fixed != nil:
		return allFixed
	case g.fixed != nil: // Its other readers must not see it clipped or coarsened.
		least, most := g.precision.Limits()
		step, zero := float64(g.fixed.Scales[0]), g.fixed.ZeroPoints[0]
		held := Span{float64(least-zero-1) * step, float64(most-zero+1) * step}
		return onlyConsumer || operand.span.within(held) == operand.span && held.width() <= harmlessWidening*operand.span.width()
	}
	return onlyConsumer || g.span.hull(operand.span).width() <= harmlessWidening*operand.span.width()
}

// tieFeedBack lets an application pass state out and in again without converting it.
func (p *planner) tieFeedBack() {
	for _, pair := range p.FeedBack {
		for _, precision := range []ir.DType{ir.Int8, ir.Int16} {
			if out, in := p.groups[holding{pair[0], precision}], p.groups[holding{pair[1], precision}]; out != nil && in != nil {
				out.absorb(in)
			}
		}
	}
}

// centreWeights gives activations that serve as weights the zero point 0, which optimized kernels assume.
func (p *planner) centreWeights() {
	for _, s := range p.steps {
		for _, in := range s.ins {
			delegated := p.CentresProducts && s.kind == "BATCH_MATMUL" && in.Index == 1
			if s.precision == ir.Float32 || in.Op == nil || ops.Named(s.kind).Role(in.Index) != ops.Weights && !delegated {
				continue
			}
			if g := p.groupAt[in.Use].root(); g.fixed == nil {
				g.symmetric = true
			} else if g.fixed.ZeroPoints[0] != 0 && !delegated {
				p.groupAt[in.Use] = &group{precision: ir.Int8, span: g.span, symmetric: true, reason: "serves as weights"}
			}
		}
	}
}

// int16Headroom costs half a bit of sixteen, and saves the values that calibration did not see.
const int16Headroom = 1.5

func (g *group) format(idleScale float64) Format {
	g = g.root()
	return Format{DType: g.precision, Quant: g.quant(idleScale, int16Headroom), Calibrated: g.fixed == nil && !g.exact, Reason: g.reason}
}

// quant derives the parameters of a root. A range of no width gets idleScale.
func (g *group) quant(idleScale, headroom float64) *ir.Quant {
	if g.fixed != nil {
		return g.fixed
	}
	least, most := g.precision.Limits()
	lo, peak := min(g.span.Lo, 0), g.span.peak()
	scale := g.span.width() / float64(most-least)
	centred := g.symmetric || g.precision == ir.Int16
	if centred {
		scale = peak / float64(most)
	}
	if g.precision == ir.Int16 && !g.exact {
		scale *= headroom
	}
	if scale == 0 {
		scale = idleScale
	}
	scale = float64(float32(max(scale, g.leastScale, leastScale)))
	if centred {
		return ir.PerTensor(float32(scale), 0)
	}
	return ir.PerTensor(float32(scale), min(least+int64(math.Round(-lo/scale)), most))
}
