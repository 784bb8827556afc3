package ir

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
)

// checkRatio checks the ratios of scales at which a runtime aborts, overflows, or fails to prepare the model.
func checkRatio(op *Op, row *ops.Op) error {
	x := operand(op, row, ops.Data)
	if !quantized(x) || len(op.Outputs) == 0 {
		return nil
	}
	a, output := float64(x.Scale()), float64(op.Outputs[0].Scale())
	b := a
	if quantized(op.Input(1)) {
		b = float64(op.Inputs[1].Scale())
	}
	for _, limit := range row.Ratios {
		if ratio, most := limit.Of(a, b)/output, limit.Most.At(x.DType.Bits()); limit.Fatal && ratio >= most {
			return fmt.Errorf("%s is %.4g times the output's, so LiteRT aborts or computes noise; want under %.0f", limit.Name, ratio, most)
		}
	}
	switch w, larger := operand(op, row, ops.Weights), max(a, b); {
	case op.Kind == "SOFTMAX" && x.DType != Int16 && float64(op.Float("beta"))*larger <= ops.LeastLogitStep:
		return fmt.Errorf("beta times its input's scale is %.4g, which aborts LiteRT; want over 2^-26", float64(op.Float("beta"))*larger)
	case row.Has(ops.Compares) && larger >= 1:
		return fmt.Errorf("an input's scale is %.4g, so LiteRT aborts or compares wrongly; want under 1", larger)
	case row.Has(ops.PerChannel) && quantized(w) && x.DType != Int16:
		if ratio := x.Scale() * slices.Max(w.Quant.Scales) / float32(output); ratio >= ops.MostMultiplier8 {
			return fmt.Errorf("its input's scale times its weights' is %.4g times its output's, which XNNPACK refuses; want under 256", ratio)
		}
	}
	return nil
}

func isLSTM(op *Op) bool {
	return (op.Kind == ops.SequenceLSTM || op.Kind == "LSTM") && quantized(op.Inputs[0]) &&
		op.Input(ops.LSTMOutputState) != nil && op.Input(ops.LSTMCellState) != nil
}

func checkLSTMState(op *Op, _ *ops.Op) error {
	if !isLSTM(op) {
		return nil
	}
	cell := op.Inputs[ops.LSTMCellState].Scale()
	if fraction, _ := math.Frexp(float64(cell)); fraction != 0.5 || cell < 0x1p-15 || cell > 0x1p-9 {
		return fmt.Errorf("its cell state has the scale %v; the kernel is only right for a power of two from 2^-15 to 2^-9", cell)
	}
	if len(op.Intermediates) <= ops.HiddenValue {
		return fmt.Errorf("it has %d intermediates; want 5", len(op.Intermediates))
	}
	if err := tied(op.Inputs[ops.LSTMOutputState], op.Outputs[0]); err != nil || op.Input(ops.LSTMProjection) != nil {
		return err
	}
	return tied(op.Intermediates[ops.HiddenValue], op.Outputs[0])
}

func checkLSTMBiases(op *Op, _ *ops.Op) error {
	if !isLSTM(op) || op.Input(ops.LSTMNorms+ops.ForgetGate) != nil { // With layer norm, a bias is added later.
		return nil
	}
	for gate := range ops.Gates {
		if err := biasFits(op.Inputs[ops.LSTMBiases+gate], op.Inputs[0], op.Inputs[ops.LSTMInputWeights+gate]); err != nil {
			return err
		}
	}
	return nil
}
