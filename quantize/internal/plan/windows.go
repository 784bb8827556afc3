package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// window returns the range to which operand i can be clipped without changing what is visible of op's output.
func (p *planner) window(op *ir.Op, i int, visible Span) Span {
	if lo, hi := kernels.Clamp(op); lo > float32(-infinity) {
		visible = visible.within(Span{float64(lo), float64(hi)})
	}
	switch op.Kind {
	case "ADD":
		other := p.observed(op.Inputs[1-i])
		return Span{visible.Lo - other.Hi, visible.Hi - other.Lo}.orEverything()
	case "SUB":
		other := p.observed(op.Inputs[1-i])
		if i == 0 {
			return Span{visible.Lo + other.Lo, visible.Hi + other.Hi}.orEverything()
		}
		return Span{other.Lo - visible.Hi, other.Hi - visible.Lo}.orEverything()
	case "MUL":
		return p.factorWindow(op.Inputs[i], op.Inputs[1-i], visible)
	case "SOFTMAX":
		return p.unmasked(op)
	}
	if selects(op) {
		return visible
	}
	return p.flatWindow(op)
}

// rescuingWindow serves plain min/max. It cuts only what would leave nothing of the other values: a mask that is selected
// for a softmax, and the operand of a sum whose activation hides nearly all of its range, which the kernel's limits would pass on.
func (p *planner) rescuingWindow(op *ir.Op, i int) Span {
	if scores := p.maskedBy(p.Producer[op.Inputs[i]]); scores != nil && op.Kind == "SOFTMAX" && op.Float("beta") > 0 {
		return Span{p.observed(scores).Lo - hidden/float64(op.Float("beta")), infinity}
	}
	if op.Kind != "ADD" && op.Kind != "SUB" {
		return everything
	}
	if window, seen := p.window(op, i, everything), p.observed(op.Inputs[i]); seen.within(window).width() < seen.width()/64 {
		return window
	}
	return everything
}

// hidden is how far a logit must lie under another to count for nothing beside it.
const hidden = 6

// maskedBy returns the values that an op selects where it does not select a mask, or nil.
func (p *planner) maskedBy(op *ir.Op) *ir.Value {
	if op != nil && (op.Kind == "SELECT" || op.Kind == "SELECT_V2") {
		for i, v := range op.Inputs[1:] {
			if number, ok := graph.Uniform(v); ok && number <= masking {
				return op.Inputs[2-i]
			}
		}
	}
	return nil
}

func (p *planner) flatWindow(op *ir.Op) Span {
	saturation := ops.Named(op.Kind).Saturation
	if saturation == nil {
		return everything
	}
	ends := saturation.At(p.Choose(op).Activations.Bits())
	return Span{ends[0], ends[1]}
}

// factorWindow knows two kinds of other factor: the sigmoid of v, which is zero far down, and a switch that is
// either zero or at least some positive size.
func (p *planner) factorWindow(v, other *ir.Value, visible Span) Span {
	if gate := p.Producer[other]; gate != nil && gate.Kind == "LOGISTIC" && gate.Inputs[0] == v {
		return Span{p.flatWindow(gate).Lo, infinity}
	}
	if !v.Const() || other.Const() || p.observed(other).Lo < 0 {
		return everything
	}
	for _, bin := range p.bins(other) {
		if bin.Lo > 0 {
			return Span{min(visible.Lo, 0) / bin.Lo, max(visible.Hi, 0) / bin.Lo}
		}
	}
	return everything
}

// unmasked finds logits that an additive mask has pushed far below all others. Any value well under the lowest real
// logit does as well.
func (p *planner) unmasked(softmax *ir.Op) Span {
	logits, beta := softmax.Inputs[0], float64(softmax.Float("beta"))
	bins := p.bins(logits)
	if len(bins) == 0 || beta <= 0 {
		return everything
	}
	margin, top := hidden/beta, bins[len(bins)-1]
	lowest := top.Lo
	for _, bin := range slices.Backward(bins) {
		if lowest-bin.Hi > 2*(top.Hi-lowest)+8*margin {
			return Span{lowest - margin, infinity}
		}
		lowest = bin.Lo
	}
	if math.IsInf(p.observed(logits).Lo, -1) {
		return Span{lowest - margin, infinity}
	}
	return everything
}

// bins lists the occupied bins of a value's histogram in rising order.
func (p *planner) bins(v *ir.Value) (bins []Span) {
	if stats := p.stats.Of(v); stats != nil {
		for bin := range stats.Histogram.Bins() {
			bins = append(bins, Span{float64(bin.Lo), float64(bin.Hi)})
		}
	}
	return bins
}
