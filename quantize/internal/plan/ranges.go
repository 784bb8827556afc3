package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

func (p *planner) observed(v *ir.Value) Span {
	if v.Const() {
		return extremes(v)
	}
	if s := p.stats.Of(v); s != nil {
		return spanOf(s.Min, s.Max, s.NonFinite)
	}
	return everything
}

func (p *planner) neededBy(in operand) Span {
	if in.value.Const() {
		return p.neededAt[in.Use]
	}
	return p.needed[in.value]
}

// findRanges goes back from each function's results, and gives every value the range that its consumers need.
func (p *planner) findRanges() {
	p.runEstimators()
	visible := map[*ir.Value]Span{}
	read := func(in operand, window, need Span) {
		need = need.within(window)
		p.neededAt[in.Use] = need
		if earlier, ok := visible[in.value]; ok {
			window, need = window.hull(earlier), need.hull(p.needed[in.value])
		}
		visible[in.value], p.needed[in.value] = window, need
	}
	for _, f := range p.Module.Funcs {
		for i, v := range f.Outputs {
			if graph.IsFloat(v) {
				read(resultOf(f, i), everything, p.estimate(nil, v))
			}
		}
		for _, op := range slices.Backward(f.Ops) {
			window, need := p.ofOutputs(op, visible)
			for i, v := range op.Inputs {
				if role := ops.Named(op.Kind).Role(i); !graph.IsFloat(v) || v.Const() && role != ops.Data {
					continue
				}
				switch {
				case selects(op) && !p.observed(v).finite() && need.finite(), !p.Tight && v.Const() && p.maskedBy(op) != nil:
					read(operandOf(op, i), window.within(need), p.observed(v))
				case !p.Tight:
					read(operandOf(op, i), p.rescuingWindow(op, i), p.estimate(op, v))
				case selects(op) && !v.Const():
					read(operandOf(op, i), window, p.estimate(nil, v).within(need))
				default:
					read(operandOf(op, i), p.window(op, i, window), p.estimate(op, v))
				}
			}
		}
	}
}

// ofOutputs returns what is visible and what is needed of an op's outputs together. One that nothing reads keeps its
// observed range.
func (p *planner) ofOutputs(op *ir.Op, visible map[*ir.Value]Span) (window, need Span) {
	window, need = everything, everything
	first := true
	for _, v := range op.Outputs {
		seen, read := visible[v]
		switch {
		case !graph.IsFloat(v):
		case !read:
			p.needed[v] = p.observed(v)
		case first:
			window, need, first = seen, p.needed[v], false
		default:
			window, need = window.hull(seen), need.hull(p.needed[v])
		}
	}
	return window, need
}

func selects(op *ir.Op) bool { return ops.Named(op.Kind).Has(ops.Selects) }

// handedOver reports whether v's values leave the graph as they are, to the caller or to a custom op.
func (p *planner) handedOver(v *ir.Value) bool {
	return p.IsOutput(v) || slices.ContainsFunc(p.Uses[v], func(use graph.Use) bool {
		return use.Op != nil && (use.Op.Custom != "" || ops.Named(use.Op.Kind).Has(ops.Moves) && slices.ContainsFunc(use.Op.Outputs, p.handedOver))
	})
}

// estimate gives the range of v that consumer should get. A function's result has no consumer.
func (p *planner) estimate(consumer *ir.Op, v *ir.Value) Span {
	span := p.observed(v)
	if v.Const() || !span.finite() {
		return span
	}
	stats, producer := p.stats.Of(v), p.Producer[v]
	if estimator := p.estimatorFor(consumer, v); estimator != nil {
		span = *p.estimates[estimation{estimator, v}]
		// A detector's few high scores are all that it has to say.
		if consumer.Kind == "LOGISTIC" && p.handedOver(consumer.Outputs[0]) {
			span.Hi = float64(stats.Max)
		}
	}
	if !p.Tight {
		return span
	}
	roomy := withHeadroom(span, stats)
	if consumer != nil && consumer.Kind == "SOFTMAX" && len(v.Shape) > 0 {
		// Clipping the winning logit changes the whole row, and few rows say little about the largest to come.
		rows := float64(stats.Count) / float64(max(v.Shape[len(v.Shape)-1], 1))
		roomy = Span{span.Lo, max(span.Hi, span.Hi*(1+2/math.Sqrt(max(rows, 16))))}
	}
	if producer == nil {
		return roomy
	}
	lo, hi := kernels.Clamp(producer)
	return roomy.within(Span{float64(lo), float64(hi)})
}
