package ir

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
)

// CheckQuantization lists the ways in which a verified module breaks rules that runtimes rely on. Few of them check:
// most compute wrong numbers in silence, and some abort. Each op breaks each rule at most once.
func CheckQuantization(m *Module) []error {
	var found []error
	rules := append(slices.Clip(quantizationRules), variableRule(m))
	for i, f := range m.Funcs {
		for j, op := range f.Ops {
			for _, rule := range rules {
				if err := rule(op, ops.Named(op.Kind)); err != nil {
					found = append(found, fmt.Errorf("%s: op %d, %s: %w", funcPlace(i, f), j, op, err))
				}
			}
		}
	}
	return found
}

type quantizationRule func(op *Op, row *ops.Op) error

var quantizationRules = []quantizationRule{
	checkScales, checkChannels, checkWeights, checkBlocks, checkBias, checkFixedOutput, checkFusedActivation,
	checkSameScale, checkCall, checkRatio, checkLSTMState, checkLSTMBiases,
}

func quantized(v *Value) bool { return v != nil && v.Quant != nil }

// quantizedData lists an op's quantized Data operands and outputs.
func quantizedData(op *Op, row *ops.Op) []*Value {
	var values []*Value
	for i, v := range slices.Concat(op.Inputs, op.Outputs) {
		if quantized(v) && (i >= len(op.Inputs) || row.Role(i) == ops.Data) {
			values = append(values, v)
		}
	}
	return values
}

// operand returns an op's first operand with the given role, or nil.
func operand(op *Op, row *ops.Op, role ops.Role) *Value {
	if i := row.Find(role); i >= 0 {
		return op.Input(i)
	}
	return nil
}

func parameters(q *Quant) string {
	if q == nil {
		return "no scale"
	}
	return (&printer{brief: true}).quant(q)
}

const leastNormal = 0x1p-126

func checkScales(op *Op, row *ops.Op) error {
	for _, v := range append(quantizedData(op, row), operand(op, row, ops.Weights)) {
		switch {
		case !quantized(v) || v.Quant.BlockSize > 0 || v.DType.Bits() > 16:
		case slices.Min(v.Quant.Scales) < leastNormal:
			return fmt.Errorf("%q has the scale %v; want a positive, normal float", v.Name, slices.Min(v.Quant.Scales))
		case v.DType == Int16 && v.ZeroPoint() != 0:
			return fmt.Errorf("%q has the zero point %d; int16 kernels want 0", v.Name, v.ZeroPoint())
		}
	}
	return nil
}

func checkChannels(op *Op, row *ops.Op) error {
	if op.Kind == "CUSTOM" || len(op.Outputs) == 0 || !quantized(op.Outputs[0]) || op.Kind == "QUANTIZE" || op.Kind == "DENSIFY" {
		return nil
	}
	for i, v := range slices.Concat(op.Inputs, op.Outputs) {
		if !quantized(v) || len(v.Quant.Scales) == 1 {
			continue
		}
		role := ops.Data
		if i < len(op.Inputs) {
			role = row.Role(i)
		}
		if role == ops.Data || !row.Has(ops.PerChannel) {
			return fmt.Errorf("%q has %d scales, but the kernel reads one", v.Name, len(v.Quant.Scales))
		}
	}
	return nil
}

func checkWeights(op *Op, row *ops.Op) error {
	for i, w := range op.Inputs {
		switch {
		case row.Role(i) != ops.Weights || !quantized(w) || !w.Const() || w.DType == Uint8:
		case slices.ContainsFunc(w.Quant.ZeroPoints, func(zero int64) bool { return zero != 0 }):
			return fmt.Errorf("the weights %q have %s; want zero points of 0", w.Name, parameters(w.Quant))
		case len(w.Quant.Scales) > 1 && w.Quant.BlockSize == 0 && w.Quant.Axis != row.WeightAxis:
			return fmt.Errorf("the weights %q have scales along axis %d; want axis %d", w.Name, w.Quant.Axis, row.WeightAxis)
		}
	}
	return nil
}

