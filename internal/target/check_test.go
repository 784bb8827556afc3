package target

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

func TestTablesNameRealOps(t *testing.T) {
	for _, target := range targets {
		for kind := range target.kernels {
			if ops.Named(kind) == nil && kind == strings.ToUpper(kind) { // The others name custom ops.
				t.Errorf("%s has a kernel for the unknown op %s", target.Name, kind)
			}
		}
		for _, kind := range target.legalized {
			if equivalents[kind] == nil {
				t.Errorf("%s rewrites %s, which has no equivalent", target.Name, kind)
			}
		}
		for _, r := range append(target.fatal, target.rules...) {
			for kind := range strings.FieldsSeq(r.kinds) {
				if ops.Named(kind) == nil {
					t.Errorf("%s has a rule for the unknown op %s", target.Name, kind)
				}
			}
		}
	}
}

func TestRuns(t *testing.T) {
	for _, c := range []struct {
		target, kind string
		dtype        ir.DType
		want         bool
	}{
		{"litert", "GELU", ir.Int8, true}, {"litert", "GELU", ir.Int16, false}, {"litert", "SIN", ir.Float32, true},
		{"micro", "EXP", ir.Int8, false}, {"ethos-u", "EXP", ir.Int8, true},
		{"ethos-u", "GATHER", ir.Int8, true}, {"ethos-u", "TOPK_V2", ir.Int8, false}, {"edgetpu", "TOPK_V2", ir.Int8, true},
		{"gpu", "TOPK_V2", ir.Int8, false}, {"gpu", "LOG_SOFTMAX", ir.Int8, true},
	} {
		if got := Named(c.target).Runs(c.kind, c.dtype); got != c.want {
			t.Errorf("%s runs %s in %s: got %v", c.target, c.kind, c.dtype, got)
		}
	}
}

