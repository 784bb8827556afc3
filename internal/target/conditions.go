package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// The kinds of op that several rules name, and their usual fixes.
const (
	convolutions = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV"
	layers       = convolutions + " FULLY_CONNECTED"
	resizes      = "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR"

	inApp     = "compute this in the application"
	redesign  = "change this layer in the source model"
	fixShapes = "quantize the float model with this --target, which fixes shapes; or export it with fixed sizes"
	useInt8   = "quantize the float model with this --target and --scheme int8"
)

type condition = func(op *ir.Op) bool

// every is the condition that something holds of each operand and output.
func every(holds func(v *ir.Value) bool) condition {
	return func(op *ir.Op) bool {
		return !slices.ContainsFunc(slices.Concat(op.Inputs, op.Outputs), func(v *ir.Value) bool { return v != nil && !holds(v) })
	}
}

func rankAtMost(rank int) condition {
	return every(func(v *ir.Value) bool { return len(v.Shape) <= rank })
}

// constant is the condition that the operands with the given roles are constants.
func constant(roles ...ops.Role) condition {
	return func(op *ir.Op) bool {
		row := ops.Named(op.Kind)
		for i, v := range op.Inputs {
			if v != nil && !v.Const() && slices.Contains(roles, row.Role(i)) {
				return false
			}
		}
		return true
	}
}

// onlyBatchVaries allows an open first dimension, which an embedded runtime takes at its default size.
var onlyBatchVaries = every(func(v *ir.Value) bool { return len(v.Dynamic) == 0 || !slices.Contains(v.Dynamic[1:], -1) })

func integerWeightsIn(types ...ir.DType) condition {
	return func(op *ir.Op) bool { return slices.Contains(types, weights(op).DType) }
}

func noActivation(op *ir.Op) bool { return op.Text("fused_activation_function") == "NONE" }

func stride(op *ir.Op) int { return max(op.Int("stride_w"), op.Int("stride_h")) }

// plainLSTM says that an LSTM has all four gates, and no peephole, projection or layer norm.
func plainLSTM(op *ir.Op) bool {
	return op.Input(ops.LSTMInputWeights+ops.InputGate) != nil && !hasExtras(op)
}

func hasExtras(lstm *ir.Op) bool {
	const peepholes, norms = ops.LSTMPeepholes, ops.LSTMNorms
	extras := []int{peepholes, peepholes + 1, peepholes + 2, ops.LSTMProjection, ops.LSTMProjectionBias, norms, norms + 1, norms + 2, norms + 3}
	return slices.ContainsFunc(extras, func(i int) bool { return lstm.Input(i) != nil })
}

var onlyPlainLSTM = rule{ops.SequenceLSTM, plainLSTM, "an LSTM needs all four gates, and no peephole, projection or layer norm", redesign}

// nhwc returns the last four dimensions of a value, with ones for those that it lacks.
func nhwc(v *ir.Value) (n, h, w, c int) {
	sizes := slices.Concat([]int{1, 1, 1, 1}, v.Shape)[len(v.Shape):]
	return sizes[0], sizes[1], sizes[2], sizes[3]
}

// axes lists the axes that an op's second operand names, counted from 0. It leaves out any that do not exist.
func axes(op *ir.Op) []int {
	var found []int
	rank := len(op.Inputs[0].Shape)
	for _, axis := range graph.ConstantInts(op.Inputs[1]) {
		if -rank <= axis && axis < rank {
			found = append(found, (axis+rank)%rank)
		}
	}
	return found
}
