package ir_test

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

const (
	dense = `func f(x: int8[1,2]<0.5:3>) {
		y: int8[1,2]<0.1> = FULLY_CONNECTED(x, int8[2,2]<0.5, 0.25, axis=0>{1}, int32[2]<0.25, 0.125, axis=0>{7}, fused_activation_function=RELU) }`
	blocks = `func f(x: float32[1,4]) { y: float32[1,1] = FULLY_CONNECTED(x, int4[1,4]<0.5, 0.25, block=2>{1}, _) }`
	loop   = `func f(x: int8[]<1:0>) { y: int8[]<1.0> = WHILE(x, @more, @body) }
		func more(a: int8[]<1.00>) { return bool[]{false} }
		func body(b: int8[]<1.000>) { c: int8[]<1.0000> = RELU(b) return c }`
	branch = `func f(c: bool[], x: int8[]<1.0>) { y: int8[]<3.0> = IF(c, x, @g, @h) }
		func g(a: int8[]<1>) { return int8[]<3>{1} }
		func h(b: int8[]<1.00>) { return int8[]<3.00>{1} }`
	variable = `func f(c: bool[]) { h: resource[] = VAR_HANDLE(shared_name=v) x: int8[]<1> = READ_VARIABLE(h) IF(c, h, @g, @g) }
		func g(passed: resource[]) { ASSIGN_VARIABLE(passed, int8[]<1.0>{1}) }
		func init() { h: resource[] = VAR_HANDLE(shared_name=v) ASSIGN_VARIABLE(h, int8[]<1.00>{0}) }
		func other() { h: resource[] = VAR_HANDLE(shared_name=w) ASSIGN_VARIABLE(h, int8[]<9>{0}) }`
	lstm = `func f(x: int8[1,1,1]<0.5>) {
		w: int8[1,1]<0.5> = {1}  b: int32[1]<0.25> = {1}  h: int8[1,1]<0.01:1> state  c: int16[1,1]<0.001953125> state
		y: int8[1,1,1]<0.01:1> = UNIDIRECTIONAL_SEQUENCE_LSTM(x, w, w, w, w, w, w, w, w, _, _, _, b, b, b, b, _, _, h, c,
			fused_activation_function=TANH,
			intermediates=(i0: float32[0], i1: float32[0], i2: float32[0], i3: float32[0], hidden: int8[0]<0.010:1>)) }`
)

func oneOp(call, a, y string) string {
	return "func f(a: " + a + ") { y: " + y + " = " + call + " }"
}

// Each case is a sound module, and one change to it that breaks one rule.
func TestEachQuantizationRule(t *testing.T) {
	for _, c := range []struct{ text, from, to, want string }{
		{oneOp("RELU(a)", "int8[]<1e-30>", "int8[]<1>"), "1e-30", "1e-40", "want a positive, normal float"},
		{oneOp("RELU(a)", "int16[]<1:0>", "int16[]<1>"), ":0", ":1", "int16 kernels want 0"},
		{oneOp("BATCH_MATMUL(a, int8[2,2]<3>{1})", "int8[2,2]<1>", "int8[2,2]<1>"), "<3>", "<3, 4, axis=0>", "has 2 scales, but the kernel reads one"},
		{dense, "0.5, 0.25, axis=0", "0.5:1, 0.25, axis=0", "want zero points of 0"},
		{dense, "0.5, 0.25, axis=0", "0.5, 0.25, axis=1", "scales along axis 1; want axis 0"},
		{dense, "0.125", "0.126", `channel 1 of the bias "" has the scale 0.126 and zero point 0; want 0.125`},
		{dense, "<0.25, 0.125, axis=0>", "", "has no scale"},
		{dense, "{7}", "{2147483647}", "overflows int32"},
		{dense, "<0.1>", "<0.0009765625>", "is 256 times its output's, which XNNPACK refuses"},
		{dense, "RELU", "TANH", "ignores its activation TANH"},
		{oneOp("LOGISTIC(a)", "int8[]<1>", "int8[]<0.00390625:-128>"), "-128", "0", "always writes <0.00390625:-128>"},
		{oneOp("TANH(a)", "int16[]<1>", "int16[]<3.0517578e-05>"), "3.05", "3.06", "always writes <3.0517578e-05>"},
		{oneOp("PADV2(a, int32[1,2]{1}, int8[]<1.0>{0})", "int8[1]<1>", "int8[3]<1>"), "1.0", "2", `"a" has <1> and "" has <2>`},
		{oneOp("SUM(a, int32[]{0})", "int16[2]<1>", "int16[]<1.0>"), "1.0", "2", "integers pass between them unchanged"},
		{oneOp("ADD(a, a)", "int8[]<524287>", "int8[]<1>"), "287", "288", "want under 524288"},
		{oneOp("ADD(a, a)", "int16[]<16383>", "int16[]<1>"), "383", "384", "want under 16384"},
		{oneOp("SUB(a, a)", "int8[]<524287>", "int8[]<1>"), "287", "289", "computes noise"},
		{oneOp("SQUARED_DIFFERENCE(a, a)", "int8[]<63>", "int8[]<1>"), "63", "64", "want under 4096"},
		{oneOp("SOFTMAX(a, beta=1)", "int8[1]<1e-07>", "int8[1]<0.00390625:-128>"), "1e-07", "1e-08", "want over 2^-26"},
		{oneOp("LESS(a, a)", "int8[]<0.99>", "bool[]"), "0.99", "1", "want under 1"},
		{loop, "<1.0>", "<2>", `"x" has <1> and "y" has <2>`},
		{loop, "<1.00>", "<2>", `"x" has <1> and "a" has <2>`},
		{loop, "<1.000>", "<2>", `"x" has <1> and "b" has <2>`},
		{blocks, "int4", "int8", "kernels read blocks of int4"},
		{blocks, "block=2", "block=2, wide", "have float32 scales"},
		{blocks, "0.25", "0", "XNNPACK wants a positive one"},
		{blocks, "_)", "_, fused_activation_function=RELU)", "ignores its activation RELU"},
		{loop, "<1.0000>", "<2>", `"y" has <1> and "c" has <2>`},
		{branch, "<1.00>", "<2>", `"x" has <1> and "b" has <2>`},
		{branch, "<3.00>", "", `"y" has <3> and "" has no scale`},
		{variable, "<1.0>", "<2>", `function 1 "g": op 0, ASSIGN_VARIABLE: through the variable "v"`},
		{variable, "<1.00>", "<1:1>", `function 2 "init": op 1, ASSIGN_VARIABLE: through the variable "v"`},
		{lstm, "0.001953125", "0.00390625", "a power of two from 2^-15 to 2^-9"},
		{lstm, "0.001953125", "0.001", "a power of two from 2^-15 to 2^-9"},
		{lstm, "<0.01:1> state", "<0.01> state", `"h" has <0.01> and "y" has <0.01:1>`},
		{lstm, "<0.010:1>", "<0.02:1>", `"hidden" has <0.02:1>`},
		{lstm, "i3: float32[0], ", "", "it has 4 intermediates"},
		{lstm, "<0.25>", "<0.5>", `the bias "b" has the scale 0.5`},
		{lstm, "TANH", "RELU", "ignores its activation RELU"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if found := ir.CheckQuantization(golden.Parse(t, c.text)); found != nil {
				t.Fatalf("before the change: %v", found)
			}
			found := ir.CheckQuantization(golden.Parse(t, strings.Replace(c.text, c.from, c.to, 1)))
			if len(found) != 1 {
				t.Fatalf("got %v, want one finding", found)
			}
			wantError(t, found[0], c.want)
		})
	}
}