// Each case is an op that fits its target, and one change to it that breaks a rule.
func TestEachRule(t *testing.T) {
	const (
		inputs = "func f(x: int8[1,4,4,2]<1>, f: float32[1,2], n: int32[4], open: int8[1,?4]<1>, big: int8[2,4,4,200]<1>, wide: int16[1,2]<1>, " +
			"one: float32[], half: float16[2]) {"
		y      = "y: int8[1,8,8,2]<1> = "
		filter = "int8[2,1,1,2]<1>{1}"
		plain  = "x, x, x, x, x, x, x, x, x, _, _, _, x, x, x, x, _, _, x, x"
	)
	for _, c := range []struct{ target, op, from, to, want string }{
		{"litert", "CUSTOM(x, custom=Mfcc)", "Mfcc", "Mine", "is refused: LiteRT has no such op"},
		{"micro", "CUSTOM(x, custom=SignalRfft)", "Rfft", "Mine", "micro has no such op"},
		{"ethos-u", `CUSTOM(x, custom="ethos-u")`, "-u", "-n", "is refused"},
		{"micro", y + "PRELU(f, f)", "[1,", "[1,1,", "at most 4 dimensions"},
		{"micro", y + "ELU(x)", "ELU", "GELU", "micro has no such op; quantize the float model with --target micro, which replaces"},
		{"micro", "y: float32[2] = CAST(int8[2]{1})", "int8", "uint8", "not in uint8; use one of those types in the source model"},
		{"micro", y + "EXP(f)", "(f)", "(x)", "micro runs it in [float32], not in int8"},
		{"micro", y + "FULLY_CONNECTED(f, f)", "f, f", "f, x", "float activations need float weights"},
		{"micro", y + "FULLY_CONNECTED(x, int4[2,2]<2>{1})", "<2>", "<2, 3, axis=0>", "4-bit weights need"},
		{"micro", "y: int32[] = ARG_MAX(x, n)", "int32", "int64", "the index must be int32"},
		{"micro", y + "GATHER(x, int32[1]{0})", "int32", "int64", "must be int32"},
		{"micro", y + "RELU(x)", "[1,", "[1,1,1,1,", "at most 6 dimensions"},
		{"micro", y + "BATCH_MATMUL(x, x)", "[1,", "[1,1,1,", "at most 5 dimensions"},
		{"micro", y + "TRANSPOSE(x, int32[4]{0})", "int32[4]{0}", "n", "must be constant"},
		{"micro", y + "CONCATENATION(x, x, x, x, x, x, x, x, x, x)", "(x", "(x, x", "at most 10"},
		{"micro", y + "L2_NORMALIZATION(x)", "[1,", "[1,1,", "at most 4 dimensions"},
		{"micro", y + ops.SequenceLSTM + "(" + plain + ")", "_, _", "x, _", "no peephole"},
		{"micro", "y: int16[1,2]<1> = FULLY_CONNECTED(wide, int8[2,2]<1>{1}, int64[2]<1>{0})", "int64", "int32", "not int64"},
		{"micro", y + "DEPTHWISE_CONV_2D(int8[1,4,4,2]<1>{0}, int4[1,1,1,6]<1>{1})", "4,2]", "4,3]", "odd number of channels"},
		{"micro", y + "CONV_2D(x, int4[2,1,1,2]<1>{1})", "1,2]<1>{", "1,1]<1>{", "groups"},
		{"micro", y + "CONV_2D(int8[1,65535,1,2]<1>{0}, " + filter + ")", "535", "536", "16 bits"},
		{"micro", y + "TRANSPOSE_CONV(n, " + filter + ", wide, int64[2]{0})", ", int64[2]{0}", "", "needs a bias"},
		{"micro", y + "SOFTMAX(int16[2,2]<1>{0})", "2,2", "2,1", "row of one element"},
		{"micro", y + ops.SequenceLSTM + "(" + plain + ")", "(x", "(wide", "forgets the state"},
		{"ethos-u", y + "RELU(x)", "(x)", "(f)", "falls back to the CPU: ethos-u runs it in [uint8 int16 int8], not in float32"},
		{"ethos-u", y + "TILE(x, n)", "(x,", "(f,", "is refused: micro has no such op"},
		{"ethos-u", y + "HARD_SWISH(x)", "(x)", "(f)", "is refused: Vela stops"},
		{"ethos-u", y + "RELU(x)", "(x)", "(open)", "only the first dimension"},
		{"ethos-u", y + "RELU(x)", "<1>", "", "must be quantized"},
		{"ethos-u", y + "CONV_2D(x, " + filter + ")", "(x, int8", "(x, int4", "is refused: Vela stops unless weights"},
		{"ethos-u", y + "CONV_2D(x, " + filter + ")", "(x, int8", "(x, int16", "must have 8 bits"},
		{"ethos-u", y + "CONV_2D(x, " + filter + ", int64[2]{1000})", "{1000}", "{1099511627776}", "40 bits"},
		{"ethos-u", y + "FULLY_CONNECTED(x, int8[1,65537]<1>{126})", "126", "127", "may sum to at most"},
		{"ethos-u", y + "FULLY_CONNECTED(x, x)", "(x,", "(wide,", "need int8 activations"},
		{"ethos-u", y + "MAX_POOL_2D(x, stride_w=4, padding=VALID)", "VALID", "SAME", "a stride over 3"},
		{"ethos-u", y + "DEPTHWISE_CONV_2D(x, " + filter + ", stride_h=3)", "=3", "=4", "at most 3"},
		{"ethos-u", y + "TRANSPOSE_CONV(n, " + filter + ", int8[1,4,4,32]<1>{0}, stride_w=2, stride_h=2)", "4,32]<1>{0}, stride_w=2", "8,32]<1>{0}, stride_w=1", "strides must be 1 or 2"},
		{"ethos-u", y + "TRANSPOSE_CONV(n, " + filter + ", int8[1,4,4,32]<1>{0}, stride_w=2, stride_h=2)", "8,8", "7,7", "the full size"},
		{"ethos-u", "y: int8[1,65536]<1> = BATCH_MATMUL(x, x)", "65536", "65537", "65,536 deep and wide"},
		{"ethos-u", y + "MAXIMUM(x, x)", "<1>", "<2>", "share a scale"},
		{"ethos-u", y + "TRANSPOSE(int8[2,2,256,256]<1>{1}, int32[4]{0, 3, 1, 2})", "256]", "257]", "two shortest axes"},
		{"ethos-u", y + "AVERAGE_POOL_2D(x, filter_width=8)", "=8", "=9", "8 by 8"},
		{"ethos-u", y + "RESIZE_BILINEAR(x, int32[2]{8})", "8,8", "12,12", "2, 4 or 8"},
		{"ethos-u", y + "MEAN(x, int32[1]{1})", "{1}", "{-1}", "the depth reduced only if"},
		{"ethos-u", "y: int32[1] = ARG_MAX(x, int32[]{3})", "(x", "(big", "at most 127"},
		{"ethos-u", y + "RELU(x)", "[1,8,8,2]", "[]", "at least one dimension"},
		{"ethos-u", y + "STRIDED_SLICE(x, int32[4]{0}, int32[4]{0}, int32[4]{1, 2, 2, 1})", "2, 1}", "2, 2}", "only along height or width"},
		{"ethos-u85", y + "GATHER(x, n, axis=0)", "=0", "=1", "falls back to the CPU: the axis must be the first"},
		{"ethos-u85", y + "GATHER(wide, n, axis=-2)", "-2", "-1", "is refused: micro runs it in"},
		{"ethos-u85", y + "SCATTER_ND(int32[2,1]{0, 1}, x, int32[1]{4})", "0, 1", "1, 1", "micro has no such op"},
		{"ethos-u85", y + "RESIZE_BILINEAR(x, int32[2]{8})", "8,8", "64,12", "a power of two"},
		{"ethos-u85", y + "CONV_2D(x, " + filter + ", int64[2]{1099511627776})", "776", "776000", "48 bits"},
		{"ethos-u85", y + "CONV_2D(wide, int8[1,3,3,8192]<1>{127}, int64[1]<1>{0})", "wide", "x", "may sum to at most"},
		{"ethos-u85", y + "FULLY_CONNECTED(x, int8[1,65536]<1>{1})", "536", "537", "is refused: Vela stops unless it is at most"},
		{"ethos-u85", "y: int32[4] = ADD(n, n)", "(n,", "(int64[4]{1},", "is refused: Vela stops unless it has at most 32 bits"},
		{"ethos-u85", y + "SQUARED_DIFFERENCE(x, x)", "(x,", "(n,", "is refused: Vela stops unless it has at most 16 bits"},
		{"ethos-u85", y + "SUM(x, int32[1]{1})", "int32[1]{1}", "n", "is refused: Vela stops unless sizes and axes"},
		{"ethos-u85", "y: int32[4] = CAST(n)", "int32", "float32", "must be quantized"},
		{"gpu", y + "TANH(x)", "TANH", "L2_NORMALIZATION", "falls back to the CPU: gpu has no such op; replace"},
		{"gpu", y + "RESHAPE(x)", "RESHAPE", "SQUEEZE", "gpu has no such op; quantize the float model with --target gpu"},
		{"gpu", "CUSTOM(f, custom=Resampler)", "Resampler", "Mine", "is refused: LiteRT has no such op"},
		{"gpu", y + "CAST(x)", "int8[1,8,8,2]<1>", "string[1]", "is refused: strings vary"},
		{"gpu", "y: int32[1] = SIGN(n)", "SIGN", "WHERE", "is refused: its output varies"},
		{"gpu", y + "ADD(x, x)", "(x", "(wide", "is refused: the accelerator takes int16"},
		{"gpu", "y: float32[2] = DEQUANTIZE(int8[1,2]<1>{1})", "[1,2]", "[3,2]", "is refused: a constant of 2 or 3"},
		{"gpu", "y: float32[2] = DEQUANTIZE(int8[1,2]<1>{1})", "[1,2]", "[2]", "at least 2 dimensions"},
		{"gpu", "y: float32[2] = DEQUANTIZE(x)", "(x)", "(half)", "needs one scale"},
		{"gpu", y + "EMBEDDING_LOOKUP(n, int4[1,32]<1>{1})", "<1>{", "<1, block=32>{", "is refused: the accelerator crashes"},
		{"gpu", y + "EMBEDDING_LOOKUP(n, x)", " x)", " f)", "a float table must be constant"},
		{"gpu", y + "RELU(x)", "[1,", "[1,1,", "at most 4 dimensions"},
		{"gpu", "y: int32[1] = ARG_MAX(x, int32[]{3})", "y: int32", "y: int64", "may not be int64"},
		{"gpu", y + "RESHAPE(x, int32[4]{1})", "int32[4]{1}", "n", "sizes and axes must be constant"},
		{"gpu", y + "BATCH_MATMUL(x, x)", "(x", "(" + filter, "may not be a constant"},
		{"gpu", y + "SUB(x, big)", "big", "x", "must differ"},
		{"gpu", y + "MUL(f, f)", "f)", "one)", "scalar cannot be broadcast"},
		{"gpu", y + "CONV_2D(x, " + filter + ")", "(x, int8", "(x, int4", "must have 8 bits"},
		{"gpu", y + "TRANSPOSE_CONV(int32[4]{1}, " + filter + ", x, fused_activation_function=NONE)", "NONE", "RELU", "no fused activation"},
		{"gpu", y + "GATHER(x, int32[1]{0})", "[1]", "[1,1]", "one list of int32"},
		{"gpu", y + "STRIDED_SLICE(x, int32[4]{0}, int32[4]{0}, int32[4]{2}, shrink_axis_mask=0)", "=0", "=1", "drop an axis"},
		{"gpu", y + "STRIDED_SLICE(x, int32[4]{0}, int32[4]{0}, int32[4]{2})", "{2}", "{-2}", "positive strides"},
		{"gpu", y + "PAD(x, int32[4,2]{0})", "(x", "(f", "3 or 4 dimensions"},
		{"gpu", y + "MIRROR_PAD(x, int32[4,2]{0}, mode=REFLECT)", "REFLECT", "SYMMETRIC", "must be REFLECT"},
		{"gpu", y + "PRELU(x, int8[4,4,2]<1>{1})", "[4,4,", "[1,4,", "one for each channel"},
		{"gpu", y + "SOFTMAX(x, beta=1.0)", "=1", "=2", "beta must be 1"},
		{"gpu", "y: float32[1,2] = ADD_N(f, f)", "(f", "(f, f", "only 2 operands"},
		{"gpu", "y: int8[1,4,4,2]<1> = SELECT_V2(bool[1]{true}, x, x)", "_V2", "", "must be SELECT_V2"},
		{"gpu", "y: int8[1,4,4,2]<1> = SELECT_V2(bool[1]{true}, x, x)", "x)", filter + ")", "the output's shape"},
		{"gpu", y + "DYNAMIC_UPDATE_SLICE(x, x, n)", "n)", "int32[4]{0})", "may not be a constant"},
		{"edgetpu", y + "RELU(x)", "[1,", "[?,", "shapes must be static"},
		{"edgetpu", y + "RELU(x)", "(x)", "(big)", "only the last three"},
		{"edgetpu", "y: int8[1,2]<1> = FULLY_CONNECTED(x, int8[2,2]<2>{1})", "<2>", "<2, 3, axis=0>", "only one scale"},
		{"edgetpu", "y: int8[1,2]<1> = FULLY_CONNECTED(x, int8[2,2]<2>{1})", "[1,2]", "[16,2]", "must be one vector"},
		{"edgetpu", y + "CONCATENATION(x, int8[2]<1:3>{3})", "{3}", "{0}", "must be all zeros"},
		{"edgetpu", y + "PRELU(x, int8[1,1,2]<1>{1})", "[1,1,", "[4,4,", "only by channel"},
		{"edgetpu", y + "MEAN(x, int32[1]{1})", "{1}", "{3}", "multiple of 4"},
		{"edgetpu", "y: int8[5,2]<1> = SQUEEZE(int8[1,5,2]<1>{1})", "[1,5,", "[5,1,", "only leading"},
		{"edgetpu", y + "STRIDED_SLICE(x, int32[4]{0}, int32[4]{0}, int32[4]{1}, new_axis_mask=0)", "=0", "=1", "no new axis"},
		{"edgetpu", y + "CONV_2D(x, " + filter + ", dilation_w_factor=1)", "=1", "=2", "dilations must be equal"},
		{"edgetpu", y + "MAX_POOL_2D(x, fused_activation_function=NONE)", "NONE", "RELU", "no fused activation"},
		{"edgetpu", y + "SOFTMAX(int8[1,9]<1>{0})", "[1,9]", "[2,9]", "one vector"},
	} {
		check := func(op string) []Finding { return Named(c.target).Check(golden.Parse(t, inputs+op+"}")) }
		if found := check(c.op); found != nil {
			t.Errorf("%s before the change: %v", c.op, found)
		}
		if found := check(strings.Replace(c.op, c.from, c.to, 1)); len(found) != 1 || !strings.Contains(found[0].String(), c.want) {
			t.Errorf("%s\ngot  %v\nwant %s", c.op, found, c.want)
		}
	}
}

