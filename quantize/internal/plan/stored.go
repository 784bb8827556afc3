package plan

import (
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// worthStoring is the least number of elements for which a narrow constant and its scales save anything.
const worthStoring = 256

// storeConstants narrows the constants of a float op, under the schemes that need no samples.
func (p *planner) storeConstants(s *step) {
	if !s.isOp() || s.choice.Activations != ir.Float32 || s.choice.Weights == ir.Float32 {
		return
	}
	op, row := s.ops[0], ops.Named(s.kind)
	if matrices := s.hybridRecurrentWeights(); matrices != nil {
		for _, i := range matrices {
			p.Read[Use{Op: op, Index: i}] = storedAs(op.Inputs[i], ir.Int8, op.Inputs[i].Shape.Elements(), 1, 0)
		}
		return
	}
	for i, v := range op.Inputs {
		if !graph.IsFloat(v) || !v.Const() || row.Role(i) == ops.Param || !extremes(v).finite() {
			continue
		}
		use := Use{Op: op, Index: i}
		isTable := row.Has(ops.Picks) || s.kind == "BATCH_MATMUL"
		switch {
		case s.choice.Weights == ir.Float16:
			if s.takesHalves(v) {
				p.Read[use] = Format{DType: ir.Float16, Expanded: true, Reason: "half floats"}
			}
		case (row.Role(i) == ops.Weights || isTable) && len(v.Shape) > 1 && v.Shape.Elements() >= worthStoring:
			p.Read[use] = s.storedWeights(i)
		}
	}
}

// hybridRecurrentWeights lists the operands that the hybrid kernel of a fused recurrent op takes as int8, which must be
// all or none. LiteRT's bidirectional kernels are wrong for some layouts.
func (s *step) hybridRecurrentWeights() (operands []int) {
	op, elements := s.ops[0], 0
	wanted := s.choice.Dynamic && s.choice.Weights == ir.Int8 && s.choice.BlockSize == 0
	if !wanted || s.operand(ops.State) == nil || strings.HasPrefix(s.kind, "BIDIRECTIONAL") || op.Bool("diagonal_recurrent_tensors") {
		return nil
	}
	for i, v := range op.Inputs[:min(len(op.Inputs), ops.LSTMNorms)] {
		if v == nil || ops.Named(s.kind).Role(i) != ops.Weights {
			continue
		}
		if !graph.IsFloatConstant(v) || !extremes(v).finite() {
			return nil
		}
		operands, elements = append(operands, i), elements+v.Shape.Elements()
	}
	if elements < worthStoring {
		return nil
	}
	return operands
}

// storedWeights picks the format of the integer weights at operand i of a float op.
func (s *step) storedWeights(i int) Format {
	w, block, axis := s.ops[0].Inputs[i], s.choice.BlockSize, ops.Named(s.kind).WeightAxis
	run, count := w.Shape.Elements(), 1
	if !s.choice.PerTensor && w.Shape[axis] > 1 {
		run, count = w.Shape[axis+1:].Elements(), w.Shape[axis]
	}
	blockwise := block > 0 && axis == 0 && run%block == 0 && run > block
	// Blocks are always expanded: TensorFlow 2.19 loads a blockwise dense layer, and then corrupts its memory.
	direct := !blockwise && s.multipliesBy(i)
	switch {
	case blockwise:
		run, count = block, w.Shape.Elements()/block
	case direct && s.kind == "BATCH_MATMUL":
		run, count = w.Shape.Elements(), 1
	}
	format := storedAs(w, s.choice.Weights, run, count, axis)
	format.Expanded, format.Narrow = !direct, direct && format.DType == ir.Int4
	if blockwise {
		format.Quant.BlockSize = block
	}
	return format
}

func storedAs(w *ir.Value, dtype ir.DType, run, count, axis int) Format {
	scales := weightScales(w, dtype, run, count)
	for c := range scales {
		scales[c] = max(scales[c], leastScale)
	}
	return symmetric(dtype, scales, axis, "weights")
}

// multipliesBy reports whether LiteRT has a kernel for the step's float input and the integer weights at operand i.
func (s *step) multipliesBy(i int) bool {
	w, plain := s.ops[0].Inputs[i], s.choice.Weights == ir.Int8
	if !s.choice.Dynamic {
		return false
	}
	switch s.kind {
	case "FULLY_CONNECTED":
		return plain || w.Shape[1]%2 == 0
	case "CONV_2D":
		input := s.operand(ops.Data).Shape
		return plain && len(input) == 4 && input[3] == w.Shape[3]
	case "DEPTHWISE_CONV_2D":
		return plain && !s.choice.PerTensor && w.Shape[3] > 1
	case "BATCH_MATMUL":
		return plain && i == 1 && !s.ops[0].Inputs[0].Const()
	}
	return plain && s.kind == "EMBEDDING_LOOKUP"
}

// takesHalves reports whether a constant operand is to be stored as half floats. A layer's weights and bias go
// together: given one of each type, the XNNPACK of TensorFlow 2.19 fails or misreads the bias.
func (s *step) takesHalves(v *ir.Value) bool {
	if w, bias := s.weights(), s.operand(ops.Bias); s.operand(ops.State) == nil && bias != nil && (v == w || v == bias) {
		if v = w; !graph.IsFloatConstant(w) || !bias.Const() || !suitsHalves(bias, 0x1p-16) {
			return false
		}
	}
	return v.Shape.Elements() >= 16 && suitsHalves(v, 0x1p-10)
}

// suitsHalves reports whether the largest element of a constant is zero, or from least up and within half floats.
func suitsHalves(v *ir.Value, least float64) bool {
	peak := extremes(v).peak()
	return peak == 0 || peak >= least && peak <= 65504
}
