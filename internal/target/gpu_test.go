package target

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

func TestGPURespellingsKeepEveryValue(t *testing.T) {
	short := strings.NewReplacer("$8", "<0.0625:3>", "$W", "<0.015625, 0.0078125, axis=0>{1}")
	for _, c := range []struct{ inputs, op string }{
		{"x: int8[1,3,1]$8", "int8[3]$8 = SQUEEZE(x)"},
		{"x: int8[2,3]$8", "int8[2]$8, z: int8[2]$8, w: int8[2]$8 = UNPACK(x, axis=-1, num=3)"},
		{"x: int8[5,2]$8", "int8[3,2]$8, z: int8[2,2]$8 = SPLIT_V(x, int32[2]{3, 2}, int32[]{0}, num_splits=2)"},
		{"x: int8[1]$8", "int8[]$8 = SQUEEZE(x)"},
		{"x: float32[2,3]", "float32[2,2] = FULLY_CONNECTED(x, x, float32[2]{1, -1}, fused_activation_function=RELU)"},
		{"x: int8[3]$8", "int8[3,1]$8 = EXPAND_DIMS(x, int32[]{1})"},
		{"x: int8[2,3]$8, z: int8[]$8", "int8[2,3]$8 = SUB(z, x)"},
		{"", "float32[2,3] = DEQUANTIZE(int8[2,3]$W)"},
		{"", "float32[3,4,2] = DEQUANTIZE(int4[3,4,2]<0.25, 0.125, axis=2>{1})"},
		{"", "float32[5] = DEQUANTIZE(int8[5]$8{1})"},
		{"x: int8[2,4,3]$8", "int8[2,2,2,3]$8 = GATHER(x, int64[2,2]{3, 0, 1, 1}, axis=-2)"},
		{"x: int8[4,3]$8", "int8[3]$8 = GATHER(x, int32[]{2})"},
		{"x: int8[2,3]$8", "int8[3,5]$8 = MIRROR_PAD(x, int32[2,2]{1, 0, 0, 2}, mode=REFLECT)"},
		{"x: int8[3]$8", "int8[4]$8 = PADV2(x, int32[1,2]{1, 0}, int8[]$8{1})"},
		{"x: int8[40]$8", "int8[40]<0.01:-20> = RELU_0_TO_1(x)"},
		{"x: int8[3]$8", "int8[3]$8 = SELECT(bool[3]{true, false, true}, x, int8[3]$8{1})"},
		{"x: int8[3,4,5]$8", "int8[2]$8 = STRIDED_SLICE(x, int32[3]{-1, 1, 2}, int32[3]{0}, int32[3]{1, 2, 1}, end_mask=3, shrink_axis_mask=5)"},
		{"x: int8[1,3,2,2]$8", "int8[1,3,2,2]$8 = TRANSPOSE_CONV(int32[4]{1, 3, 2, 2}, int8[2,2,2,2]$W, x, stride_w=1, stride_h=1, fused_activation_function=RELU)"},
	} {
		result := map[bool]string{false: "y", true: "z"}[strings.Contains(c.op, "z:")]
		m := golden.Parse(t, short.Replace("func f("+c.inputs+") { y: "+c.op+" return "+result+" }"))
		inputs := scramble(m)
		want := storedOutput(t, m.Clone(), inputs)
		if gpu.Check(m) == nil {
			t.Errorf("%s needs no respelling", c.op)
		}
		if err := gpu.Mend(m); err != nil {
			t.Fatal(err)
		}
		if found := gpu.Check(m); found != nil || !bytes.Equal(storedOutput(t, m, inputs), want) {
			t.Errorf("%s gives other values, or has the findings %v, as\n%s", c.op, found, ir.FormatBrief(m))
		}
	}
}

func TestGPUReadsHalfFloatsAsConstants(t *testing.T) {
	m := golden.Parse(t, `func f(x: float32[1,2], n: int32[1]) {
		slopes: float32[2] = DEQUANTIZE(float16[2]{1})
		gain: float32[] = DEQUANTIZE(float16[]{1})
		a: float32[1,2] = PRELU(x, slopes)
		b: float32[1,2] = MUL(a, gain)
		picked: float32[1] = GATHER(slopes, n)
		return b, picked }`)
	if err := gpu.Mend(m); err != nil || len(m.Funcs[0].Ops) != 5 {
		t.Errorf("got %v, and\n%s", err, ir.Format(m))
	}
	if found := gpu.Check(m); len(found) != 1 || found[0].Output != "picked" {
		t.Errorf("got %v; want only the lookup", found)
	}
}

func namesOff(c cost.Estimate) []string {
	return lists.Map(c.Off, func(op cost.Op) string { return op.Name })
}

func TestAcceleratorsTakeOnePart(t *testing.T) {
	m := golden.Parse(t, `func f(x: float32[1,4]) {
		a: int8[1,4]<1> = QUANTIZE(x)
		b: int8[1,4]<1> = RELU(a)
		c: int8[1,4]<1> = LOG_SOFTMAX(b)
		d: int8[1,4]<1> = RELU(c)
		e: int8[1,4]<1> = TANH(d)
		g: int8[1,4]<1> = RELU6(e)
		return g }`)
	for target, want := range map[*Target][]string{gpu: {"a", "b", "c"}, edgeTPU: {"a", "c", "d", "e", "g"}} {
		if cost := target.Cost(m, 0, nil); !slices.Equal(namesOff(cost), want) || cost.Partitions != 1 || cost.Time < 2*handOver {
			t.Errorf("%s: got %+v; want %v on the CPU", target.Name, cost, want)
		}
	}
}

func TestClassifiersForLiteRTEndInAReshape(t *testing.T) {
	for op, want := range map[string]string{
		"y: int8[1,5]<1> = SQUEEZE(x, squeeze_dims={1, 2})": "RESHAPE", "y: int8[1,1,5]<1> = SQUEEZE(x, squeeze_dims={1})": "SQUEEZE",
	} {
		m := golden.Parse(t, "func f(x: int8[1,1,1,5]<1>) { "+op+" return y }")
		if err := litert.Mend(m); err != nil || m.Funcs[0].Ops[0].Kind != want {
			t.Errorf("got %v, and\n%s", err, ir.Format(m))
		}
	}
}
