package target

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

const (
	forGPU = "quantize the float model with --target gpu"

	gpuUnary  = "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG LOGISTIC NEG ROUND RSQRT SIGN SIN SQRT SQUARE TANH"
	gpuBinary = `ATAN2 DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM
		NOT_EQUAL POW SQUARED_DIFFERENCE SUB`
	gpuReductions = "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"
)

var gpu = &Target{
	Name: "gpu", Source: "LiteRT 2.4's GPU accelerator, on WebGPU",
	Activations: []ir.DType{ir.Int8, ir.Float32}, Static: true, Int4: true, device: phoneGPU,
	host: litert, loaded: asGPUSees, respellings: gpuRespellings,
	kernels: kernelTable(map[string]string{
		"float32": "ADD_N Convolution2DTransposeBias CUMSUM MaxPoolingWithArgmax2D MaxUnpooling2D Resampler TOPK_V2",
		"float32 int8 uint8": `ARG_MAX AVERAGE_POOL_2D BATCH_MATMUL CEIL CONV_2D DEPTH_TO_SPACE DEPTHWISE_CONV_2D ELU EXP FLOOR
			FULLY_CONNECTED GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC MAX_POOL_2D MEAN MIRROR_PAD ONE_HOT POW PRELU QUANTIZE RELU
			RELU6 RELU_N1_TO_1 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR ROUND RSQRT SOFTMAX SPACE_TO_DEPTH SPLIT SPLIT_V
			SQRT SQUARE SQUARED_DIFFERENCE TANH TRANSPOSE_CONV UNPACK`,
		"float32 int8 int4":       "EMBEDDING_LOOKUP",
		"float16 int8 uint8 int4": "DEQUANTIZE",
		"bool":                    "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL REDUCE_ANY",
		"float32 int8 uint8 int32": `ABS ADD ATAN2 COS DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL MAXIMUM
			MINIMUM MUL NEG NOT_EQUAL REDUCE_MAX REDUCE_MIN REDUCE_PROD SIGN SIN STRIDED_SLICE SUB SUM TILE`,
		"float32 int8 uint8 int32 bool": `CAST CONCATENATION DYNAMIC_UPDATE_SLICE GATHER PACK PAD PADV2 RESHAPE REVERSE_V2 SELECT
			SELECT_V2 SLICE TRANSPOSE`,
	}),
	fatal: []rule{
		{"", every(func(v *ir.Value) bool { return !v.State }), "LiteRT's CompiledModel loads no op with a state tensor", "run it on the CPU, in the Interpreter"},
		{"", every(func(v *ir.Value) bool { return v.DType != ir.String || v.Const() }), "strings vary in size, which stops the accelerator", inApp},
		{"UNIQUE WHERE", func(op *ir.Op) bool { return op.Inputs[0].Const() }, "its output varies in size, which stops the accelerator", inApp},
		{"ABS ADD MAXIMUM MINIMUM MUL SUB", every(func(v *ir.Value) bool { return v.DType != ir.Int16 || v.Quant == nil }),
			"the accelerator takes int16 for plain integers", useInt8},
		{"SPLIT SPLIT_V UNPACK", func(op *ir.Op) bool { return len(op.Outputs) >= max(op.Int("num"), op.Int("num_splits")) },
			"the accelerator crashes if a quantized part is never read", forGPU},
		{"DEQUANTIZE", keepsItsLayout, "a constant of 2 or 3 dimensions stops the accelerator, if it falls to the GPU", forGPU},
		{"FULLY_CONNECTED", func(op *ir.Op) bool { return weights(op).Const() || bias(op) == nil },
			"with computed weights, the accelerator adds the bias wrongly", forGPU},
		{"EMBEDDING_LOOKUP", func(op *ir.Op) bool { q := op.Inputs[1].Quant; return q == nil || q.BlockSize == 0 },
			"the accelerator crashes on a table in blocks", "quantize the float model without --block-size"},
	},
	rules: []rule{
		{"", func(op *ir.Op) bool { return rankAtMost(4)(op) || expandsHalves(op) }, "a value may have at most 4 dimensions", redesign},
		{"", every(func(v *ir.Value) bool { return v.Const() || v.DType != ir.Int64 && v.DType != ir.Int16 }),
			"a computed value may not be int64 or int16", "use int32 or int8 in the source model, or " + inApp},
		{"ARG_MAX CUMSUM MIRROR_PAD PAD PADV2 RESHAPE REVERSE_V2 SLICE SPLIT SPLIT_V STRIDED_SLICE TILE TOPK_V2 TRANSPOSE TRANSPOSE_CONV " +
			resizes + " " + gpuReductions, hasConstantSizes, "sizes and axes must be constant, or the accelerator may refuse the whole model", fixShapes},
		{"BATCH_MATMUL CAST CONV_2D FULLY_CONNECTED QUANTIZE RESHAPE SLICE TILE TRANSPOSE " + gpuUnary + " " + gpuReductions,
			func(op *ir.Op) bool { return !op.Inputs[0].Const() }, "its first operand may not be a constant", redesign},
		{"DEQUANTIZE", func(op *ir.Op) bool { x := op.Inputs[0]; return !x.Const() || x.Quant == nil || len(x.Shape) > 1 },
			"a constant needs at least 2 dimensions", forGPU},
		{"DEQUANTIZE", func(op *ir.Op) bool { return op.Inputs[0].Const() || isPerTensor(op.Inputs[0]) }, "a computed value needs one scale", forGPU},
		{gpuBinary, func(op *ir.Op) bool { return op.Inputs[0] != op.Inputs[1] }, "its operands must differ", redesign},
		{"ADD MUL " + gpuBinary, hasNoComputedScalar, "a computed scalar cannot be broadcast", forGPU},
		{"CONV_2D TRANSPOSE_CONV", func(op *ir.Op) bool { return weights(op).DType != ir.Int4 }, "weights must have 8 bits", useInt8},
		{"TRANSPOSE_CONV", noActivation, "it may have no fused activation", forGPU},
		{"EMBEDDING_LOOKUP", func(op *ir.Op) bool { return op.Inputs[1].Const() || op.Inputs[1].Quant != nil },
			"a float table must be constant", "quantize the float model with --scheme dynamic"},
		{"GATHER", func(op *ir.Op) bool { return len(op.Inputs[1].Shape) == 1 && op.Inputs[1].DType == ir.Int32 }, "the indices must be one list of int32", forGPU},
		{"STRIDED_SLICE", func(op *ir.Op) bool { return op.Int("shrink_axis_mask") == 0 }, "it may not drop an axis", forGPU},
		{"STRIDED_SLICE", slicesForwards, "it needs positive strides and at most 4 of them, with no ellipsis and no new axis", redesign},
		{"MIRROR_PAD PAD PADV2", func(op *ir.Op) bool { return len(op.Inputs[0].Shape) >= 3 }, "it needs 3 or 4 dimensions", forGPU},
		{"MIRROR_PAD", func(op *ir.Op) bool { return op.Text("mode") == "REFLECT" }, "the mode must be REFLECT", redesign},
		{"PRELU", slopesFit, "the slopes must be constant, and one for each channel or each element", redesign},
		{"SOFTMAX", func(op *ir.Op) bool { return op.Float("beta") == 1 }, "beta must be 1", redesign},
		{"ADD_N", func(op *ir.Op) bool { return len(op.Inputs) == 2 }, "it may have only 2 operands", redesign},
		{"SELECT", func(op *ir.Op) bool { return data(op).DType != ir.Int8 }, "in int8 it must be SELECT_V2", forGPU},
		{"SELECT SELECT_V2", choicesFit, "each choice must be one number, or have the output's shape", redesign},
		{"DYNAMIC_UPDATE_SLICE", func(op *ir.Op) bool { return !op.Inputs[2].Const() }, "the place may not be a constant", redesign},
	},
}

