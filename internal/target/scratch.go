package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels/detect"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// kernelSet is the kernels that TFLite Micro is built with.
type kernelSet int

const (
	portable kernelSet = iota
	cmsisDSP           // as on a Cortex-M4, M7 or M33
	cmsisHelium
)

// scratch lists the sizes of the buffers that a kernel borrows while it runs.
func (k kernelSet) scratch(op *ir.Op) []int {
	if k != portable {
		if sizes, own := cmsisScratch(op, k == cmsisHelium); own {
			return sizes
		}
	}
	return portableScratch(op)
}

func scratchBytes(op *ir.Op) int {
	return lists.Sum(portableScratch(op), func(size int) int { return size })
}

func portableScratch(op *ir.Op) []int {
	switch op.Kind {
	case "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED": // The weights, unpacked.
		if w := weights(op); w.DType == ir.Int4 {
			return []int{w.Shape.Elements()}
		}
	case "TRANSPOSE_CONV": // Sums four times as wide as the output, and a narrow bias made as wide.
		if b := bias(op); b != nil && b.DType == ir.Int16 {
			return []int{4 * b.Bytes(), 4 * op.Outputs[0].Bytes()}
		} else if data(op).DType != ir.Float32 {
			return []int{4 * op.Outputs[0].Bytes()}
		}
	case "MEAN", "SUM", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN":
		indices := []int{4 * len(op.Inputs[0].Shape), 4 * op.Inputs[1].Shape.Elements()}
		if op.Inputs[0].Quant != nil && (op.Kind == "MEAN" || op.Kind == "SUM") {
			return append([]int{4 * op.Outputs[0].Shape.Elements()}, indices...)
		}
		return indices
	case "MIRROR_PAD":
		return slices.Repeat([]int{4 * len(op.Inputs[0].Shape)}, 2)
	case "ADD_N": // A pointer to each operand.
		return []int{4 * len(op.Inputs)}
	case ops.SequenceLSTM: // One for each gate.
		return slices.Repeat([]int{op.Inputs[ops.LSTMCellState].Bytes()}, 4)
	case "SVDF": // A sum for each filter, and for integers one for each output.
		_, _, batch, _ := nhwc(op.Inputs[0])
		_, _, filters, _ := nhwc(op.Inputs[1])
		if op.Inputs[0].Quant == nil {
			return []int{4 * batch * filters}
		}
		return []int{4 * batch * filters, 4 * op.Outputs[0].Shape.Elements()}
	case "CUSTOM": // For each box: a flag, its corners, and lists as long as the classes or the detections.
		if scores := op.Input(1); scores != nil && op.Custom == "TFLite_Detection_PostProcess" {
			_, _, boxes, classes := nhwc(scores)
			found := detect.MaxDetections(op.CustomOptions)
			perBox := []int{1, 16, 4 * classes, 4, 4, 4 * found, 4 * found, 4, 4 * found, 4 * max(classes, found), 4 * min(boxes, found)}
			return lists.Map(perBox, func(size int) int { return size * boxes })
		}
	}
	return nil
}

// cmsisScratch is what a kernel of CMSIS-NN borrows, if it has one of its own for the op.
func cmsisScratch(op *ir.Op, helium bool) (sizes []int, own bool) {
	x, w := data(op), weights(op)
	if x == nil || x.Quant == nil || len(op.Outputs) == 0 {
		return nil, false
	}
	_, _, _, depth := nhwc(x)
	_, _, _, channels := nhwc(op.Outputs[0])
	window, narrow := 0, x.DType == ir.Int8
	if w != nil {
		_, filterH, filterW, _ := nhwc(w)
		window = filterH * filterW
	}
	// A convolution gathers the inputs of two positions in 16 bits, or with Helium those of four as they are.
	patches := 4 * window * depth
	if helium {
		patches = 4 * aligned(window*depth*x.DType.Bits()/8)
	}
	switch {
	case op.Kind == "CONV_2D" && (!narrow || !pointwise(op)):
		return []int{patches}, true
	case op.Kind == "DEPTHWISE_CONV_2D" && narrow && helium && depth == 1 && channels > 1: // It runs as a plain convolution.
		return []int{patches + w.Shape.Elements()}, true
	case op.Kind == "DEPTHWISE_CONV_2D" && narrow && helium && plainDepthwise(op): // Four positions of 124 channels at a time.
		return []int{4 * 124 * window}, true
	case op.Kind == "DEPTHWISE_CONV_2D" && narrow && plainDepthwise(op) && !threeByThree(op):
		return []int{2 * depth * window}, true
	case op.Kind == "TRANSPOSE_CONV" && narrow && reversed(op):
		return []int{patches, w.Shape.Elements()}, true
	case op.Kind == "TRANSPOSE_CONV" && narrow: // A ring of rows of sums. An empty buffer still has its records.
		_, _, width, _ := nhwc(x)
		_, filterH, filterW, _ := nhwc(w)
		down := op.Int("stride_h")
		return []int{4 * ((width-1)*op.Int("stride_w") + max(filterW, down)) * max(filterH, down) * channels, 0}, true
	case op.Kind == "FULLY_CONNECTED" && denseAsConvolution(op) && !perChannel(w):
		return []int{8 * channels}, true
	case op.Kind == "AVERAGE_POOL_2D" && !helium:
		return []int{4 * depth}, true
	case op.Kind == "BATCH_MATMUL" && narrow && helium:
		return []int{4 * channels}, true
	case op.Kind == ops.SequenceLSTM:
		return portableScratch(op)[1:], true
	}
	return nil, op.Kind == "CONV_2D" || op.Kind == "DEPTHWISE_CONV_2D" || op.Kind == "FULLY_CONNECTED"
}

func dilated(op *ir.Op) bool {
	return max(op.Int("dilation_w_factor"), op.Int("dilation_h_factor")) > 1
}

func pointwise(conv *ir.Op) bool {
	_, h, w, _ := nhwc(weights(conv))
	return h*w == 1 && !dilated(conv) && groups(conv) <= 1
}

func plainDepthwise(op *ir.Op) bool {
	batch, _, _, depth := nhwc(data(op))
	return batch == 1 && depth == graph.Channels(op.Outputs[0]) && !dilated(op)
}

func threeByThree(depthwise *ir.Op) bool {
	_, h, w, _ := nhwc(weights(depthwise))
	return h == 3 && w == 3 && weights(depthwise).DType == ir.Int8
}

func denseAsConvolution(op *ir.Op) bool {
	w := weights(op)
	return len(op.Outputs[0].Shape) > 2 && data(op).DType == ir.Int8 && w.DType == ir.Int8 && graph.Channels(w)%4 == 0
}