func checkBlocks(op *Op, _ *ops.Op) error {
	for _, w := range op.Inputs {
		dense := op.Kind == "FULLY_CONNECTED"
		switch {
		case !quantized(w) || w.Quant.BlockSize == 0 || op.Kind == "CUSTOM":
		case w.DType != Int4 && (dense || w.DType != Int2) || !dense && op.Kind != "EMBEDDING_LOOKUP":
			return fmt.Errorf("%q has blocks of %s; kernels read blocks of int4, in dense layers and embeddings", w.Name, w.DType)
		case w.Quant.WideScales:
			return fmt.Errorf("the blocks of %q have float32 scales; kernels read half floats", w.Name)
		case dense && slices.Min(w.Quant.Scales) <= 0:
			return fmt.Errorf("a block of %q has the scale %v; XNNPACK wants a positive one", w.Name, slices.Min(w.Quant.Scales))
		case dense && op.Text("fused_activation_function") != "NONE":
			return fmt.Errorf("the builtin kernel for blocks in LiteRT 2.3 ignores its activation %s", op.Text("fused_activation_function"))
		}
	}
	return nil
}

func checkBias(op *Op, row *ops.Op) error {
	if !row.Has(ops.PerChannel) {
		return nil
	}
	bias := operand(op, row, ops.Bias)
	if op.Kind != "FULLY_CONNECTED" && bias.Const() && !slices.ContainsFunc(bias.Data, func(b byte) bool { return b != 0 }) {
		return nil // Converters share one bias of zeros, and convolutions never read its scale.
	}
	return biasFits(bias, operand(op, row, ops.Data), operand(op, row, ops.Weights))
}

// biasFits checks a bias that a kernel adds, as stored, to the products of x and w.
func biasFits(bias, x, w *Value) error {
	const tolerance = 1e-5 // A few roundings of a float32.
	if bias == nil || !quantized(x) || !quantized(w) {
		return nil
	}
	if bias.Quant == nil {
		return fmt.Errorf("the bias %q has no scale; want the input's times the weights'", bias.Name)
	}
	for c := range max(len(w.Quant.Scales), len(bias.Quant.Scales)) {
		got, zero := float64(bias.Quant.Scales[c%len(bias.Quant.Scales)]), bias.Quant.ZeroPoints[c%len(bias.Quant.Scales)]
		want := float64(x.Scale()) * float64(w.Quant.Scales[c%len(w.Quant.Scales)])
		if math.Abs(got-want) > tolerance*want+leastNormal || zero != 0 {
			return fmt.Errorf("channel %d of the bias %q has the scale %.6g and zero point %d; want %.6g (the input's times the weights') and 0",
				c, bias.Name, got, zero, want)
		}
	}
	if bias.DType == Int32 && slices.ContainsFunc(View[int32](bias.Data), func(b int32) bool { return b == math.MaxInt32 || b <= -math.MaxInt32 }) {
		return fmt.Errorf("the bias %q overflows int32; its weights need a larger scale", bias.Name)
	}
	return nil
}

func checkFixedOutput(op *Op, row *ops.Op) error {
	if row.Fixed == nil {
		return nil
	}
	y := op.Outputs[0]
	want := map[DType]*Quant{
		Int8:  PerTensor(row.Fixed.Scale8, row.Fixed.ZeroPoint8),
		Uint8: PerTensor(row.Fixed.Scale8, row.Fixed.ZeroPoint8+128),
		Int16: PerTensor(row.Fixed.Scale16, 0),
	}[y.DType]
	if want != nil && y.DType == op.Inputs[0].DType && !y.Quant.Equal(want) {
		return fmt.Errorf("its output has %s; the kernel always writes %s", parameters(y.Quant), parameters(want))
	}
	return nil
}

func checkFusedActivation(op *Op, _ *ops.Op) error {
	activation := op.Text("fused_activation_function")
	if activation == "" || !quantized(op.Outputs[0]) {
		return nil
	}
	if isLSTM(op) && activation != "TANH" || !isLSTM(op) && (activation == "TANH" || activation == "SIGN_BIT") {
		return fmt.Errorf("the integer kernel ignores its activation %s", activation)
	}
	return nil
}
