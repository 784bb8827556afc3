package target

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var edgeTPU = &Target{
	Name: "edgetpu", Source: "Coral's documentation for compiler 16, untested",
	Activations: []ir.DType{ir.Int8}, Embedded: true, PerTensorDense: true, device: coral,
	customs: []string{"edgetpu-custom-op"}, // What its compiler makes.
	host:    litert, legalized: strings.Fields("AVERAGE_POOL_2D GELU HARD_SWISH LEAKY_RELU MAX_POOL_2D RELU_0_TO_1 TILE"),
	kernels: kernelTable(map[string]string{
		"int8 uint8": `ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D EXPAND_DIMS FULLY_CONNECTED L2_NORMALIZATION
			LOGISTIC MAXIMUM MAX_POOL_2D MEAN MINIMUM MUL PACK PAD PRELU QUANTIZE REDUCE_MAX REDUCE_MIN RELU RELU6 RELU_N1_TO_1
			RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR RSQRT SLICE SOFTMAX SPACE_TO_DEPTH SPLIT SQUARED_DIFFERENCE SQUEEZE
			STRIDED_SLICE SUB SUM TANH TRANSPOSE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM`,
	}),
	rules: []rule{
		{"", every(func(v *ir.Value) bool { return v.Dynamic == nil }), "shapes must be static", fixShapes},
		{"", constant(ops.Weights, ops.Bias, ops.Param), "weights, sizes and axes must be constant", fixShapes},
		{"", every(hasThreeDimensions), "only the last three dimensions may exceed 1", redesign},
		{layers, integerWeightsIn(ir.Int8, ir.Uint8), "weights must have 8 bits", useInt8},
		{"FULLY_CONNECTED", func(op *ir.Op) bool { q := weights(op).Quant; return q != nil && len(q.Scales) == 1 },
			"the weights of a dense layer may have only one scale", useInt8},
		{"CONV_2D DEPTHWISE_CONV_2D", func(op *ir.Op) bool { return op.Int("dilation_w_factor") == op.Int("dilation_h_factor") },
			"both dilations must be equal", redesign},
		{"AVERAGE_POOL_2D MAX_POOL_2D CONCATENATION", noActivation, "it may have no fused activation", useInt8},
		{"SOFTMAX", isShortVector, "its input must be one vector of at most 16,000 elements", "apply softmax in the application"},
		{"STRIDED_SLICE", isPlainSlice, "all strides must be 1, with no ellipsis and no new axis", redesign},
		{"CONCATENATION", joinsOnlyZeros, "a constant must be all zeros, and one of only two parts", redesign},
		{"FULLY_CONNECTED", func(op *ir.Op) bool { return isVector(op.Outputs[0]) }, "its output must be one vector", "use a 1x1 convolution"},
		{"PRELU", func(op *ir.Op) bool { return isVector(op.Inputs[1]) }, "the slopes may vary only by channel", redesign},
		{"MEAN", reducesWholeWords, "a reduced depth must be a multiple of 4", redesign},
		{"SQUEEZE", dropsLeadingAxes, "only leading dimensions can be dropped", "use a reshape"},
	},
}

var coral = device{name: "an Edge TPU beside one x86 core, untested", accelerator: "NPU", timeUnit: "seconds", schedule: onEdgeTPU, arena: liveBytes}

// onEdgeTPU cuts a function once, at the first op that breaks a rule. The ops that only convert its inputs stay before the cut.
func onEdgeTPU(t *Target, f *ir.Func) []slot {
	const perMultiplyAdd, perElement = 2e-12, 2e-10 // A quarter of its stated peak, and a guess.
	slots, cut := make([]slot, len(f.Ops)), false
	for i, op := range f.Ops {
		broken, _ := t.judge(op)
		cut = cut || broken != nil && (op.Kind != "QUANTIZE" || !slices.Contains(f.Inputs, op.Inputs[0]))
		slots[i].off = cut || broken != nil
	}
	return besideOneCore(f, slots, func(op *ir.Op) float64 {
		n := amountsOf(op)
		return perMultiplyAdd*n.multiplyAdd + perElement*n.element
	})
}

func hasThreeDimensions(v *ir.Value) bool {
	return v.Const() || v.Shape[:max(len(v.Shape)-3, 0)].Elements() == 1
}

func isVector(v *ir.Value) bool {
	_, _, _, length := nhwc(v)
	return length == v.Shape.Elements()
}

func isShortVector(op *ir.Op) bool {
	return isVector(op.Inputs[0]) && op.Inputs[0].Shape.Elements() <= 16_000
}

func isPlainSlice(op *ir.Op) bool {
	return op.Int("ellipsis_mask") == 0 && op.Int("new_axis_mask") == 0 &&
		!slices.ContainsFunc(graph.ConstantInts(op.Inputs[3]), func(stride int) bool { return stride != 1 })
}

func joinsOnlyZeros(op *ir.Op) bool {
	return !slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool {
		return v.Const() && (len(op.Inputs) != 2 || slices.ContainsFunc(v.Data, func(b byte) bool { return b != byte(v.ZeroPoint()) }))
	})
}

func reducesWholeWords(op *ir.Op) bool {
	_, _, _, depth := nhwc(op.Inputs[0])
	return depth%4 == 0 || !slices.Contains(axes(op), len(op.Inputs[0].Shape)-1)
}

func dropsLeadingAxes(op *ir.Op) bool {
	from, to := op.Inputs[0].Shape, op.Outputs[0].Shape
	return slices.Equal(from[max(len(from)-len(to), 0):], to)
}
