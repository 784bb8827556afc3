package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var ethosU = &Target{
	Name: "ethos-u", Source: "Vela 5.2, for the Ethos-U55 and U65",
	Activations: []ir.DType{ir.Int8, ir.Int16}, Embedded: true,
	customs: []string{"ethos-u"}, // What Vela makes.
	host:    micro, respelled: strings.Fields(respelledForHost),
	kernels: kernelTable(map[string]string{
		"int8":       "BATCH_MATMUL ELU",
		"int8 uint8": "ARG_MAX GELU HARD_SWISH",
		"int8 int16": "LOG RSQRT",
		"int8 uint8 int16": `ABS AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D EXP FULLY_CONNECTED
			LEAKY_RELU LOGISTIC MAXIMUM MAX_POOL_2D MEAN MINIMUM PACK PAD PADV2 PRELU QUANTIZE REDUCE_MAX REDUCE_MIN RELU RELU6
			RELU_0_TO_1 RELU_N1_TO_1 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SLICE SOFTMAX SPLIT SPLIT_V
			SQUARED_DIFFERENCE STRIDED_SLICE TANH TILE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK`,
		"int8 uint8 int16 int32": "ADD EXPAND_DIMS MIRROR_PAD MUL NEG RESHAPE SQUEEZE SUB SUM TRANSPOSE",
	}),
	fatal: []rule{
		{ops.SequenceLSTM, func(op *ir.Op) bool { return data(op).Quant != nil }, "Vela stops unless it is quantized", useInt8},
		{layers, func(op *ir.Op) bool { return weights(op).DType != ir.Int4 }, "Vela stops unless weights have 8 bits", useInt8},
		{"ARG_MAX HARD_SWISH", func(op *ir.Op) bool { return data(op).DType.Bits() == 8 }, "Vela stops unless its input has 8 bits", useInt8},
		{"ARG_MAX", func(op *ir.Op) bool { n, _, _, _ := nhwc(data(op)); return n == 1 || !argMaxFits(op) },
			"Vela stops unless the batch is 1", "take the maximum in the application"},
	},
	rules: []rule{
		{"", onlyBatchVaries, "only the first dimension may vary", fixShapes},
		{"", every(func(v *ir.Value) bool { return v.Const() || len(v.Shape) > 0 }), "a computed value needs at least one dimension", redesign},
		{"", hasScales, "data must be quantized", inApp},
		{"MEAN MIRROR_PAD PAD PADV2 SLICE STRIDED_SLICE TRANSPOSE", constant(ops.Param), "sizes and axes must be constant", fixShapes},
		{layers, integerWeightsIn(ir.Int8, ir.Uint8), "weights must have 8 bits", useInt8},
		{layers, constant(ops.Bias), "the bias must be constant", redesign},
		{layers, biasFits40Bits, "the bias must fit 40 bits", useInt8},
		{layers, weightSumFits, "a channel's weights may sum to at most 8,323,072 steps", redesign},
		{"FULLY_CONNECTED", func(op *ir.Op) bool { return weights(op).Const() || data(op).DType == ir.Int8 },
			"weights that are not constant need int8 activations", useInt8},
		{"CONV_2D AVERAGE_POOL_2D MAX_POOL_2D", longStrideFits, "a stride over 3 allows neither padding nor dilation", redesign},
		{"DEPTHWISE_CONV_2D", func(op *ir.Op) bool { return stride(op) <= 3 }, "a stride may be at most 3", redesign},
		{"TRANSPOSE_CONV", transposeStrideFits, "strides must be 1 or 2, and equal unless the data are one row or column", redesign},
		{"AVERAGE_POOL_2D MAX_POOL_2D", windowFits, "a window may be 256 high and hold 65,536 cells, or 8 by 8 for a padded average", redesign},
		{resizes, resizeFits, "the factor must be 2, 4 or 8, or 2 for bilinear with half-pixel centres", redesign},
		{"MEAN", meanFits, "the batch must be 1, a reduced axis under 4,096, and the depth reduced only if a dimension is 1", redesign},
		{"ARG_MAX", argMaxFits, "the axis must be the last, and at most 127 long", "take the maximum in the application"},
		{"SOFTMAX", func(op *ir.Op) bool { _, h, w, _ := nhwc(data(op)); return h*w < 1<<16 }, "height times width must be under 65,536", redesign},
		{"STRIDED_SLICE", sliceStridesFit, "strides must be positive, and over 1 only along height or width", redesign},
		onlyPlainLSTM,
	},
}

