package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var ethosU = &Target{
	Name: "ethos-u", Source: "Vela 5.2, for the Ethos-U55 and U65",
	Activations: []ir.DType{ir.Int8, ir.Int16}, Embedded: true, device: u55.device(),
	customs: []string{"ethos-u"}, // What Vela makes.
	host:    micro, legalized: strings.Fields(legalizedForHost),
	respellings: map[string]func(speller){"MEAN": speller.meanOfImage},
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
	fatal: slices.Concat(stopsVela, []rule{
		{"ARG_MAX", func(op *ir.Op) bool { n, _, _, _ := nhwc(data(op)); return n == 1 || !argMaxFits(op) },
			"Vela stops unless the batch is 1", "take the maximum in the application"},
	}),
	rules: slices.Concat(velaRules, []rule{
		{layers, biasFits(40), "the bias must fit 40 bits", useInt8},
		{layers, weightSumFits, "a channel's weights may sum to at most 8,323,072 steps", redesign},
		{"FULLY_CONNECTED", func(op *ir.Op) bool { return weights(op).Const() || data(op).DType == ir.Int8 },
			"weights that are not constant need int8 activations", useInt8},
		{"BATCH_MATMUL FULLY_CONNECTED", productFits, "a product of two activations may be 65,536 deep and wide", redesign},
		{"TRANSPOSE", permutationFits, "with a batch, all but the two shortest axes may hold 65,536 elements; int32 may only swap neighbours", redesign},
		{"CONV_2D AVERAGE_POOL_2D MAX_POOL_2D", longStrideFits, "a stride over 3 allows neither padding nor dilation", redesign},
		{"DEPTHWISE_CONV_2D", func(op *ir.Op) bool { return stride(op) <= 3 }, "a stride may be at most 3", redesign},
		{"TRANSPOSE_CONV", transposeStrideFits, "strides must be 1 or 2, and equal unless the data are one row or column", redesign},
		{resizes, resizeFits, "the factor must be 2, 4 or 8, or 2 for bilinear with half-pixel centres", redesign},
		{"ARG_MAX", argMaxFits, "the axis must be the last, and at most 127 long", "take the maximum in the application"},
	}),
}

// stopsVela holds the fatal rules of every Ethos-U.
var stopsVela = []rule{
	{ops.SequenceLSTM, func(op *ir.Op) bool { return data(op).Quant != nil }, "Vela stops unless it is quantized", useInt8},
	{layers, func(op *ir.Op) bool { return weights(op).DType != ir.Int4 }, "Vela stops unless weights have 8 bits", useInt8},
	{"ARG_MAX HARD_SWISH", func(op *ir.Op) bool { return data(op).DType.Bits() == 8 }, "Vela stops unless its input has 8 bits", useInt8},
}

// velaRules holds the other rules of every Ethos-U.
var velaRules = []rule{
	{"", onlyBatchVaries, "only the first dimension may vary", fixShapes},
	{"", noComputedScalar, "a computed value needs at least one dimension", redesign},
	{"", hasScales, "data must be quantized", inApp},
	{"MEAN MIRROR_PAD PAD PADV2 SLICE STRIDED_SLICE TRANSPOSE", constant(ops.Param), "sizes and axes must be constant", fixShapes},
	{layers, integerWeightsIn(ir.Int8, ir.Uint8), "weights must have 8 bits", useInt8},
	{layers, constant(ops.Bias), "the bias must be constant", redesign},
	{"MAXIMUM MINIMUM", keepsParameters, "operands and result must share a scale and zero point", useInt8},
	{"TRANSPOSE_CONV", growsByItsStride, "the output must be the full size that the stride gives", redesign},
	{"AVERAGE_POOL_2D MAX_POOL_2D", windowFits, "a window may be 256 high and hold 65,536 cells, or 8 by 8 for a padded average", redesign},
	{"MEAN", meanFits, "the batch must be 1, a reduced axis at most 4,096, and the depth reduced only if a dimension is 1", redesign},
	{"SOFTMAX", func(op *ir.Op) bool { _, h, w, _ := nhwc(data(op)); return h*w <= 1<<16 }, "height times width may be at most 65,536", redesign},
	{"STRIDED_SLICE", sliceStridesFit, "strides must be positive, and over 1 only along height or width", redesign},
	onlyPlainLSTM,
}
