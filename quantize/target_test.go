package quantize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

func reread(t *testing.T, result *quantize.Result) *ir.Module {
	t.Helper()
	m, err := tflite.Read(result.Model)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Each model fits its target as it is, and tempts one rewrite to write an op that does not.
func TestAccuracyCostsNoOpItsTarget(t *testing.T) {
	const pool = "AVERAGE_POOL_2D(x, filter_width=4, filter_height=4, stride_w=4, stride_h=4, padding=VALID)"
	for _, c := range []struct {
		target, scheme, shape, body string
		minSQNR                     *float64
	}{
		{target: "edgetpu", shape: "[1,8]", body: "y: $T = HARD_SWISH(x)"},
		{target: "edgetpu", shape: "[1,8]", body: "y: $T = GELU(x)"},
		{target: "edgetpu", shape: "[3,2]", body: "a: $T = TANH(x)\n b: $T = MUL(a, float32[2]{1, 2})\n y: $T = ADD(b, float32[2]{3, 4})"},
		{target: "ethos-u", shape: "[1,8,8,2]", body: "y: float32[1,2,2,2] = " + pool},
		{target: "ethos-u", shape: "[2,4,4,2]", body: "y: float32[2,1,1,2] = " + pool},
		{target: "ethos-u", scheme: "int16x8", shape: "[1,4,4,4]", body: "y: float32[1,4,4] = SUM(x, int32[1]{3})"},
		{target: "ethos-u", shape: "[1,4,4]", body: "a: $T = TANH(x)\n y: $T = BATCH_MATMUL(a, x)", minSQNR: new(60.0)},
	} {
		m := golden.Parse(t, strings.ReplaceAll("func main(x: $T) {\n"+c.body+"\nreturn y }", "$T", "float32"+c.shape))
		recipe := quantize.Recipe{Target: c.target, Scheme: c.scheme}
		if c.minSQNR == nil { // With the methods given, plain min/max cannot win.
			recipe.Methods = new(slices.DeleteFunc(quantize.Methods(), func(method string) bool { return method == "wide-stream" }))
		}
		result := mustRun(t, m, samplesOf(t, m, 32, 1, uniform), quantize.Options{Recipe: recipe, MinSQNR: c.minSQNR})
		if found := target.Named(c.target).Check(reread(t, result)); found != nil {
			t.Errorf("%s on %s: %v", c.body, c.target, found)
		}
	}
}

// The NPU has these ops in int16 and its host has not, so a form that the NPU leaves must be narrower.
func TestTypeThatOnlyTheNPUHas(t *testing.T) {
	for body, want := range map[string]ir.DType{
		"y: float32[1,4,4,2] = GATHER(x, int32[1]{0}, axis=0)":     ir.Int16,
		"y: float32[1,1,4,2] = GATHER(x, int32[1]{2}, axis=1)":     ir.Int8,
		"y: float32[1,8,8,2] = RESIZE_BILINEAR(x, int32[2]{8})":    ir.Int16,
		"y: float32[1,12,12,2] = RESIZE_BILINEAR(x, int32[2]{12})": ir.Int8,
	} {
		m := golden.Parse(t, "func main(x: float32[1,4,4,2]) {\n"+body+"\nreturn y }")
		opts := quantize.Options{Recipe: quantize.Recipe{Target: "ethos-u85", Scheme: "int16x8"}, Effort: "fast"}
		written := reread(t, mustRun(t, m, samplesOf(t, m, 4, 1, uniform), opts))
		for _, op := range written.Funcs[0].Ops {
			if op.Kind != "QUANTIZE" && op.Outputs[0].DType != want {
				t.Errorf("%s: got %s in %s; want %s", body, op.Kind, op.Outputs[0].DType, want)
			}
		}
	}
}

func TestMicroFilesSuitCMSIS(t *testing.T) {
	const lstm = `h: float32[1,1] state
		c: float32[1,1] state
		y: $T = UNIDIRECTIONAL_SEQUENCE_LSTM(x, $W, $W, $W, $W, $W, $W, $W, $W, _, _, _, $B, $B, $B, $B, _, _, h, c, _, _, _, _,
			fused_activation_function=TANH)`
	for _, c := range []struct {
		scheme, shape, body, want string
		sequence                  int
	}{
		{"int16x8", "[1,2]", "y: $T = FULLY_CONNECTED(x, float32[2,2]{1, 2, 0.001, 0.003})", "CONV_2D", 0},
		{"int8", "[2,2,2,2,2]", "y: $T = TRANSPOSE(x, int32[5]{0, 3, 1, 2, 4})", "int8[2,2,4,2]", 0},
		{"int4", "[1,2,2,3]", "y: $T = DEPTHWISE_CONV_2D(x, float32[1,1,1,3]{1, 2, 3}, stride_w=1, stride_h=1, depth_multiplier=1)", "int8[1,1,1,3]", 0},
		{"int4", "[1,2,2,2]", "y: $T = DEPTHWISE_CONV_2D(x, float32[1,1,1,2]{1, 2}, stride_w=1, stride_h=1, depth_multiplier=1)", "int4[1,1,1,2]", 0},
		{"int8", "[1,3,1]", lstm, "c: int16[1,1]", 0},
		{"int8", "[1,3,1]", lstm, "c: float32[1,1] state", 4},
		{"int8", "[1,1,1]", lstm, "c: float32[1,1] state", 0},
	} {
		fill := strings.NewReplacer("$T", "float32"+c.shape, "$W", "float32[1,1]{1}", "$B", "float32[1]{0}")
		m := golden.Parse(t, fill.Replace("func main(x: $T) {\n"+c.body+"\nreturn y }"))
		data := bind(t, m, drawn(t, m, 32, 1, uniform), dataset.Options{SequenceLength: c.sequence})
		result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Target: "micro", Scheme: c.scheme}})
		if text := ir.Format(reread(t, result)); result.Missed != nil || !strings.Contains(text, c.want) || result.Accuracy.WorstSQNR() < 30 {
			t.Errorf("got %q, %.1f dB and\n%s\nwant %q in it", result.Missed, result.Accuracy.WorstSQNR(), text, c.want)
		}
	}
}

