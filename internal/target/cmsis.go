package target

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

const useMicro = "quantize the float model with --target micro, which avoids that"

// cmsisRules holds what TFLite Micro's portable kernels run and those of CMSIS-NN do not, on some Cortex-M.
// Most of these kernels give wrong values and report no error.
var cmsisRules = []rule{
	{"FULLY_CONNECTED", func(op *ir.Op) bool { return data(op).DType != ir.Int16 || !perChannel(weights(op)) },
		"CMSIS-NN takes a scale per channel only with int8 activations", useMicro},
	{"FULLY_CONNECTED", denseRankFits, "CMSIS-NN needs 2 to 4 dimensions in the output, and can abort on over 2 if the weights have one scale", useMicro},
	{"FULLY_CONNECTED DEPTHWISE_CONV_2D", func(op *ir.Op) bool {
		return data(op).DType != ir.Int16 || bias(op) == nil || bias(op).DType == ir.Int64
	},
		"CMSIS-NN misreads a bias that is not int64 beside int16 activations", useMicro},
	{"CONV_2D", func(op *ir.Op) bool {
		return groups(op) <= 1 || data(op).DType != ir.Int16 && weights(op).DType != ir.Int4
	},
		"CMSIS-NN computes groups wrongly with int16 activations or 4-bit weights", useMicro},
	{"CONV_2D", forInt8(rowFits), "CMSIS-NN with Helium computes the end of a single row wrongly at this stride and padding", useMicro},
	{"DEPTHWISE_CONV_2D", func(op *ir.Op) bool { return weights(op).DType != ir.Int4 || graph.Channels(data(op))%2 == 0 },
		"CMSIS-NN misreads 4-bit weights for an odd number of channels", useMicro},
	{"CONV_2D DEPTHWISE_CONV_2D", sidesFit, "CMSIS-NN counts height and width in 16 bits, and up to 32,767 for a depthwise layer", redesign},
	{"TRANSPOSE_CONV", forInt8(ringFits), "CMSIS-NN misplaces rows at this stride and padding", useMicro},
	{"TRANSPOSE_CONV", func(op *ir.Op) bool { return data(op).DType != ir.Int16 || bias(op) != nil }, "CMSIS-NN needs a bias for int16", useMicro},
	{"TRANSPOSE_CONV", func(op *ir.Op) bool { return len(clampBounds(op)) == 0 }, "CMSIS-NN ignores the fused activation", useMicro},
	{"TRANSPOSE", forInt8(transposeFits),
		"CMSIS-NN gives wrong values for over 4 dimensions, for an order that changes nothing, and for very long rows", useMicro},
	{"PAD PADV2", forInt8(rankAtMost(4)), "CMSIS-NN pads only the last 4 dimensions", useMicro},
	{"BATCH_MATMUL MAXIMUM MINIMUM", rankAtMost(4), "CMSIS-NN takes at most 4 dimensions", useMicro},
	{"MAXIMUM MINIMUM", forInt8(spreadFits), "CMSIS-NN gives wrong values where an operand is spread over both of the last two axes", useMicro},
	{"SOFTMAX", func(op *ir.Op) bool { return data(op).DType != ir.Int16 || graph.Channels(data(op)) != 1 },
		"CMSIS-NN gives -1 for an int16 row of one element", redesign},
	{ops.SequenceLSTM, func(op *ir.Op) bool { return data(op).Quant == nil || !singleStep(op) },
		"CMSIS-NN forgets the state between calls, and this LSTM takes one step in each", useMicro},
}

// ForgetsState reports whether op would lose, as an integer op, state that it needs from the call before.
// It needs that in a stream, or if it takes a single step.
func (t *Target) ForgetsState(op *ir.Op, stream bool) bool {
	return t == micro && op.Kind == ops.SequenceLSTM && (stream || singleStep(op))
}

func singleStep(lstm *ir.Op) bool {
	_, major, minor, _ := nhwc(data(lstm))
	return lstm.Bool("time_major") && major == 1 || !lstm.Bool("time_major") && minor == 1
}

func forInt8(holds condition) condition {
	return func(op *ir.Op) bool { return activationType(op) != ir.Int8 || holds(op) }
}

func bias(op *ir.Op) *ir.Value { return graph.Operand(op, ops.Bias) }

func perChannel(w *ir.Value) bool { return w.Quant != nil && len(w.Quant.Scales) > 1 }

// bound is an end of a fused activation, and the op that would apply it.
type bound struct {
	kind string
	at   float32
}

