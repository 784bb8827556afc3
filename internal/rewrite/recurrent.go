package rewrite

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// lowerRecurrent spells the fused recurrent ops that lack an integer kernel with the sequence LSTM, which has one.
// State stays in state tensors, so an app carries and resets it as before.
func lowerRecurrent(e *graph.Editor, op *ir.Op) {
	if !graph.IsFloat(op.Input(0)) {
		return
	}
	switch op.Kind {
	case "LSTM":
		if op.Text("kernel_type") == "FULL" && len(op.Inputs) > ops.LSTMCellState && len(op.Outputs) == 1 {
			lowerStep(e, op, lstmCell(op, op.Inputs[1:]))
		}
	case "RNN":
		lowerStep(e, op, rnnCell(op, op.Inputs[1:]))
	case "UNIDIRECTIONAL_SEQUENCE_RNN":
		if c := rnnCell(op, op.Inputs[1:]); c != nil {
			c.run(e, op.Inputs[0], op.Outputs[0], op.Bool("time_major"))
			e.Drop(op)
		}
	case "BIDIRECTIONAL_SEQUENCE_LSTM":
		if in := op.Inputs; len(in) >= 39 {
			lowerBidirectional(e, op, in[39:],
				lstmCell(op, slices.Concat(in[1:18], in[35:37])), lstmCell(op, slices.Concat(in[18:35], in[37:39])))
		}
	case "BIDIRECTIONAL_SEQUENCE_RNN":
		if in := op.Inputs; len(in) >= 9 {
			lowerBidirectional(e, op, in[9:], rnnCell(op, in[1:5]), rnnCell(op, in[5:9]))
		}
	}
}

// cell is a sequence LSTM that lacks only its input and its output.
type cell struct {
	operands [ops.LSTMOperands]*ir.Value
	options  ir.Options
}

// lstmCell returns the cell with the given operands, from the weights on, or nil if they are malformed.
func lstmCell(op *ir.Op, operands []*ir.Value) *cell {
	c := &cell{options: graph.Activated(nil, graph.Activation(op))}
	copy(c.operands[1:], operands)
	for _, clip := range []string{"cell_clip", "proj_clip"} {
		if op.Float(clip) != 0 {
			c.options[clip] = op.Float(clip)
		}
	}
	for i, operand := range ops.Named(ops.SequenceLSTM).Operands[1:] {
		if !operand.Optional && c.operands[1+i] == nil {
			return nil
		}
	}
	if len(c.operands[ops.LSTMRecurrentWeights+ops.OutputGate].Shape) != 2 {
		return nil
	}
	return c
}

// rnnCell returns an LSTM cell that computes h = tanh(Wx + Rh + b), or nil for another activation.
// Large biases hold its cell state at 1, its output gate is σ(2(Wx + Rh + b)), and its projection
// finishes tanh(p) = 2σ(2p) − 1.
func rnnCell(op *ir.Op, operands []*ir.Value) *cell {
	if len(operands) != 4 || graph.Activation(op) != "TANH" {
		return nil
	}
	weights, recurrent, bias, state := operands[0], operands[1], operands[2], operands[3]
	if !graph.IsFloatConstant(weights) || !graph.IsFloatConstant(recurrent) || !graph.IsFloatConstant(bias) || state == nil {
		return nil
	}
	units := bias.Shape.Elements()
	if !slices.Equal(recurrent.Shape, ir.Shape{units, units}) {
		return nil
	}
	affine := func(v *ir.Value, part string, factor, offset float32) *ir.Value {
		elements := slices.Clone(v.Floats())
		for i := range elements {
			elements[i] = elements[i]*factor + offset
		}
		return graph.Constant(v, part, v.Shape, elements...)
	}
	const saturated = 20
	c := &cell{options: graph.Activated(nil, "TANH")}
	for _, gate := range []struct {
		index          int
		name           string
		factor, offset float32
	}{{ops.ForgetGate, "forget", 0, -saturated}, {ops.CellGate, "cell", 0, saturated}, {ops.OutputGate, "output", 2, 0}} {
		c.operands[ops.LSTMInputWeights+gate.index] = affine(weights, gate.name, gate.factor, 0)
		c.operands[ops.LSTMRecurrentWeights+gate.index] = affine(recurrent, gate.name, gate.factor, 0)
		c.operands[ops.LSTMBiases+gate.index] = affine(bias, gate.name, gate.factor, gate.offset)
	}
	diagonal := make([]float32, units*units)
	for i := range units {
		diagonal[i*units+i] = float32(2 / math.Tanh(1))
	}
	c.operands[ops.LSTMProjection] = graph.Constant(recurrent, "projection", recurrent.Shape, diagonal...)
	c.operands[ops.LSTMProjection+1] = affine(bias, "projection", 0, -1)
	c.operands[ops.LSTMOutputState], c.operands[ops.LSTMCellState] = state, graph.Like(state, state, "cell")
	c.operands[ops.LSTMCellState].State = true
	return c
}

