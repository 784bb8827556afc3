package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var micro = &Target{
	Name: "micro", Source: "TFLite Micro of October 2026, with its portable kernels or CMSIS-NN",
	Activations: []ir.DType{ir.Int8, ir.Int16, ir.Float32}, Embedded: true, Int4: true, device: cortexM4,
	legalized: strings.Fields("CONCATENATION GELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 TILE " + legalizedForHost),
	customs: strings.Fields(`CIRCULAR_BUFFER TFLM_DECODE SignalDelay SignalEnergy SignalFftAutoScale SignalFilterBank SignalFilterBankLog
		SignalFilterBankSpectralSubtraction SignalFilterBankSquareRoot SignalFramer SignalIrfft SignalOverlapAdd SignalPCAN
		SignalRfft SignalStacker SignalWindow`),
	// These kernels exist but are left out, since they ignore a scale or a zero point:
	// integer RELU6, int8 SPACE_TO_BATCH_ND and ZEROS_LIKE, and int16 GREATER.
	kernels: kernelTable(map[string]string{
		"float32": `CEIL COS EXP FLOOR FLOOR_DIV FLOOR_MOD L2_POOL_2D LOG NEG RELU6 ROUND SIN SPACE_TO_BATCH_ND SQRT SQUARE
			TFLite_Detection_PostProcess`,
		"float32 int8": `ADD_N ARG_MAX ARG_MIN BATCH_TO_SPACE_ND CUMSUM DEPTH_TO_SPACE ELU EMBEDDING_LOOKUP GATHER GATHER_ND
			HARD_SWISH L2_NORMALIZATION LOG_SOFTMAX MIRROR_PAD PRELU REDUCE_MAX REDUCE_MIN RESIZE_BILINEAR SPACE_TO_DEPTH SVDF`,
		"float32 int8 int16": `ABS AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D EXPAND_DIMS FULLY_CONNECTED LEAKY_RELU
			LOGISTIC MAX_POOL_2D MEAN RELU RESIZE_NEAREST_NEIGHBOR RSQRT SELECT_V2 SOFTMAX SUM TANH TRANSPOSE TRANSPOSE_CONV
			UNIDIRECTIONAL_SEQUENCE_LSTM`,
		"float32 int8 int32":                  "DIV FILL",
		"float32 int32 int64":                 "ZEROS_LIKE",
		"float32 int8 int16 int32":            "ADD DYNAMIC_UPDATE_SLICE MUL PAD PADV2 SPLIT SPLIT_V SQUARED_DIFFERENCE SUB UNPACK",
		"float32 int8 int16 int32 int64":      "MAXIMUM MINIMUM PACK",
		"float32 int8 int32 int64":            "GREATER GREATER_EQUAL LESS LESS_EQUAL",
		"float32 int8 int32 int64 bool":       "EQUAL NOT_EQUAL",
		"float32 int8 int16 int32 bool":       "CAST SLICE STRIDED_SLICE",
		"float32 int8 int16 int32 int64 bool": "CONCATENATION REVERSE_V2",
		"float32 int8 int16 int32 uint8":      "QUANTIZE",
		"int8 int16 uint8":                    "DEQUANTIZE",
		"int32 int64":                         "BROADCAST_ARGS",
		"bool":                                "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL",
		"float32 int8 int16 int32 int64 bool uint8 resource": `ASSIGN_VARIABLE BROADCAST_TO CALL_ONCE IF READ_VARIABLE RESHAPE SHAPE
			SQUEEZE VAR_HANDLE WHILE`,
	}),
	rules: append([]rule{
		{"", notHybrid, "float activations need float weights", useInt8},
		{layers, int4Fits, "4-bit weights need int8 activations, and a convolution or a dense layer with one scale", useInt8},
		{"", rankAtMost(6), "tensors may have at most 6 dimensions", redesign},
		{indexedBy32Bits, func(op *ir.Op) bool { return op.Inputs[1].DType == ir.Int32 }, "indices, amounts and axes must be int32", useInt32},
		{"QUANTIZE", func(op *ir.Op) bool { return op.Outputs[0].DType != ir.Uint8 || op.Inputs[0].DType == ir.Int8 },
			"only int8 can become uint8", "give the outputs another type with --output-type"},
		{"ARG_MAX ARG_MIN", hasInt32Output, "the index must be int32", useInt32},
		{"BROADCAST_TO EXPAND_DIMS FILL PAD PADV2 SPLIT SPLIT_V STRIDED_SLICE TRANSPOSE " + resizes, constant(ops.Param),
			"sizes and axes must be constant", fixShapes},
		{"SLICE", func(op *ir.Op) bool { return op.Inputs[2].Const() || !slices.Contains(op.Outputs[0].Dynamic, -1) },
			"its size changes as the model runs, and micro fixes all sizes ahead", "unroll the loop in the source model, or use a fused LSTM"},
		{"CONCATENATION", func(op *ir.Op) bool { return len(op.Inputs) <= longestJoin }, "at most 10 values can be joined", useInt8},
		{"BATCH_MATMUL BROADCAST_TO PAD PADV2 SLICE TRANSPOSE", rankAtMost(5), "tensors may have at most 5 dimensions", redesign},
		{"L2_NORMALIZATION STRIDED_SLICE", rankAtMost(4), "tensors may have at most 4 dimensions", redesign},
		{"PRELU", func(op *ir.Op) bool { return data(op).Quant != nil || rankAtMost(4)(op) }, "floats may have at most 4 dimensions", useInt8},
		onlyPlainLSTM,
	}, cmsisRules...),
	uncalled: []rule{
		{"", func(op *ir.Op) bool { return scratchBytes(op) == 0 }, "it needs scratch memory, which crashes micro outside the first signature", splitSignatures},
		{"", func(op *ir.Op) bool { return cmsisDSP.scratch(op) == nil && cmsisHelium.scratch(op) == nil },
			"CMSIS-NN needs scratch memory for it, which crashes micro outside the first signature", splitSignatures},
	},
}

const (
	longestJoin     = 10
	indexedBy32Bits = "ARG_MAX ARG_MIN GATHER GATHER_ND PAD PADV2"
	// legalizedForHost lists the ops to legalize even where an NPU does most of the work.
	legalizedForHost = indexedBy32Bits + " ONE_HOT SELECT " + ops.SequenceLSTM
	splitSignatures  = "export each signature as a model of its own"
	useInt32         = "ask for int32 in the source model"
)

func notHybrid(op *ir.Op) bool {
	x, w := data(op), weights(op)
	return x == nil || w == nil || x.DType != ir.Float32 || w.DType == ir.Float32
}

func int4Fits(op *ir.Op) bool {
	w := weights(op)
	return w.DType != ir.Int4 || data(op).DType == ir.Int8 && op.Kind != "TRANSPOSE_CONV" && (op.Kind != "FULLY_CONNECTED" || !perChannel(w))
}

func hasInt32Output(op *ir.Op) bool { return op.Outputs[0].DType == ir.Int32 }
