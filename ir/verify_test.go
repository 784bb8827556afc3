package ir_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestVerifyRefusesText(t *testing.T) {
	const identity = " func g(a: int8[]) { return a }"
	for text, want := range map[string]string{
		"":                                    "the model has no function",
		"func f() { return _ }":               "output 0 is absent",
		"func f(x: int8[-2]) {}":              "has the shape [-2]",
		"func f(x: int8[2000000,2000000]) {}": "at most 2^40 elements",
		"func f(x: float32[]<1>) {}":          "is float32 but has a scale",
		"func f(x: int8[3]<1, 2>) {}":         "has 2 scales and 2 zero points; its shape [3] wants 3",
		"func f(x: int8[2]<1, 2, axis=1>) {}": "scales along axis 1",
		"func f(x: int4[3]<1, block=2>) {}":   "does not divide into blocks of 2",
		"func f(x: int4[2]<1e9, block=2>) {}": "want one that a half float holds",
		`func f() { return variant[]"" }`:     "holds no bytes",
		`func f(x: int8[]) { y: int8[] = RELU(x, custom_options="AQ==") }`: "only custom ops have custom options",
		"func f(x: int8[]<NaN>) {}":                                        "has the scale NaN",
		"func f(x: int8[]<1:128>) {}":                                      "has the zero point 128, which is no int8",
		`func f() { return int32[2]"AAAA" }`:                               "holds 3 bytes; int32[2] wants 8",
		`func f() { return bool[]"Ag==" }`:                                 "neither 0 nor 1",
		`func f() { return string[1]"AAAA" }`:                              "holds 0 readable strings",
		"func f() { h: int8[] state = {1} }":                               "is a state tensor with data",
		`func f(x: int8[3] origin("", {1}, {})) {}`:                        "an origin with 1 channels",

		"func f() { s: int8[2] sparse({1}, {}, {2}) = {1, 2} }":              "does not list each axis",
		"func f() { s: int8[2] sparse({0}, {}, {{0, 1}:{2}}) = {1} }":        "level 0 does not describe 1 rows of 2",
		"func f() { s: int8[3] sparse({0, 1}, {0}, {1, 2}) = {1, 2} }":       "divides into blocks of 2",
		"func f() { s: int8[2] sparse({0}, {}, {{0, 1}:{1}}) = {1, 2} }":     "holds 2 bytes; int8[1] wants 1",
		"func f(x: int8[]) { RELU(x) }":                                      "it has 0 outputs; want 1",
		"func f(x: int8[]) { y: int8[] = RELU(x, x) }":                       "it has 2 operands; want at most 1",
		"func f(x: int8[]) { y: int8[] = PACK(x, _) }":                       "operand 1 (x) is absent",
		"func f() { y: int8[] = RELU(y) }":                                   `operand 0 "y" has no data`,
		"func f() { CUSTOM(custom=A, intermediates=(a: int8[0])) return a }": `output 0 "a" has no data`,
		"func f() { CUSTOM() }":                                              "must have a name",
		"func f(x: int8[]) { y: int8[] = MAX_POOL_2D(x, padding=FULL) }":     `option "padding" is "FULL"; want one of SAME, VALID`,
		"func f(x: int8[]) { y: int8[] = PACK(x, axis=4294967296) }":         "does not fit 32 bits",
		"func f() { CALL_ONCE() }":                                           "it calls 0 functions; want 1",
		"func f() { CALL_ONCE(@g) } func g() { CALL_ONCE(@f) }":              `recursive, but function 0 "f" calls function 1 "g" calls function 0 "f"`,
		"func f(x: int8[]) { y: int8[] = WHILE(x, @g, @g) }" + identity:      `function 1 "g" goes from [int8] to [int8]; want [int8] to [bool]`,
		"func f(x: int8[]) { y: bool[] = WHILE(x, @g, @g) }" + identity:      "it takes [int8] but returns [bool]",
		"func f(c: bool[]) { y: int8[] = IF(c, c, @g, @g) }" + identity:      "want [bool] to [int8]",
		"signature s @g() returns ()" + identity:                             "it has 0 names for 0 of its function's 1 inputs",
		"signature s @g(a=0) returns (b=1)" + identity:                       `output "b" is none of its function's 1 outputs`,
		"signature s @g(a=0) returns (b=0, b=0)" + identity:                  `two outputs are named "b"`,
		strings.Repeat("signature s @g(a=0) returns () ", 2) + identity:      `two signatures have the key "s"`,
	} {
		t.Run(want, func(t *testing.T) {
			_, err := ir.Parse([]byte(text))
			wantError(t, err, want)
		})
	}
}

func TestVerifyRefusesEdits(t *testing.T) {
	for want, edit := range map[string]func(m *ir.Module, op *ir.Op){
		`output 0 "x" is defined twice`:        func(_ *ir.Module, op *ir.Op) { op.Outputs[0] = op.Inputs[0] },
		`output 0 "y" is a constant`:           func(_ *ir.Module, op *ir.Op) { op.Outputs[0].Data = []byte{1} },
		"belongs to another function":          func(m *ir.Module, op *ir.Op) { m.Funcs[1].Inputs = op.Inputs },
		`"beta" is a float64; want a float32`:  func(_ *ir.Module, op *ir.Op) { op.Options = ir.Options{"beta": 1.0} },
		`"axis" does not exist`:                func(_ *ir.Module, op *ir.Op) { op.Options = ir.Options{"axis": 1} },
		"no such kind of op":                   func(_ *ir.Module, op *ir.Op) { op.Kind = "SOFT" },
		"does not fit its dynamic shape [?,?]": func(_ *ir.Module, op *ir.Op) { op.Inputs[0].Dynamic = ir.Shape{-1, -1} },
		"a function that is not in the model":  func(m *ir.Module, _ *ir.Op) { m.Funcs = m.Funcs[:1] },
	} {
		m := golden.Parse(t, "func f(x: int8[1]) { y: int8[1] = SOFTMAX(x) CALL_ONCE(@g) } func g() {}")
		edit(m, m.Funcs[0].Ops[0])
		wantError(t, ir.Verify(m), want)
	}
}

func TestVerifyLimitsCalls(t *testing.T) {
	chain := func(depth, calls int, more string) error {
		text := fmt.Sprintf("func f%d() {} %s", depth, more)
		for i := depth - 1; i >= 0; i-- { // Callees first, so that each is measured before its caller.
			text += fmt.Sprintf(" func f%d() { %s }", i, strings.Repeat(fmt.Sprintf("CALL_ONCE(@f%d) ", i+1), calls))
		}
		_, err := ir.Parse([]byte(text))
		return err
	}
	if err := chain(ir.MaxCallDepth, 1, ""); err != nil {
		t.Error(err)
	}
	wantError(t, chain(ir.MaxCallDepth+1, 1, ""), "calls nest deeper than the limit of 1000")
	wantError(t, chain(40, 2, ""), "more than the limit of 1000000 ops")
	if err := chain(18, 2, "func g() { CALL_ONCE(@f0) }"); err != nil {
		t.Error(err)
	}
	wantError(t, chain(18, 2, "func g() { CALL_ONCE(@f0) } func h() { CALL_ONCE(@f0) }"), "more than the limit of 1000000 ops")
}
