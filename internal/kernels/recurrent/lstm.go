package recurrent

import (
	"errors"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// lstmOperands holds the positions of a cell's operands. Those that each gate has are given for the input gate.
type lstmOperands struct {
	input, recurrent, bias, aux, norm int
	// The cell gate has no peephole.
	peephole [4]int
	// The projection's bias follows its weights.
	projection, h, c int
}

func lstmAt(weights, state, aux, norm int) lstmOperands {
	return lstmOperands{
		input: weights, recurrent: weights + 4, peephole: [4]int{weights + 8, weights + 9, absent, weights + 10},
		bias: weights + 11, projection: weights + 15, h: state, c: state + 1, aux: aux, norm: norm,
	}
}

func lstm(n *kernels.Node) (kernels.Eval, error) {
	if n.Text("kernel_type") == "BASIC" {
		return nil, errors.New("it is the BASIC kind of LSTM, which only the retired TOCO converter wrote; convert the model again")
	}
	at := lstmAt(ops.LSTMInputWeights, ops.LSTMOutputState, absent, ops.LSTMNorms)
	if n.In[0].DType == ir.Int8 {
		return oneWay(n, at.integerCell)
	}
	return oneWay(n, at.floatCell)
}

func bidirectionalLSTM(n *kernels.Node) (kernels.Eval, error) {
	forward, backward := lstmAt(1, 35, 40, absent), lstmAt(18, 37, 44, absent)
	return twoWays(n, 39, forward.aux+ops.ForgetGate, [2]cell{forward.floatCell, backward.floatCell})
}

// measure sets the pass's width. It returns the number of cells, and the first gate that has weights:
// without an input gate, 1 - forget takes its place.
func (at lstmOperands) measure(p *pass) (cells, firstGate int) {
	cells = p.size(at.input+ops.OutputGate, 0)
	if p.width = cells; p.has(at.projection) {
		p.width = p.size(at.projection, 0)
	}
	if p.has(at.input + ops.InputGate) {
		return cells, ops.InputGate
	}
	return cells, ops.ForgetGate
}
