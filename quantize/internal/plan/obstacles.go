package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

const (
	unreached    = "no sample reached it"
	uncomparable = "its integer kernel cannot compare values of this size"
	tooFlat      = "a long, flat row would overflow its narrower kernel"
)

// LeastLogProbability is how far the results of LOG_SOFTMAX may reach before its int8 form, which ends at −16, clips much.
const LeastLogProbability = -18

// obstacle says why a step cannot be an integer one even if its kind of op can.
func (p *planner) obstacle(s *step) string {
	unmeasured := func(v *ir.Value) bool { return !v.Const() && (p.stats == nil || p.stats.Of(v) == nil) }
	for _, in := range s.ins {
		if unmeasured(in.value) {
			return unreached
		}
		if !p.neededBy(in).finite() {
			return "it reads infinities or NaN"
		}
	}
	for _, v := range s.outs {
		if unmeasured(v) {
			return unreached
		}
		if !p.needed[v].finite() {
			return "it makes infinities or NaN"
		}
	}
	if !s.has(ops.Int8) {
		return ""
	}
	return p.opObstacle(s)
}

func (p *planner) opObstacle(s *step) string {
	op := s.ops[0]
	switch activation := graph.Activation(op); {
	case ops.Named(s.kind).Find(ops.State) >= 0:
		return p.recurrentObstacle(s)
	case s.has(ops.Compares):
		// The kernel compares real values in steps of 1/256, and needs scales below 1.
		if width := max(p.neededBy(s.ins[0]).width(), p.neededBy(s.ins[len(s.ins)-1]).width()); width > 128 || width < 1.0/8 {
			return uncomparable
		}
	case activation == "TANH" || activation == "SIGN_BIT":
		return "integer kernels ignore its fused " + activation
	case s.kind == "SOFTMAX" && !(op.Float("beta") > 0):
		return "integer kernels need a positive beta"
	case s.tied:
	case len(op.Calls) > 0:
		return "it calls a function that could not be inlined"
	case s.operand(ops.Bias) != nil && !s.operand(ops.Bias).Const():
		return "its bias is not a constant"
	case s.weights() != nil && !graph.IsFloat(s.weights()):
		return "its weights are not float32"
	case s.weights().Const() && !extremes(s.weights()).hull(extremes(s.operand(ops.Bias))).finite():
		return "its weights hold infinities or NaN"
	}
	return ""
}

// misfit says why the integer kernel of a step cannot work in the precision and with the scales that it was given.
func (p *planner) misfit(s *step) string {
	if s.precision == ir.Float32 || s.isPort() {
		return ""
	}
	if most := ops.Named(s.kind).MostRank.At(s.precision.Bits()); most > 0 && len(s.ops[0].Outputs[0].Shape) > most {
		return fmt.Sprintf("its %s kernel takes at most %d dimensions", s.precision, most)
	}
	scales := lists.Map(s.ins, func(in operand) float64 { return p.scale(p.groupAt[in.Use]) })
	largestIn := slices.Max(append(scales, 0))
	largest := largestIn
	for _, v := range s.outs {
		largest = max(largest, p.scale(p.group(v, s.precision)))
	}
	switch g, least := p.limit(s); {
	case s.has(ops.Compares) && largestIn >= 1:
		return uncomparable
	case s.kind == "SOFTMAX" && s.precision == ir.Int16 && largestIn*float64(s.ops[0].Float("beta")) > 4:
		return "its logits would overflow in the int16 kernel"
	case !(largest <= mostScale):
		return "its values are too large for integer kernels"
	case g != nil && p.scale(g) < least*0.999, s.kind == "RSQRT" && p.scale(g) > least*rsqrtReach:
		return "its integer kernel cannot bridge the scales around it"
	case s.operand(ops.State) != nil && s.overflowsRecurrent(largest), p.overflowsProduct(s, scales):
		return "its sums would overflow in the integer kernel"
	case s.chain != nil && slices.ContainsFunc(p.before(s), func(producer *step) bool { return producer.precision == ir.Float32 }):
		return "it goes on from a float value"
	case s.kind == "LOG_SOFTMAX" && !p.IntegerOnly && p.needed[s.outs[0]].Lo < LeastLogProbability:
		return "its integer kernel gives nothing under -16"
	case p.isTooFlat(s):
		return tooFlat
	case p.starved(s) != "":
		return "rounding would give the " + p.starved(s) + " after it a zero"
	}
	return ""
}

// overflowsProduct reports whether an int8 product of matrices with the given scales comes near 2^31 steps.
func (p *planner) overflowsProduct(s *step, scales []float64) bool {
	return s.kind == "BATCH_MATMUL" && s.precision == ir.Int8 && len(scales) == 2 && len(s.outs) == 1 &&
		p.observed(s.outs[0]).peak() > 0x1p30*scales[0]*scales[1]
}

// isTooFlat reports whether a row could take a softmax near the limit of its sum. That is 1 over the top probability,
// which the statistics give only for the most peaked row of each sample. So a long row is trusted only if it is alone.
func (p *planner) isTooFlat(s *step) bool {
	limit := ops.Named(s.kind).MostExponentials.At(s.precision.Bits())
	if limit == 0 || len(s.outs) == 0 || len(s.ins) == 0 {
		return false
	}
	y := s.outs[0]
	length, stats := graph.Channels(y), p.stats.Of(y)
	perSample := float64(stats.Count) / float64(max(p.stats.Samples(), 1))
	switch {
	case length > 0 && float64(length) < limit:
		return false
	case length == 0 && perSample < limit: // Rows of varying length, and short on the whole.
	case s.kind == "LOG_SOFTMAX" || y.Shape.Elements() > length || perSample > float64(length):
		return true
	}
	top := float64(stats.LeastPeak())
	if s.kind == "LOG_SOFTMAX" {
		top = math.Exp(float64(stats.Max))
	}
	// Rounding may bring each logit a step nearer to the greatest.
	step := p.scale(p.groupAt[s.ins[0].Use]) * float64(s.ops[0].Float("beta"))
	return top*math.Exp(-step) < 2/limit
}
