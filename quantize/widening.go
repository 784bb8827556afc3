package quantize

import (
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

func widening(before, after *built) *Widening {
	was := map[int]width{}
	for _, op := range before.working() {
		was[before.outputs[op].id] = before.width(op)
	}
	w, all, growths := &Widening{}, 0.0, after.growths()
	for _, op := range after.working() {
		all += growths.multiplyAdds(op)
		then, now, widened := was[after.outputs[op].id], after.width(op), after.describe(op)
		if len(op.Outputs) == 0 || now.activations.Bits()+now.operand.Bits() <= then.activations.Bits()+then.operand.Bits() {
			continue
		}
		if widened.Reason = widenedReason; now.activations == then.activations {
			widened.Precision, widened.Reason = now.operand, widenedWeights
		}
		w.Ops = append(w.Ops, widened)
		w.MultiplyAdds += growths.multiplyAdds(op)
	}
	w.MultiplyAdds /= max(all, 1)
	return w
}

// width is the type of an op's activations, and that of its narrowest operand.
type width struct{ activations, operand ir.DType }

func (b *built) width(op *ir.Op) width {
	w := width{b.plan.Ops[op].Precision, ir.Float32}
	for i := range op.Inputs {
		if format, ok := b.plan.Consumed[plan.Use{Op: op, Index: i}]; ok && format.DType.Bits() < w.operand.Bits() {
			w.operand = format.DType
		}
	}
	return w
}
