package target

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Each case is some ops that XNNPACK takes, and one change after which it leaves those that are named.
func TestWhatXNNPACKLeaves(t *testing.T) {
	const (
		inputs = "func f(x: int8[1,4,4,2]<1>, f: float32[1,4,4,2], n: int32[4], shifted: int8[2,2]<1:3>) {"
		y      = "y: int8[1,4,4,2]<1> = "
		floatY = "y: float32[1,4,4,2] = "
		expand = "w: float32[2,1,1,2] = DEQUANTIZE(int8[2,1,1,2]<1>{1}) "
	)
	for _, c := range []struct{ ops, from, to, want string }{
		{y + "TANH(x)", "TANH", "GELU", "y"},
		{y + "QUANTIZE(f)", "int8", "int16", "y"},
		{y + "QUANTIZE(x)", "int8", "uint8", "y"},
		{y + "QUANTIZE(x)", "<1>", "<512>", "y"},
		{y + "ADD(x, x)", "<1>", "<0.001>", "y"},
		{y + "MUL(x, x)", "<1>", "<0.001>", "y"},
		{y + "LEAKY_RELU(x, alpha=0.1)", "0.1", "0.001", "y"},
		{y + "MAX_POOL_2D(x, filter_width=2, stride_w=2)", "w=2", "w=3", "y"},
		{y + "BATCH_MATMUL(shifted, x)", "shifted, x", "x, shifted", "y"},
		{y + "RESHAPE(x, int32[1]{32})", "32}", "-1}", "y"},
		{y + "TRANSPOSE(x, int32[4]{0})", "int32[4]{0}", "n", "y"},
		{y + "CONCATENATION(x, x, x, x, x)", "(x", "(x, x", "y"},
		{floatY + "ADD(f, f, fused_activation_function=RELU)", "RELU", "TANH", "y"},
		{floatY + "CONV_2D(f, int8[2,1,1,2]<1>{1}, float32[2]{0})", "CONV", "DEPTHWISE_CONV", "y"},
		{floatY + "CONV_2D(f, int8[2,1,1,2]<1>{1}, float32[2]{0})", ", float32[2]{0}", "", "y"},
		{floatY + "FULLY_CONNECTED(f, int4[2,2]<1>{1})", "[2,2]", "[2,3]", "y"},
		{expand + floatY + "CONV_2D(f, w, float32[2]{0})", "int8", "int4", "w y"},
		{expand + floatY + "MUL(f, w)", "MUL", "POW", "w y"},
		{"h: resource[] = VAR_HANDLE() y: float32[2] = READ_VARIABLE(h)", "float32", "int32", "h y"},
	} {
		off := func(ops string) []string { return namesOff(litert.Cost(golden.Parse(t, inputs+ops+"}"), 0, nil)) }
		if before, after := off(c.ops), off(strings.Replace(c.ops, c.from, c.to, 1)); len(before) > 0 || !slices.Equal(after, strings.Fields(c.want)) {
			t.Errorf("%s: it leaves %v, and %v after the change", c.ops, before, after)
		}
	}
}

// Each spelling of a dense layer was measured to take over 1.5 times as long as the one before.
func TestDenseLayersAreRanked(t *testing.T) {
	previous := 0.0
	for _, c := range []struct{ activations, weights, bias string }{
		{"int8[64,256]<1>", "int8[256,256]<1>", "int32[256]<1>"},
		{"int16[64,256]<1>", "int8[256,256]<1>", "int32[256]<1>"},
		{"int16[64,256]<1>", "int8[256,256]<1>", "int64[256]<1>"},
	} {
		m := golden.Parse(t, "func f(x: "+c.activations+") { y: "+c.activations+" = FULLY_CONNECTED(x, "+c.weights+"{1}, "+c.bias+"{0}) return y }")
		time := litert.Cost(m, 0, nil).Time
		if time <= 1.5*previous {
			t.Errorf("%v takes %g s, and the one before %g", c, time, previous)
		}
		previous = time
	}
}

func TestExpandedWeightsTakeMemoryAndNoTime(t *testing.T) {
	const text = `func f(x: float32[1,10]) {
		w: float32[100,10] = DEQUANTIZE(int8[100,10]<1>{1})
		a: float32[1,100] = FULLY_CONNECTED(x, w)
		b: float32[1,100] = TANH(a)
		c: float32[1] = SUM(b, int32[1]{1})
		return c }`
	cost := litert.Cost(golden.Parse(t, text), 0, nil)
	if cost.ArenaBytes != 4*(10+1000+100+100) || cost.Peak.Name != "b" || cost.Time != cost.FloatTime {
		t.Errorf("got %+v, with the peak at %v", cost, cost.Peak)
	}
}

func TestRatesNameRealOps(t *testing.T) {
	for key := range cpuRates {
		if ops.Named(key.kind) == nil && xnnpackKernels[key.kind] == nil && key.kind != anyCopy && key.kind != anyOp {
			t.Errorf("%v names no op", key)
		}
	}
}

func TestNonsenseOperandsGetATime(t *testing.T) {
	for _, text := range []string{"int8[]<1>{1}", "int8[0,0]<1>{}", "int32[2]{-9, 9}", "float32[1,1,1,1,1,2]{1}", "float16[2]{1}"} {
		v := golden.Parse(t, "func f() { return "+text+" }").Funcs[0].Outputs[0]
		for _, row := range ops.All() {
			op := &ir.Op{Kind: row.Name}
			if row.Name == "CUSTOM" {
				op.Custom = "Convolution2DTransposeBias"
			}
			for _, operand := range row.Operands {
				op.Inputs = append(op.Inputs, map[bool]*ir.Value{false: v}[operand.Optional])
			}
			for range row.MinOutputs {
				op.Outputs = append(op.Outputs, &ir.Value{Tensor: ir.Tensor{Type: v.Type}})
			}
			m := &ir.Module{Funcs: []*ir.Func{{Ops: []*ir.Op{op}}}}
			for _, target := range []*Target{litert, gpu, edgeTPU} {
				if time := target.Cost(m, 0, nil).Time; math.IsNaN(time) || math.IsInf(time, 0) || time < 0 {
					t.Errorf("%s on %s takes %g on %s", row.Name, text, time, target.Name)
				}
			}
		}
	}
}

func TestCostFollowsTheInputsAndNotDeclaredOnes(t *testing.T) {
	m := golden.Parse(t, `func f(x: float32[1,8,8,2]) {
		y: float32[?,?,?,3] = CONV_2D(x, float32[3,1,1,2]{1}, float32[3]{0}, stride_w=1, stride_h=1) return y }`)
	if got := litert.Cost(m, 0, nil).MultiplyAdds; got != 8*8*2*3 {
		t.Errorf("got %d multiply-adds, want 384", got)
	}
}
