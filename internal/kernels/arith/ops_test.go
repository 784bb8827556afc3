package arith_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// LiteRT's recorded results judge these kernels in conformance. This file has what LiteRT cannot judge.

// runner compiles one op on an input x, and returns what runs it on the given bytes, repeated as needed.
func runner(t *testing.T, input, op string, data []byte) func() ([]ir.Tensor, error) {
	m := golden.Parse(t, fmt.Sprintf("func main(x: %s) {\ny: %s\nreturn y\n}", input, op))
	program, err := runtime.Compile(m, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	main, instance, ctx := m.Funcs[0], program.NewInstance(), t.Context()
	x := main.Inputs[0].Type
	inputs := []ir.Tensor{{Type: x, Data: slices.Repeat(data, x.Bytes()/len(data))}}
	return func() ([]ir.Tensor, error) { return instance.Run(ctx, main, inputs) }
}

func bytesOf[T ir.Element](values ...T) []byte { return ir.NewTensor(nil, values).Data }

func TestFormsBeyondLiteRT(t *testing.T) {
	for _, c := range []struct {
		input, op string
		x         []byte
		want      []float32
	}{
		{"int32[2]<0.5, 0.25, axis=0>", "float32[2] = DEQUANTIZE(x)", bytesOf[int32](100000, -6), []float32{50000, -1.5}},
		{"int4[1,4]<0.5, 2, block=2>", "float32[1,4] = DEQUANTIZE(x)", []byte{0xf1, 0x87}, []float32{0.5, -0.5, 14, -16}},
		{"float32[3]", "int4[3]<0.5:1> = QUANTIZE(x)", bytesOf[float32](-0.25, 1.2, 9), []float32{-0.5, 1, 3}},
		{"float32[2]", "int8[2]<0.125:-8> = QUANTIZE(x)", bytesOf[float32](-1e9, 1e9), []float32{-15, 16.875}},
		{"float32[2]", "bfloat16[2] = CAST(x)", bytesOf[float32](257, 259), []float32{256, 260}},
		{"int8[3]<0.5>", "int8[3]<0.5> = DIV(x, int8[]<0.5>{100})", bytesOf[int8](1, -2, 100), []float32{0, 0, 1}},
		{"float32[1,1,10,1]", "float32[1,1,4,1] = AVERAGE_POOL_2D(x, filter_height=1, filter_width=3, stride_h=1, stride_w=3, padding=SAME)",
			bytesOf[float32](1, 3, 0, 0, 0, 1, 1, 1, 7, 9), []float32{2, 0, 1, 8}},
	} {
		got, err := runner(t, c.input, c.op, c.x)()
		if err != nil {
			t.Errorf("%s: %v", c.op, err)
		} else if !slices.Equal(got[0].Floats(), c.want) {
			t.Errorf("%s gives %v; want %v", c.op, got[0].Floats(), c.want)
		}
	}
}

func TestRefusesWhatLiteRTGetsWrong(t *testing.T) {
	for _, c := range []struct{ input, op, want string }{
		{"int8[2]<1>", "int8[2]<1e-6> = SUB(x, x)", "is 1e+06, which LiteRT cannot compute with"},
		{"int8[2]<1.5>", "bool[2] = LESS(x, x)", "an input scale is 1.5"},
		{"int8[2]", "int8[2]<1> = RELU(x)", "operand 0 is int8 with no scale"},
		{"int8[2]<1>", "int8[2]<1, 2, axis=0> = TANH(x)", "the output has 2 scales"},
		{"float32[3]", "int8[2]<1, 2, axis=0> = QUANTIZE(x)", "want size 2 on axis 0"},
		{"int8[5000]<0.1>", "int8[5000]<0.0625:127> = LOG_SOFTMAX(x)", "is 5000, which LiteRT cannot compute with"},
		{"int32[2]<1:7>", "int32[2] = DIV(x, x)", "element 0 of operand 1 is zero"},
	} {
		if _, err := runner(t, c.input, c.op, []byte{0})(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: the error is %v; want one with %q", c.op, err, c.want)
		}
	}
}

func TestRunsAllocateNothing(t *testing.T) {
	ops := []string{
		"ADD(x, x)", "RELU(x)", "MEAN(x, int32[2]{1, 3})", "SOFTMAX(x, beta=1)", "RESIZE_BILINEAR(x, int32[2]{3, 3})",
		"AVERAGE_POOL_2D(x, filter_height=2, filter_width=2, stride_h=1, stride_w=1, fused_activation_function=RELU)",
	}
	for _, form := range []string{"float32[1,3,3,40]", "int8[1,3,3,40]<0.00390625:-128>"} {
		for _, op := range ops {
			run := runner(t, form, form+" = "+op, []byte{1})
			allocations := testing.AllocsPerRun(5, func() {
				if _, err := run(); err != nil {
					t.Fatal(err)
				}
			})
			if allocations > 0 {
				t.Errorf("%s on %s allocates %v times", op, form, allocations)
			}
		}
	}
}
