package target

import (
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// xnnpackKernels gives the activation types of the ops that LiteRT's default delegate takes.
var xnnpackKernels = kernelTable(map[string]string{
	"float32 float16": `ABS AVERAGE_POOL_2D CEIL COS Convolution2DTransposeBias DIV EXP FLOOR GELU HARD_SWISH LOG MAXIMUM
		MaxPoolingWithArgmax2D MaxUnpooling2D MINIMUM NEG PRELU RELU RELU6 RELU_N1_TO_1 ROUND RSQRT SIN SOFTMAX SQRT SQUARE
		SQUARED_DIFFERENCE`,
	"float32 float16 int8": "ELU",
	"float32 int8 uint8":   "MAX_POOL_2D RESIZE_BILINEAR SPACE_TO_DEPTH TRANSPOSE_CONV",
	"int8 uint8":           "DEQUANTIZE",
	"float32 float16 int8 uint8": `ADD BATCH_MATMUL CONCATENATION CONV_2D DEPTH_TO_SPACE DEPTHWISE_CONV_2D FULLY_CONNECTED
		LEAKY_RELU LOGISTIC MEAN MUL PAD QUANTIZE REDUCE_MAX REDUCE_MIN RESHAPE SLICE SPLIT STRIDED_SLICE SUB SUM TANH TRANSPOSE`,
})

// xnnpackConditions holds, by kind, what else it asks of an op.
var xnnpackConditions = byKind(map[string]condition{
	"ADD SUB": func(op *ir.Op) bool {
		return rescales(op, op.Inputs[0].Scale(), 0x1p-10, 256) && rescales(op, op.Inputs[1].Scale(), 0x1p-10, 256)
	},
	"MUL": func(op *ir.Op) bool { return rescales(op, op.Inputs[0].Scale()*op.Inputs[1].Scale(), 0x1p-16, 256) },
	"LEAKY_RELU": func(op *ir.Op) bool {
		slope := float32(math.Abs(float64(op.Float("alpha"))))
		return slope != 0 && requantizes(op, 1) && requantizes(op, slope)
	},
	"QUANTIZE": func(op *ir.Op) bool {
		x, y := op.Inputs[0], op.Outputs[0]
		return x.Quant == nil || x.DType == y.DType && requantizes(op, 1)
	},
	"AVERAGE_POOL_2D MAX_POOL_2D": func(op *ir.Op) bool {
		return op.Int("stride_w") <= op.Int("filter_width") && op.Int("stride_h") <= op.Int("filter_height")
	},
	"BATCH_MATMUL": func(op *ir.Op) bool {
		a, b := op.Inputs[0], op.Inputs[1]
		return isHybrid(a, b) && b.DType == ir.Int8 || a.DType == b.DType && (b.DType != ir.Int8 || b.ZeroPoint() == 0 && isPerTensor(b))
	},
	"CONV_2D": func(op *ir.Op) bool {
		x, w := op.Inputs[0], op.Inputs[1]
		return op.Input(2) != nil && (w.DType == x.DType || isHybrid(x, w) && w.DType == ir.Int8)
	},
	"DEPTHWISE_CONV_2D": func(op *ir.Op) bool { return op.Input(2) != nil && op.Inputs[1].DType == op.Inputs[0].DType },
	"TRANSPOSE_CONV":    func(op *ir.Op) bool { return op.Inputs[1].DType.Bits() >= 8 },
	"FULLY_CONNECTED":   xnnpackTakesDense,
	"CONCATENATION":     func(op *ir.Op) bool { return len(op.Inputs) >= 2 && len(op.Inputs) <= 5 },
	"SPLIT":             func(op *ir.Op) bool { return len(op.Outputs) >= 2 && len(op.Outputs) <= 4 },
	"SOFTMAX":           func(op *ir.Op) bool { return op.Float("beta") == 1 },
	"RESHAPE": func(op *ir.Op) bool { // It cannot be told to flatten with a lone -1.
		sizes := op.Ints("new_shape")
		if op.Input(1) != nil {
			sizes = graph.ConstantInts(op.Inputs[1])
		}
		return !slices.Equal(sizes, []int{-1}) && op.Inputs[0].Quant.Equal(op.Outputs[0].Quant)
	},
	"STRIDED_SLICE": func(op *ir.Op) bool { return isPlainSlice(op) && op.Int("shrink_axis_mask") == 0 },
})

// byKind turns a table whose keys are lists of kinds into one with a key for each kind.
func byKind[T any](groups map[string]T) map[string]T {
	table := map[string]T{}
	for kinds, entry := range groups {
		for kind := range strings.FieldsSeq(kinds) {
			table[kind] = entry
		}
	}
	return table
}

// xnnpackPlan says which ops of a function XNNPACK takes.
func xnnpackPlan(f *ir.Func) []bool {
	taken, maker := make([]bool, len(f.Ops)), map[*ir.Value]int{}
	expanded := map[*ir.Value]bool{} // The constants that it makes dense or float as it loads.
	for i, op := range f.Ops {
		switch x := op.Input(0); {
		case (x.Const() || expanded[x]) && (op.Kind == "DENSIFY" || op.Kind == "DEQUANTIZE" && (x.DType == ir.Int8 || x.DType == ir.Float16)):
			taken[i], expanded[op.Outputs[0]], maker[op.Outputs[0]] = true, true, i
		case op.Kind == "VAR_HANDLE":
			maker[op.Outputs[0]] = i
		case op.Kind == "READ_VARIABLE" || op.Kind == "ASSIGN_VARIABLE":
			value := slices.Concat(op.Inputs, op.Outputs)[1]
			taken[i] = xnnpackHolds(value) && (op.Kind == "ASSIGN_VARIABLE" || len(value.Shape) > 0)
			if handle, made := maker[x]; made && taken[i] {
				taken[handle] = true
			}
		default:
			taken[i] = xnnpackTakes(op, expanded)
		}
		for _, v := range op.Inputs {
			if expanded[v] && !taken[i] { // A builtin kernel needs a copy of its own.
				taken[maker[v]] = false
			}
		}
	}
	return taken
}

func xnnpackTakes(op *ir.Op, expanded map[*ir.Value]bool) bool {
	fused := graph.Activation(op)
	if !slices.Contains(xnnpackKernels[kind(op)], activationType(op)) || fused != "" && !slices.Contains(clamps, fused) {
		return false
	}
	row := ops.Named(op.Kind)
	for i, v := range op.Inputs {
		if v == nil {
			continue
		}
		switch role := row.Role(i); {
		case role == ops.Param && (!v.Const() || v.DType != ir.Int32 && op.Kind != "SLICE"),
			role == ops.Data && !xnnpackHolds(v) && (op.Kind != "BATCH_MATMUL" || i == 0):
			return false
		case role == ops.Weights, role == ops.Bias, op.Kind == "PRELU" && i == 1:
			if !v.Const() && !expanded[v] {
				return false
			}
		}
	}
	holds := xnnpackConditions[op.Kind]
	return !slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return !xnnpackHolds(v) }) && (holds == nil || holds(op))
}