// asGPUSees returns stand-ins for a function's ops. They read half-float constants in place of their DEQUANTIZE,
// and a split lacks the quantized outputs that nothing reads.
func asGPUSees(f *ir.Func) []*ir.Op {
	halves, read := map[*ir.Value]*ir.Value{}, lists.Set(f.Outputs...)
	for _, op := range f.Ops {
		if expandsHalves(op) {
			halves[op.Outputs[0]] = op.Inputs[0]
		}
		for _, v := range op.Inputs {
			read[v] = true
		}
	}
	return lists.Map(f.Ops, func(op *ir.Op) *ir.Op {
		row, standIn := ops.Named(op.Kind), *op
		standIn.Inputs = lists.Map(op.Inputs, func(v *ir.Value) *ir.Value {
			if halves[v] == nil || row.Has(ops.Picks) { // A lookup does not widen them.
				return cmp.Or(halves[v], v)
			}
			return &ir.Value{Tensor: ir.Tensor{Type: v.Type, Data: []byte{}}}
		})
		unread := func(v *ir.Value) bool { return v.Quant != nil && !read[v] }
		if kept := slices.DeleteFunc(slices.Clone(op.Outputs), unread); row.Has(ops.Splits) && len(kept) > 0 {
			standIn.Outputs = kept
		}
		return &standIn
	})
}

func expandsHalves(op *ir.Op) bool {
	return op.Kind == "DEQUANTIZE" && op.Inputs[0].Const() && op.Inputs[0].DType == ir.Float16
}

// keepsItsLayout is false of the constants whose first axis the accelerator puts in one place and looks for in another.
func keepsItsLayout(op *ir.Op) bool {
	x := op.Inputs[0]
	return !x.Const() || x.Quant == nil || len(x.Shape) != 2 && len(x.Shape) != 3 || x.Shape[0] == 1
}

// hasConstantSizes does not count an empty list, which LiteRT cannot tell from a computed one.
func hasConstantSizes(op *ir.Op) bool {
	sizes := graph.Operand(op, ops.Param)
	if op.Kind == "REDUCE_ALL" || op.Kind == "REDUCE_ANY" {
		return op.Inputs[1].Const()
	}
	return constant(ops.Param)(op) && (sizes == nil || sizes.DType == ir.Int32 && len(sizes.Data) > 0)
}

func hasNoComputedScalar(op *ir.Op) bool {
	a, b := op.Inputs[0], op.Inputs[1]
	return a.Const() || b.Const() || (len(a.Shape) == 0) == (len(b.Shape) == 0)
}

func slicesForwards(op *ir.Op) bool {
	return op.Int("ellipsis_mask") == 0 && op.Int("new_axis_mask") == 0 &&
		!slices.ContainsFunc(graph.ConstantInts(op.Inputs[3]), func(stride int) bool { return stride <= 0 })
}

func slopesFit(op *ir.Op) bool {
	x, slopes := op.Inputs[0], op.Inputs[1]
	_, h, w, c := nhwc(x)
	return slopes.Const() && (isVector(slopes) && slopes.Shape.Elements() == c || slices.Equal(slopes.Shape, ir.Shape{h, w, c}))
}

func choicesFit(op *ir.Op) bool {
	return !slices.ContainsFunc(op.Inputs[1:], func(v *ir.Value) bool {
		return !slices.Equal(v.Shape, op.Outputs[0].Shape) && (len(v.Shape) > 1 || v.Shape.Elements() > 1)
	})
}