// run inserts the op that makes y from the sequence x, and returns y.
func (c *cell) run(e *graph.Editor, x, y *ir.Value, timeMajor bool) *ir.Value {
	c.operands[0] = x
	if timeMajor {
		c.options["time_major"] = true
	}
	return e.Add(y, ops.SequenceLSTM, c.options, c.operands[:]...)
}

// output returns a new value for what the cell makes from the sequence x.
func (c *cell) output(x, owner *ir.Value, part string) *ir.Value {
	units := c.operands[ops.LSTMRecurrentWeights+ops.OutputGate].Shape[1]
	return graph.Reshaped(graph.Like(x, owner, part), func(s ir.Shape) ir.Shape { return append(s[:2], units) })
}

// lowerStep runs one step as a sequence of length one.
func lowerStep(e *graph.Editor, op *ir.Op, c *cell) {
	x, y := op.Inputs[0], op.Outputs[0]
	if c == nil || len(x.Shape) != 2 {
		return
	}
	sequence := graph.Reshaped(graph.Like(x, y, "input"), func(s ir.Shape) ir.Shape { return slices.Insert(s, 1, 1) })
	e.Add(sequence, "RESHAPE", nil, x, graph.Indices(sequence, "shape", -1, 1, x.Shape[1]))
	steps := c.run(e, sequence, c.output(sequence, y, "steps"), false)
	e.Become(op, "RESHAPE", nil, steps, graph.Indices(y, "shape", -1, steps.Shape[2]))
}

// lowerBidirectional runs the backward cell on the reversed sequence. Of the auxiliary operands it handles a lone
// input, which the backward cell reads in place of the main one; an op with auxiliary weights stays.
func lowerBidirectional(e *graph.Editor, op *ir.Op, auxiliary []*ir.Value, forward, backward *cell) {
	x, backInput, y := op.Inputs[0], op.Inputs[0], op.Outputs[0]
	if len(auxiliary) > 0 && auxiliary[0] != nil {
		backInput = auxiliary[0]
	}
	merged, timeMajor := op.Bool("merge_outputs"), op.Bool("time_major")
	if forward == nil || backward == nil || len(x.Shape) != 3 || len(backInput.Shape) != 3 || merged != (len(op.Outputs) == 1) ||
		len(auxiliary) > 1 && slices.ContainsFunc(auxiliary[1:], func(v *ir.Value) bool { return v != nil }) {
		return
	}
	halves := op.Outputs
	if merged {
		halves = []*ir.Value{forward.output(x, y, "forward"), backward.output(x, y, "backward")}
	}
	time := graph.Indices(y, "time_axis", 1)
	if timeMajor {
		time = graph.Indices(y, "time_axis", 0)
	}
	forward.run(e, x, halves[0], timeMajor)
	reversed := e.Add(graph.Like(backInput, y, "reversed_input"), "REVERSE_V2", nil, backInput, time)
	e.Add(halves[1], "REVERSE_V2", nil, backward.run(e, reversed, backward.output(x, y, "reversed"), timeMajor), time)
	if merged {
		e.Add(y, "CONCATENATION", ir.Options{"axis": 2}, halves...)
	}
	e.Drop(op)
}

// addIntermediates gives a float sequence LSTM the five values by which calibration sees inside it.
func addIntermediates(_ *graph.Editor, op *ir.Op) {
	if op.Kind != ops.SequenceLSTM || !graph.IsFloat(op.Inputs[0]) {
		return
	}
	parts := []string{"input_gate", "forget_gate", "cell_gate", "output_gate", "hidden"}
	given := op.Intermediates
	op.Intermediates = nil
	for i, part := range parts {
		v := &ir.Value{Name: op.Outputs[0].Name + "/" + part}
		if len(given) == len(parts) {
			v.Name, v.ID = given[i].Name, given[i].ID
		}
		v.Shape = ir.Shape{0}
		op.Intermediates = append(op.Intermediates, v)
	}
}