// xnnpackHolds reports whether XNNPACK can have a value as an activation.
func xnnpackHolds(v *ir.Value) bool {
	stored := v.DType == ir.Float32 || v.DType == ir.Float16 || v.DType.Bits() == 8 && isPerTensor(v)
	return stored && len(v.Shape) <= 6 && v.Shape.Elements() > 0
}

func xnnpackTakesDense(op *ir.Op) bool {
	x, w := op.Inputs[0], op.Inputs[1]
	if len(w.Shape) != 2 || w.Sparsity != nil || x.DType != op.Outputs[0].DType {
		return false
	}
	if w.Quant == nil {
		return w.DType == x.DType
	}
	wholeBytes := w.Shape[1]*w.DType.Bits()%8 == 0
	return wholeBytes && w.DType.Bits() <= 8 && w.Quant.BlockSize%32 == 0 && (x.DType != ir.Int8 || w.ZeroPoint() == 0)
}

func isPerTensor(v *ir.Value) bool { return v.Quant != nil && len(v.Quant.Scales) == 1 }

// isHybrid reports whether float activations meet integer weights.
func isHybrid(x, w *ir.Value) bool { return x.DType == ir.Float32 && w.Quant != nil }

// rescales reports whether a scale over that of the op's output is at least low and under high. It is true of a float op.
func rescales(op *ir.Op, scale, low, high float32) bool {
	y := op.Outputs[0]
	return y.Quant == nil || low <= scale/y.Scale() && scale/y.Scale() < high
}

func requantizes(op *ir.Op, slope float32) bool {
	return rescales(op, slope*op.Inputs[0].Scale(), 1.0/256, math.Nextafter32(128, 256))
}
