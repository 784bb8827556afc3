package quantize_test

import (
	"strings"
	"testing"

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
			recipe.Methods = new(quantize.Methods())
		}
		result := mustRun(t, m, samplesOf(t, m, 32, 1, uniform), quantize.Options{Recipe: recipe, MinSQNR: c.minSQNR})
		if found := target.Named(c.target).Check(reread(t, result)); found != nil {
			t.Errorf("%s on %s: %v", c.body, c.target, found)
		}
	}
}
