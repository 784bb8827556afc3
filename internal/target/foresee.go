package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Takes reports whether the target itself would run a float op once that has the given activations and weights.
func (t *Target) Takes(op *ir.Op, activations, weights ir.DType) bool {
	broken, _ := t.foresee(op, activations, weights)
	return broken == nil && t.Has(op.Kind, activations)
}

// Offloads reports whether the target would leave such an op to its host.
func (t *Target) Offloads(op *ir.Op, activations, weights ir.DType) bool {
	broken, refused := t.foresee(op, activations, weights)
	return broken != nil && !refused
}

// foresee judges a stand-in for the quantized op. It has the types and the number of scales, and no real numbers.
func (t *Target) foresee(op *ir.Op, activations, weights ir.DType) (broken *rule, refused bool) {
	row, standIn := ops.Named(op.Kind), *op
	typed := func(v *ir.Value, dtype ir.DType) *ir.Value {
		if !graph.IsFloat(v) || activations == ir.Float32 {
			return v
		}
		copied := *v
		copied.DType, copied.Quant = dtype, ir.PerTensor(1, 0)
		if v.Const() {
			copied.Data = []byte{}
		}
		return &copied
	}
	standIn.Inputs, standIn.Outputs = slices.Clone(op.Inputs), slices.Clone(op.Outputs)
	for i, v := range op.Inputs {
		switch row.Role(i) {
		case ops.Weights:
			standIn.Inputs[i] = typed(v, weights)
			if w := standIn.Inputs[i]; w != v && v.Const() && row.Has(ops.PerChannel) && (op.Kind != "FULLY_CONNECTED" || !t.PerTensorDense) {
				w.Quant = &ir.Quant{Scales: []float32{1, 1}, ZeroPoints: []int64{0, 0}}
			}
		case ops.Bias:
			standIn.Inputs[i] = typed(v, map[ir.DType]ir.DType{ir.Int8: ir.Int32, ir.Int16: ir.Int64}[activations])
		default:
			standIn.Inputs[i] = typed(v, activations)
		}
	}
	for i, v := range op.Outputs {
		standIn.Outputs[i] = typed(v, activations)
	}
	return t.judge(&standIn)
}