// clampBounds lists the ends of a quantized op's fused activation that cut the range of its result's type.
func clampBounds(op *ir.Op) (bounds []bound) {
	y := op.Outputs[0]
	if y.Quant == nil || !slices.Contains(clamps, graph.Activation(op)) {
		return nil
	}
	least, most := y.DType.Limits()
	lo, hi := kernels.Clamp(op)
	steps := func(x float32) float64 { return float64(y.ZeroPoint()) + math.Round(float64(x/y.Scale())) }
	if steps(lo) > float64(least) {
		bounds = append(bounds, bound{"MAXIMUM", lo})
	}
	if steps(hi) < float64(most) {
		bounds = append(bounds, bound{"MINIMUM", hi})
	}
	return bounds
}

func groups(conv *ir.Op) int {
	return graph.Channels(data(conv)) / max(graph.Channels(weights(conv)), 1)
}

func denseRankFits(op *ir.Op) bool {
	w, rank := weights(op), len(op.Outputs[0].Shape)
	asConvolution := data(op).DType == ir.Int8 && w.DType == ir.Int8 && graph.Channels(w)%4 == 0
	return rank == 2 || rank > 2 && rank <= 4 && (!asConvolution || perChannel(w))
}

// rowFits concerns the kernel for images of one row, which copies the windows at each end beside their padding.
func rowFits(op *ir.Op) bool {
	_, h, w, depth := nhwc(data(op))
	_, filterH, filterW, _ := nhwc(weights(op))
	_, _, toW, _ := nhwc(op.Outputs[0])
	step := max(op.Int("stride_w"), 1)
	padding := (toW-1)*step + filterW - w
	switch {
	case h > 1 || filterH > 1 || filterW == 1 && op.Int("dilation_h_factor") == 1 || op.Int("dilation_w_factor") > 1 || step*depth%4 != 0 || groups(op) > 1:
		return true
	case weights(op).DType == ir.Int4:
		return padding == 0 || step == 1 && w >= filterW
	}
	return padding >= 0 && (step == 1 || padding <= 2 || padding%2 == 0 && (padding/2-1)%step == 0)
}

func sidesFit(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	return data(op).Quant == nil || max(h, w) < map[string]int{"CONV_2D": 1 << 16, "DEPTHWISE_CONV_2D": 1 << 15}[op.Kind]
}

// extent describes the height or the width of a transposed convolution. Of all that its windows cover, the output
// holds size positions from first.
type extent struct{ stride, covered, first, size int }

func extents(op *ir.Op) (height, width extent) {
	_, h, w, _ := nhwc(data(op))
	_, filterH, filterW, _ := nhwc(weights(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	along := func(from, to, filter, stride int) extent {
		e := extent{stride: stride, covered: (from-1)*stride + max(filter, stride), size: to}
		if op.Text("padding") == "SAME" {
			e.first = max((to-1)/stride*stride+filter-to, 0) / 2
		}
		return e
	}
	return along(h, toH, filterH, max(op.Int("stride_h"), 1)), along(w, toW, filterW, max(op.Int("stride_w"), 1))
}

// reversed says that a transposed convolution runs as a plain one. The others gather their rows in a ring.
func reversed(op *ir.Op) bool { return stride(op) <= 2 && graph.Channels(data(op)) > 16 }

func ringFits(op *ir.Op) bool {
	_, rows, _, _ := nhwc(data(op))
	_, _, filterW, _ := nhwc(weights(op))
	h, w := extents(op)
	return reversed(op) || h.first%h.stride == 0 && rows*h.stride <= h.first+h.size && h.first+h.size <= h.covered &&
		w.first+w.size <= w.covered && w.stride <= max(filterW, h.stride)
}

// transposeFits knows that an order which keeps all but the last two axes is taken for a swap of those, with 16-bit offsets.
func transposeFits(op *ir.Op) bool {
	order, rank := graph.ConstantInts(op.Inputs[1]), len(data(op).Shape)
	if rank == 2 || rank == 4 && len(order) == 4 && order[0] == 0 && order[1] == 1 {
		_, _, rows, columns := nhwc(data(op))
		return !slices.IsSorted(order) && rows < 1<<16 && 7*columns < 1<<16
	}
	return rank <= 4
}

func spreadFits(op *ir.Op) bool {
	_, _, toW, _ := nhwc(op.Outputs[0])
	return toW == 1 || !slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { _, h, w, c := nhwc(v); return h > 1 && w*c == 1 })
}