func TestMasksStayOnTheU85(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,4], mask: int32[1,4]) {
		same: int32[1,4] = GATHER_ND(mask, int32[1,4,2]{0, 0, 0, 1, 0, 2, 0, 3})
		kept: float32[1,4] = CAST(same)
		y: float32[1,4] = MUL(x, kept)
		return y
	}`)
	arrays := map[string]ir.Tensor{
		"x":    ir.NewTensor(ir.Shape{2, 1, 4}, []float32{1, -1, 0.5, 0.25, -0.5, 1, 0.75, -1}),
		"mask": ir.NewTensor(ir.Shape{2, 1, 4}, []int32{1, 1, 1, 0, 1, 0, 0, 1}),
	}
	result := mustRun(t, m, bind(t, m, arrays, dataset.Options{}), quantize.Options{Recipe: quantize.Recipe{Target: "ethos-u85"}, Effort: "fast"})
	if found := target.Named("ethos-u85").Check(reread(t, result)); found != nil || result.Accuracy.WorstSQNR() < 35 {
		t.Errorf("got %v and %.1f dB in\n%s", found, result.Accuracy.WorstSQNR(), ir.Format(reread(t, result)))
	}
}

func TestAdviceIsNotToDoWhatWasJustDone(t *testing.T) {
	m, data, _ := fashion(t)
	recipe := quantize.Recipe{Target: "ethos-u", Rules: []quantize.Rule{{Op: "SOFTMAX", Precision: "float"}}}
	warnings := mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: recipe}).Warnings
	if len(warnings) != 3 || slices.ContainsFunc(warnings, func(w string) bool { return !strings.Contains(w, "--keep-float") }) {
		t.Errorf("got %q", warnings)
	}
}
