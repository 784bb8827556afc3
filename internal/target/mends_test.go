package target

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// scramble gives varied integers to a module's quantized constants, and returns such inputs.
func scramble(m *ir.Module) (inputs []ir.Tensor) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(t ir.Type) ir.Tensor {
		values := make([]float32, t.Shape.Elements())
		for i := range values {
			values[i] = 2*random.Float32() - 1
		}
		if t.Quant == nil {
			return ir.NewTensor(t.Shape, values)
		}
		return ir.Quantize(t, values)
	}
	for _, v := range m.Values() {
		if v.Const() && v.Quant != nil {
			v.Tensor = draw(v.Type)
		}
	}
	for _, v := range m.Funcs[0].Inputs {
		inputs = append(inputs, draw(v.Type))
	}
	return inputs
}

func storedOutput(t *testing.T, m *ir.Module, inputs []ir.Tensor) []byte {
	program, err := runtime.Compile(m, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.NewInstance().Run(t.Context(), m.Funcs[0], inputs)
	if err != nil {
		t.Fatal(err)
	}
	return results[0].Data
}

func TestMendsKeepEveryInteger(t *testing.T) {
	short := strings.NewReplacer("$8", "<0.0625:3>", "$16", "<0.001953125>", "$W", "<0.015625, 0.0078125, axis=0>{1}",
		"$B16", "int64[2]<3.0517578e-05, 1.5258789e-05, axis=0>{1}", "$B8", "int32[2]<0.0009765625, 0.00048828125, axis=0>{1}")
	for _, c := range []struct{ inputs, op, rule string }{
		{"x: int16[1,3,4]$16", "int16[1,3,2]$16 = FULLY_CONNECTED(x, int8[2,4]$W, $B16, keep_num_dims=true, fused_activation_function=RELU)", "only with int8"},
		{"x: int16[2,4]$16", "int16[2,2]$16 = FULLY_CONNECTED(x, int8[2,4]$W)", "only with int8"},
		{"x: int8[1,2,1,3,3]$8", "int8[1,2,1,3,2]$8 = FULLY_CONNECTED(x, int8[2,3]$W, $B8, keep_num_dims=true)", "2 to 4 dimensions"},
		{"x: int8[1,3,4]$8", "int8[1,3,2]$8 = FULLY_CONNECTED(x, int8[2,4]<0.01>{1}, keep_num_dims=true)", "one scale"},
		{"x: int16[1,3,3,4]$16", "int16[1,3,3,2]$16 = CONV_2D(x, int8[2,2,2,2]$W, $B16, stride_w=1, stride_h=1)", "groups"},
		{"x: int8[1,1,9,4]$8", "int8[1,1,2,2]$8 = CONV_2D(x, int8[2,1,5,4]$W, $B8, stride_w=3, stride_h=1, padding=VALID)", "single row"},
		{"x: int8[2,1,8,4]$8", "int8[2,1,4,2]$8 = CONV_2D(x, int8[2,1,5,4]$W, $B8, stride_w=2, stride_h=2)", "single row"},
		{"x: int8[1,3,2,2]$8", "int8[1,6,4,2]$8 = TRANSPOSE_CONV(int32[4]{1, 6, 4, 2}, int8[2,4,5,2]$W, x, $B8, stride_w=2, stride_h=2)", "misplaces rows"},
		{"x: int8[1,3,2,2]$8", "int8[1,6,4,2]$8 = TRANSPOSE_CONV(int32[4]{1, 6, 4, 2}, int8[2,4,5,2]$W, x, $B8, stride_w=2, stride_h=2, " +
			"fused_activation_function=RELU_N1_TO_1)", "misplaces rows"},
		{"x: int16[1,3,2,2]$16", "int16[1,6,4,2]$16 = TRANSPOSE_CONV(int32[4]{1, 6, 4, 2}, int8[2,2,2,2]$W, x, $B16, stride_w=2, stride_h=2, " +
			"fused_activation_function=RELU)", "fused activation"},
		{"x: int8[2,3,4,5,6]$8", "int8[5,6,3,2,4]$8 = TRANSPOSE(x, int32[5]{3, 4, 1, 0, 2})", "over 4 dimensions"},
		{"x: int8[1,2,3,2,3,4]$8", "int8[1,2,2,3,3,4]$8 = TRANSPOSE(x, int32[6]{0, 1, 3, 2, 4, 5})", "5 dimensions"},
		{"x: int8[9,9500]$8", "int8[9500,9]$8 = TRANSPOSE(x, int32[2]{1, 0})", "very long rows"},
		{"x: int8[2,2]$8", "int8[2,2]$8 = TRANSPOSE(x, int32[2]{0, 1})", "changes nothing"},
		{"x: int8[2,1,2,2,3]$8", "int8[3,1,5,2,4]$8 = PADV2(x, int32[5,2]{1, 0, 0, 0, 1, 2, 0, 0, 0, 1}, int8[]$8{1})", "last 4"},
		{"x: int8[2,2,3,2,3]$8", "int8[2,2,3,2,3]$8 = MAXIMUM(x, int8[2,3]$8{1})", "at most 4"},
		{"x: int8[2,2,2]$8, z: int8[2,1,1]$8", "int8[2,2,2]$8 = MINIMUM(x, z)", "spread"},
		{"x: int8[2,3,2,2,3]$8, z: int8[2,3,4]$8", "int8[2,3,2,2,4]$8 = BATCH_MATMUL(x, z)", "at most 4"},
	} {
		m := golden.Parse(t, short.Replace("func f("+c.inputs+") { y: "+c.op+" return y }"))
		inputs := scramble(m)
		want := storedOutput(t, m.Clone(), inputs)
		if found := micro.Check(m); len(found) != 1 || !strings.Contains(found[0].Rule, c.rule) {
			t.Errorf("%s\ngot  %v\nwant %s", c.op, found, c.rule)
		}
		if err := micro.Mend(m); err != nil {
			t.Fatal(err)
		}
		if found := micro.Check(m); found != nil || !bytes.Equal(storedOutput(t, m, inputs), want) {
			t.Errorf("%s gives other integers, or has the findings %v, as\n%s", c.op, found, ir.FormatBrief(m))
		}
	}
}

func TestMicroRefusesWhatItCannotPlan(t *testing.T) {
	for text, rule := range map[string]string{
		"func f(x: int8[4]<1>, n: int32[1]) { y: int8[?]<1> = SLICE(x, int32[1]{0}, n) return y }": "its size changes",
		`func f() {}
		func g(x: int8[1,4,4,2]<1>) { y: int8[1,4,4,2]<1> = CONV_2D(x, int8[2,3,3,2]<1>{1}, int32[2]<1>{0}, stride_w=1, stride_h=1) return y }`: "CMSIS-NN needs scratch",
	} {
		if found := micro.Check(golden.Parse(t, text)); len(found) != 1 || !found[0].Refused || !strings.Contains(found[0].Rule, rule) {
			t.Errorf("%s\ngot %v", text, found)
		}
	}
}
