// Package recurrent has the kernels of the fused recurrent ops.
//
// Each op is one or two [pass]es of a cell over a sequence. The items of a batch do not affect one another, so a
// cell works on one at a time. Float cells also serve for hybrid ops, since only their products differ.
package recurrent

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"LSTM":                         lstm,
	"UNIDIRECTIONAL_SEQUENCE_LSTM": lstm,
	"BIDIRECTIONAL_SEQUENCE_LSTM":  bidirectionalLSTM,
	"RNN":                          rnn,
	"UNIDIRECTIONAL_SEQUENCE_RNN":  rnn,
	"BIDIRECTIONAL_SEQUENCE_RNN":   bidirectionalRNN,
	"SVDF":                         svdf,
}