func hasScales(op *ir.Op) bool {
	exempt := []string{"ARG_MAX", "EXPAND_DIMS", "MIRROR_PAD", "PAD", "PADV2", "QUANTIZE", "TRANSPOSE"}
	return slices.Contains(exempt, op.Kind) || data(op).DType == ir.Int32 || data(op).Quant != nil && op.Outputs[0].Quant != nil
}

func biasFits40Bits(op *ir.Op) bool {
	bias := graph.Operand(op, ops.Bias)
	return !slices.ContainsFunc(graph.ConstantInts(bias), func(b int) bool { return max(b, -b) >= 1<<40-1 })
}

func weightSumFits(op *ir.Op) bool {
	const limit = 127 << 16
	w := weights(op)
	if !w.Const() || w.Sparsity != nil || len(w.Shape) == 0 || len(w.Data) == 0 || op.Kind == "DEPTHWISE_CONV_2D" || len(w.Data)/w.Shape[0] <= limit/255 {
		return true
	}
	for channel := range slices.Chunk(w.Data, len(w.Data)/w.Shape[0]) {
		sum := 0
		for _, stored := range (ir.Tensor{Type: w.Type, Data: channel}).Ints() {
			sum += max(stored-int(w.ZeroPoint()), int(w.ZeroPoint())-stored)
		}
		if sum > limit {
			return false
		}
	}
	return true
}

func longStrideFits(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	filterH, filterW := op.Int("filter_height"), op.Int("filter_width")
	if filter := weights(op); filter != nil {
		_, filterH, filterW, _ = nhwc(filter)
	}
	unpadded := op.Text("padding") == "VALID" || (toH-1)*op.Int("stride_h")+filterH <= h && (toW-1)*op.Int("stride_w")+filterW <= w
	return stride(op) <= 3 || unpadded && max(op.Int("dilation_w_factor"), op.Int("dilation_h_factor")) <= 1
}

func transposeStrideFits(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, filterH, filterW, _ := nhwc(weights(op))
	switch [2]int{op.Int("stride_w"), op.Int("stride_h")} {
	case [2]int{1, 1}, [2]int{2, 2}:
		return true
	case [2]int{2, 1}:
		return h == 1 && filterH == 1
	case [2]int{1, 2}:
		return w == 1 && filterW == 1
	}
	return false
}

func windowFits(op *ir.Op) bool {
	h, w := op.Int("filter_height"), op.Int("filter_width")
	if op.Kind == "AVERAGE_POOL_2D" && op.Text("padding") == "SAME" {
		return max(h, w) <= 8
	}
	return h <= 256 && h*w <= 1<<16
}

func resizeFits(op *ir.Op) bool {
	_, h, w, _ := nhwc(data(op))
	_, toH, toW, _ := nhwc(op.Outputs[0])
	if h == 1 && w == 1 || h == toH && w == toW {
		return true
	}
	factors := []int{2, 4, 8}
	if op.Kind == "RESIZE_BILINEAR" && op.Bool("half_pixel_centers") {
		factors = factors[:1]
	}
	return slices.ContainsFunc(factors, func(factor int) bool {
		scales := func(from, to int) bool {
			if op.Bool("align_corners") {
				return to-1 == factor*(from-1)
			}
			return to == factor*from || from == 1 && to == 1
		}
		return scales(h, toH) && scales(w, toW)
	})
}

func meanFits(op *ir.Op) bool {
	x, reduced := op.Inputs[0], 1
	n, h, w, c := nhwc(x)
	for _, axis := range axes(op) {
		if x.Shape[axis] > 4096 || axis == len(x.Shape)-1 && min(h, w, c) != 1 {
			return false
		}
		reduced *= x.Shape[axis]
	}
	return n == 1 && reduced <= map[ir.DType]int{ir.Int8: 1 << 24, ir.Uint8: 1 << 23, ir.Int16: 1 << 16}[x.DType]
}

func argMaxFits(op *ir.Op) bool {
	_, _, _, depth := nhwc(op.Inputs[0])
	return depth <= 127 && slices.Equal(axes(op), []int{len(op.Inputs[0].Shape) - 1})
}

func sliceStridesFit(op *ir.Op) bool {
	strides := graph.ConstantInts(op.Inputs[3])
	for i, stride := range strides {
		if fromEnd := len(strides) - i; stride < 1 || stride > 1 && fromEnd != 2 && fromEnd != 3 {
			return false
		}
	}
	return true
}
