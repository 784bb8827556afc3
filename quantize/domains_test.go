package quantize_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/runtime"
)

// Each operand spans decades, so that rounding takes some of its values to zero or beyond. The result is returned
// in float, where no QUANTIZE can hide an infinity.
func TestRoundedOperandsStayInTheirDomain(t *testing.T) {
	const square = "s: $T = MUL(x, x)\n"
	decades := func(r *rand.Rand, _, i int) float32 { return float32(math.Pow(10, -3*r.Float64())) * float32(1-i%2*2) }
	floatSub := []quantize.Rule{{Op: "SUB", Precision: "float"}, {Op: "LOG", Precision: "float"}}
	for _, c := range []struct {
		body  string
		rules []quantize.Rule
		guard string
	}{
		{square + "y: $T = LOG(s)", floatSub, "MAXIMUM"},
		{square + "y: $T = DIV(x, s)", nil, "MAXIMUM"},
		{square + "y: $T = FLOOR_MOD(x, s)", nil, "MAXIMUM"},
		{square + "y: $T = POW(s, float32[]{-0.25})", nil, "MAXIMUM"},
		{square + "y: $T = RSQRT(s)", []quantize.Rule{{Op: "RSQRT", Precision: "float"}}, "MAXIMUM"},
		{square + "n: $T = MUL(s, float32[]{-2})\n y: $T = DIV(x, n)", nil, "MINIMUM"},
		{"t: $T = TANH(x)\n y: $T = DIV(x, t)", nil, "ADD"},
		{square + "t: $T = TANH(s)\n d: $T = SUB(s, t)\n e: $T = ADD(d, float32[]{1e-6})\n y: $T = SQRT(e)",
			append(floatSub, quantize.Rule{Op: "ADD", Precision: "float"}), "MAXIMUM"},
		{square + "t: $T = TANH(s)\n d: $T = SUB(s, t)\n e: $T = ADD(d, float32[]{1e-6})\n y: $T = RSQRT(e)",
			[]quantize.Rule{{Name: "d", Precision: "int16"}, {Name: "e", Precision: "int16"}, {Name: "y", Precision: "int16"}, {Name: "t", Precision: "int16"}}, "MAXIMUM"},
		{square + "y: $T = SQRT(s)", nil, ""},
		{square + "e: $T = ADD(s, float32[]{1e-6})\n y: $T = DIV(x, e)", []quantize.Rule{{Op: "ADD", Precision: "float"}}, ""},
	} {
		m := golden.Parse(t, strings.ReplaceAll("func main(x: $T) {\n"+c.body+"\nreturn y }", "$T", "float32[1,256]"))
		result := mustRun(t, m, samplesOf(t, m, 8, 1, decades), quantize.Options{Recipe: quantize.Recipe{InputType: "int8", Rules: c.rules}, Effort: "fast"})
		written, guard := reread(t, result), ""
		if i := slices.IndexFunc(graph.Ops(written), func(op *ir.Op) bool { return op.Outputs[0].Name == "y/operand" }); i >= 0 {
			guard = graph.Ops(written)[i].Kind
		}
		x := ir.Quantize(written.Funcs[0].Inputs[0].Type, drawn(t, m, 1, 2, decades)["x"].Floats())
		if y := runOnce(t, written, x); guard != c.guard || !graph.Finite(y...) {
			t.Errorf("%s\ngot the guard %q, want %q; all finite: %t", c.body, guard, c.guard, graph.Finite(y...))
		}
	}
}

func runOnce(t *testing.T, m *ir.Module, x ir.Tensor) []float32 {
	t.Helper()
	program, err := runtime.Compile(m, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.NewInstance().Run(t.Context(), m.Funcs[0], []ir.Tensor{x})
	if err != nil {
		t.Fatal(err)
	}
	return results[0].Floats()
}

func TestSumBetweenFloatOpsStaysFloat(t *testing.T) {
	m := golden.Parse(t, strings.ReplaceAll(`func main(x: $T) {
		z: $T = MUL(x, float32[]{8})
		power: $T = EXP(z)
		sum: $T = ADD(power, float32[1,4]{1, 1.5, 1, 2})
		softplus: $T = LOG(sum)
		gate: $T = TANH(softplus)
		y: $T = MUL(z, gate)
		return y }`, "$T", "float32[16,4]"))
	for _, effort := range []string{"fast", "standard"} {
		result := mustRun(t, m, samplesOf(t, m, 32, 1, uniform), quantize.Options{Recipe: quantize.Recipe{Target: "micro"}, Effort: effort})
		if got := result.Accuracy.WorstSQNR(); got < 35 || len(result.Exceptions) != 3 {
			t.Errorf("%s: got %.1f dB with %v in float; want 35 dB, with EXP, ADD and LOG", effort, got, result.Exceptions)
		}
	}
}

// Only the last row is flat, and the int8 kernel aborts on it.
func TestOneFlatRowWidensASoftmax(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[4,600]) { y: float32[4,600] = SOFTMAX(x, beta=20) return y }")
	data := samplesOf(t, m, 16, 1, func(r *rand.Rand, _, i int) float32 { return uniform(r, 0, 0) * float32(1-i/1800) })
	for target, want := range map[string]ir.DType{"litert": ir.Float32, "micro": ir.Int16, "ethos-u": ir.Int16, "edgetpu": ir.Float32} {
		for _, effort := range []string{"fast", "standard"} {
			result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Target: target}, Effort: effort})
			if got := result.Exceptions; len(got) != 1 || got[0].Precision != want || result.Missed != nil || result.Accuracy.WorstSQNR() < 15 {
				t.Errorf("%s, %s: got %v, %q and %.1f dB; want %s", target, effort, got, result.Missed, result.Accuracy.WorstSQNR(), want)
			}
		}
	}
}
