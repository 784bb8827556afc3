package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// The operands of SVDF.
const featureWeights, timeWeights, svdfBias, svdfState = 1, 2, 3, 4

// noBias is the position of an operand that is always absent.
const noBias = ops.LSTMOperands

// leastRecurrentScale keeps the multipliers inside the recurrent kernels within 32 bits.
const leastRecurrentScale = 0x1p-20

func (p *planner) recurrentObstacle(s *step) string {
	op := s.ops[0]
	switch {
	case s.kind == "SVDF":
		if op.Text("fused_activation_function") != "RELU" {
			return "the integer SVDF has no activation but RELU"
		}
	case s.kind != ops.SequenceLSTM || len(op.Intermediates) != ops.Gates+1:
		return "it could not be rewritten as ops with integer kernels"
	case op.Text("fused_activation_function") != "TANH":
		return "the integer LSTM has no activation but tanh"
	case op.Input(ops.LSTMPeepholes+1) != nil && op.Inputs[ops.LSTMOutputState].Shape.Elements() != op.Inputs[ops.LSTMCellState].Shape.Elements():
		return "LiteRT's integer LSTM computes peepholes wrongly when a projection changes the width"
	case op.Bool("diagonal_recurrent_tensors"):
		return "the integer LSTM has no diagonal weights"
	}
	for i, v := range op.Inputs {
		switch role := ops.Named(s.kind).Role(i); {
		case v == nil || role == ops.Data:
		case role == ops.State && len(p.Uses[v]) > 1:
			return "another op shares its state"
		case role != ops.State && (!v.Const() || !graph.IsFloat(v) || !extremes(v).finite()):
			return "its weights are not finite float32 constants"
		}
	}
	return ""
}

// overflowsRecurrent reports whether, with activations of the given scale, a sum could reach 2^31 steps of its result.
// The kernels would wrap it around.
func (s *step) overflowsRecurrent(scale float64) bool {
	op, row := s.ops[0], ops.Named(s.kind)
	for i, v := range op.Inputs {
		var reach float64
		switch {
		case v == nil:
		case row.Role(i) == ops.Bias:
			reach = heaviestRow(v)
		case row.Role(i) == ops.Weights:
			reach = heaviestRow(v) * max(255*scale, 1)
		}
		if reach > 0x1p17 {
			return true
		}
	}
	return false
}

// leastRecurrentOutput bounds the output's scale by the last weights that make it: a projection, or time weights.
func (s *step) leastRecurrentOutput() float64 {
	last := s.ops[0].Input(ops.LSTMProjection)
	if s.kind == "SVDF" {
		last = s.ops[0].Inputs[timeWeights]
	}
	if last == nil {
		return leastRecurrentScale
	}
	return leastRecurrentScale * max(heaviestRow(last), 1)
}

// heaviestRow is the greatest sum of magnitudes in a row of a matrix, or the greatest magnitude in a vector.
func heaviestRow(v *ir.Value) (most float64) {
	width := 1
	if len(v.Shape) > 1 {
		width = max(v.Shape[1], 1)
	}
	for row := range slices.Chunk(v.Floats(), width) {
		sum := 0.0
		for _, w := range row {
			sum += math.Abs(float64(w))
		}
		most = max(most, sum)
	}
	return most
}

// planLSTM gives the fully integer form: int8 activations and weights, and an int16 cell.
func (p *planner) planLSTM(s *step) {
	op := s.ops[0]
	x, output := p.Consumed[Use{Op: op}].Quant.Scales[0], p.Produced[s.outs[0]]
	hidden := output
	if op.Input(ops.LSTMProjection) != nil {
		// LiteRT takes this zero point with the wrong sign, so it must be 0.
		hidden = p.centred(op.Intermediates[ops.HiddenValue], ir.Int8)
		p.planGate(op, ops.LSTMProjection, ops.LSTMProjectionBias, hidden.Quant.Scales[0], ir.Int8)
	}
	for gate := range ops.Gates {
		sum := symmetric(ir.Int16, []float32{0x1p-12}, 0, "fixed by the LSTM")
		if op.Input(ops.LSTMNorms+gate) == nil || op.Input(ops.LSTMNorms+ops.ForgetGate) == nil { // Kernels go by the forget gate.
			p.planGate(op, ops.LSTMInputWeights+gate, ops.LSTMBiases+gate, x, ir.Int8)
		} else {
			// Layer normalization adds the bias, to values with ten fractional bits.
			sum = p.centred(op.Intermediates[gate], ir.Int16)
			p.planGate(op, ops.LSTMInputWeights+gate, noBias, x, ir.Int8)
			p.planGate(op, ops.LSTMNorms+gate, ops.LSTMBiases+gate, 0x1p-10, ir.Int16)
		}
		p.Produced[op.Intermediates[gate]] = sum
		p.planGate(op, ops.LSTMRecurrentWeights+gate, noBias, 1, ir.Int8)
	}
	for i := ops.LSTMPeepholes; i < ops.LSTMBiases; i++ {
		p.planGate(op, i, noBias, 1, ir.Int16)
	}
	// The kernel gives garbage for a cell scale that is not one of these powers of two.
	cell := p.observed(op.Inputs[ops.LSTMCellState])
	exponent := min(max(math.Ceil(math.Log2(cell.peak())), 0), 6) - 15
	p.Produced[op.Inputs[ops.LSTMCellState]] = symmetric(ir.Int16, []float32{float32(math.Exp2(exponent))}, 0, "a power of two")
	p.Produced[op.Inputs[ops.LSTMOutputState]], p.Produced[op.Intermediates[ops.HiddenValue]] = output, hidden
}

func (p *planner) centred(v *ir.Value, precision ir.DType) Format {
	span := p.observed(v).within(Span{-1e30, 1e30})
	return (&group{precision: precision, span: span, symmetric: true, leastScale: leastRecurrentScale, reason: "calibrated"}).format(0x1p-12)
}

// planSVDF gives the form with int16 state. The time weights get ten bits, so that their sums fit 32.
func (p *planner) planSVDF(s *step) {
	op := s.ops[0]
	p.Produced[op.Inputs[svdfState]] = p.centred(op.Inputs[svdfState], ir.Int16)
	memory, span := p.Produced[op.Inputs[svdfState]].Quant.Scales[0], extremes(op.Inputs[timeWeights])
	p.planGate(op, featureWeights, noBias, 1, ir.Int8)
	scales := widenForBias([]float32{float32(span.peak() / 511)}, op.Input(svdfBias), ir.Int8, float64(memory), 0)
	p.Consumed[Use{Op: op, Index: timeWeights}] = symmetric(ir.Int16, scales, 0, "weights")
	if op.Input(svdfBias) != nil {
		p.Consumed[Use{Op: op, Index: svdfBias}] = biasFormat(ir.Int32, memory, scales)
	}
}

// planGate plans the weights and the bias at two operands, either of which may be absent, for an input of scale x.
func (p *planner) planGate(op *ir.Op, weights, bias int, x float32, dtype ir.DType) {
	w := op.Input(weights)
	if w == nil {
		return
	}
	scales := widenForBias(weightScales(w, dtype, w.Shape.Elements(), 1, false), op.Input(bias), ir.Int8, float64(x), 0)
	p.Consumed[Use{Op: op, Index: weights}] = symmetric(dtype, scales, 0, "weights")
	if op.Input(bias) != nil {
		p.Consumed[Use{Op: op, Index: bias}] = biasFormat(ir.Int32, x, scales)
	}
}
