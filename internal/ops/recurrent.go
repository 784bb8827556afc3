package ops

import "strings"

// SequenceLSTM is the fused recurrent op that the others are spelled with, since it has an integer form.
const SequenceLSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"

// An LSTM's gates, in the order of their operands and intermediates. A last intermediate holds the hidden value.
const (
	InputGate = iota
	ForgetGate
	CellGate
	OutputGate
	Gates
	HiddenValue = Gates
)

// The first operand of each group in a one-way LSTM. Each gate has its own, but the cell gate has no peephole.
const (
	LSTMInputWeights     = 1
	LSTMRecurrentWeights = 5
	LSTMPeepholes        = 9
	LSTMBiases           = 12
	LSTMProjection       = 16
	LSTMProjectionBias   = 17
	LSTMOutputState      = 18
	LSTMCellState        = 19
	LSTMNorms            = 20
	LSTMOperands         = 24
)

// Operands of the fused recurrent ops.
const (
	lstmInput = "w:input_to_input? w:input_to_forget w:input_to_cell w:input_to_output "
	lstmCell  = lstmInput + "w:recurrent_to_input? w:recurrent_to_forget w:recurrent_to_cell w:recurrent_to_output " +
		"w:cell_to_input? w:cell_to_forget? w:cell_to_output? b:input_bias? b:forget_bias b:cell_bias b:output_bias " +
		"w:projection? b:projection_bias? "
	lstmState = "s:output_state s:cell_state "
	lstm      = "x " + lstmCell + lstmState + "w:input_norm? w:forget_norm? w:cell_norm? w:output_norm?"
	rnnCell   = "w:weights w:recurrent_weights b:bias s:state "
)

var (
	twoWayLSTM = "x " + bothWays(lstmCell) + bothWays(lstmState) + "aux? " + bothWays(optional(strings.ReplaceAll(lstmInput, ":", ":aux_")))
	twoWayRNN  = "x " + bothWays(rnnCell) + "aux? " + bothWays("w:aux_weights? ")
)

func bothWays(operands string) string {
	return strings.ReplaceAll(operands, ":", ":forward_") + strings.ReplaceAll(operands, ":", ":backward_")
}

func optional(operands string) string {
	return strings.NewReplacer("? ", "? ", " ", "? ").Replace(operands)
}