// Check and Arena see files from anywhere, in which an op's operands need not suit it.
func TestNonsenseOperandsGetAVerdict(t *testing.T) {
	for _, text := range []string{"int8[]<1>{1}", "int8[0,3]<1>{}", "int32[2]{-9, 9}", "float32[1,1,1,1,1,2]{1}"} {
		v := golden.Parse(t, "func f() { return "+text+" }").Funcs[0].Outputs[0]
		for _, row := range ops.All() {
			op := &ir.Op{Kind: row.Name}
			for _, operand := range row.Operands {
				op.Inputs = append(op.Inputs, map[bool]*ir.Value{false: v}[operand.Optional])
			}
			for range row.MinOutputs {
				op.Outputs = append(op.Outputs, &ir.Value{Tensor: ir.Tensor{Type: v.Type}})
			}
			m := &ir.Module{Funcs: []*ir.Func{{Ops: []*ir.Op{op}}}}
			for _, target := range targets {
				if found := target.Check(m); len(found) > 1 || Arena(m) <= 0 {
					t.Errorf("%s on %s gave %v", row.Name, text, found)
				}
			}
		}
	}
}

func TestScratchInAFunctionThatNothingCalls(t *testing.T) {
	const sum = "(x: int8[1,4]<1>) { y: int8[1]<1> = SUM(x, int32[1]{1}) return y }"
	if found := micro.Check(golden.Parse(t, "func f"+sum+" func g"+sum)); len(found) != 1 || found[0].Function != 1 || !found[0].Refused {
		t.Errorf("got %v; want the second function's op refused", found)
	}
}
