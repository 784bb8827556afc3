package quantize_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

// unevenGates has a large and a small hard swish, whose channels differ much in size. Equalizing splits each,
// if the model has enough weights to make up for the added ops.
func unevenGates(t *testing.T) *ir.Module {
	const conv = "stride_w=1, stride_h=1, padding=VALID"
	return withRandomWeights(golden.Parse(t, `func main(x: float32[1,32,32,1]) {
		a: float32[1,32,32,4] = CONV_2D(x, float32[4,1,1,1]{40, 1, -0.8, 0.5}, float32[4]{0, 0, 0, 0}, `+conv+`)
		b: float32[1,32,32,4] = HARD_SWISH(a)
		c: float32[1,4,4,4] = CONV_2D(b, float32[4,1,1,4]{0.1, 80, 0, 90, 0, 1, -2, 1, 0.01, -1, 1, 2, 0, 2, 1, -1}, float32[4]{0, 0, 0, 0},
			stride_w=8, stride_h=8, padding=VALID)
		d: float32[1,4,4,4] = HARD_SWISH(c)
		e: float32[1,4,4,2] = CONV_2D(d, float32[2,1,1,4]{0.01, 1, -1, 1, 0, 2, 1, -1}, float32[2]{0, 0}, `+conv+`)
		w: float32[256,32] = {1}
		y: float32[1,256] = FULLY_CONNECTED(e, w, _)
		return y
	}`), 1, "w")
}

func TestRAMLimitGivesUpOnlyTheSiteAtThePeak(t *testing.T) {
	m := unevenGates(t)
	data, opts := samplesOf(t, m, 64, 1, uniform), quantize.Options{Recipe: quantize.Recipe{Target: "micro"}}
	free := mustRun(t, m, data, opts)
	wantSaid(t, free, "With `--effort fast` the file takes about", "less RAM")

	opts.MaxRAM = free.Cost.ArenaBytes - 1000
	fitted := mustRun(t, m, data, opts)
	if fitted.Missed != nil || fitted.Cost.ArenaBytes > opts.MaxRAM || len(fitted.Recipe.Decisions["equalize"]) != 1 {
		t.Errorf("got %v%q, with the decisions %v in place of %v", fitted, fitted.Missed, fitted.Recipe.Decisions, free.Recipe.Decisions)
	}
	if replayed := mustRun(t, m, data, quantize.Options{Recipe: fitted.Recipe}); !bytes.Equal(replayed.Model, fitted.Model) {
		t.Error("the recipe gives another file")
	}

	opts.MaxRAM = 4000
	if missed := mustRun(t, m, data, opts).Missed; len(missed) != 1 || !strings.Contains(missed[0], `at its peak in HARD_SWISH "b"`) {
		t.Errorf("got %q", missed)
	}
}

func TestFlashLimitNarrowsSomeWeights(t *testing.T) {
	m, data, _ := fashion(t)
	for name, opts := range map[string]quantize.Options{
		"default": {}, "fast on micro": {Effort: "fast", Recipe: quantize.Recipe{Target: "micro"}}, "dynamic": {Recipe: quantize.Recipe{Scheme: "dynamic"}},
	} {
		samples := data
		if name == "dynamic" {
			samples = nil
		}
		opts.MaxFlash = 26_000
		result := mustRun(t, m, samples, opts)
		types := lists.Map(result.Weights, func(w quantize.Weights) ir.DType { return w.Type })
		if result.Missed != nil || result.Bytes > opts.MaxFlash || !slices.Contains(types, ir.Int4) || !slices.Contains(types, ir.Int8) {
			t.Errorf("%s: got %d bytes: %v%q", name, result.Bytes, result, result.Missed)
		}
	}
	result := mustRun(t, m, data, quantize.Options{Effort: "fast", MaxFlash: 5000})
	if len(result.Missed) != 1 || !strings.Contains(result.Missed[0], "CONV_2D") || result.Accuracy.Grade != "missed" {
		t.Errorf("got %q", result.Missed)
	}
}

func TestBudgetStaysWithinTheLimits(t *testing.T) {
	m := unevenGates(t)
	data, opts := samplesOf(t, m, 64, 1, uniform), quantize.Options{Effort: "fast", Recipe: quantize.Recipe{Target: "micro"}}
	plain := mustRun(t, m, data, opts)
	opts.MinSQNR, opts.MaxRAM = new(60.0), plain.Cost.ArenaBytes+2000
	result := mustRun(t, m, data, opts)
	if result.Cost.ArenaBytes > opts.MaxRAM || len(result.Widening.Ops) == 0 || len(result.Missed) != 1 {
		t.Errorf("got %v%q", result, result.Missed)
	}
}

// MEAN has a scale of its own, which gains nothing on values that are alike over the image, and is slow on a Cortex-M.
func TestAMethodMustEarnItsTime(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,16,16,8]) {
		y: float32[1,1,1,8] = AVERAGE_POOL_2D(x, filter_width=16, filter_height=16, stride_w=16, stride_h=16, padding=VALID)
		return y
	}`)
	data := samplesOf(t, m, 64, 1, func(_ *rand.Rand, sample, i int) float32 { return float32((sample*37+i%8*11)%101) / 101 })
	run := func(opts quantize.Options) float64 {
		opts.Recipe.Target = "micro"
		return mustRun(t, m, data, opts).Cost.Time
	}
	fast, simplified := run(quantize.Options{Effort: "fast"}), run(quantize.Options{Recipe: quantize.Recipe{Methods: &[]string{"simplify"}}})
	if chosen := run(quantize.Options{}); chosen > fast || simplified < 1.5*fast {
		t.Errorf("the default takes %v instructions, fast %v and the simplified graph %v", chosen, fast, simplified)
	}
}

// Every eighth row is large, so one scale starves the others, where a scale for each row does not.
func TestBudgetBuysTheCheapestPrecisionOnTheTarget(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, `func main(x: float32[16,128]) {
		w: float32[128,128] = {1}
		h: float32[16,128] = FULLY_CONNECTED(x, w, _)
		y: float32[16,128] = L2_NORMALIZATION(h)
		return y
	}`), 0.1, "w")
	data := samplesOf(t, m, 32, 1, func(r *rand.Rand, _, i int) float32 { return uniform(r, 0, 0) * []float32{60, 1}[min(i/128%8, 1)] })
	for target, dynamic := range map[string]bool{"litert": true, "micro": false} {
		recipe := quantize.Recipe{Target: target, InputType: "float32", OutputType: "float32"}
		result := mustRun(t, m, data, quantize.Options{Recipe: recipe, MinSQNR: new(30.0)})
		if result.Missed != nil || (result.Scheme == "dynamic") != dynamic || !dynamic && len(result.Exceptions) == 0 {
			t.Errorf("on %s, got %v%q", target, result, result.Missed)
		}
		if replayed := mustRun(t, m, data, quantize.Options{Recipe: result.Recipe}); !bytes.Equal(replayed.Model, result.Model) {
			t.Errorf("on %s, the recipe gives another file", target)
		}
	}
}

func TestDynamicIsAPrecisionWhereFloatIsAllowed(t *testing.T) {
	m, data, _ := fashion(t)
	recipe := quantize.Recipe{Rules: []quantize.Rule{{Op: "FULLY_CONNECTED", Precision: "dynamic"}}}
	result := mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: recipe})
	if len(result.Exceptions) != 1 || !result.Exceptions[0].Dynamic || len(result.Weights) != 1 {
		t.Errorf("got %v", result)
	}
	recipe.Target = "micro"
	if _, err := quantize.Run(t.Context(), m, data, quantize.Options{Recipe: recipe}); err == nil || !strings.Contains(err.Error(), "give the rule int16") {
		t.Errorf("got %v", err)
	}
}

func TestFastSpellings(t *testing.T) {
	dense := func(depth string) string {
		return "func main(x: float32[1," + depth + "]) {\n w: float32[1," + depth + "] = {1}\n y: float32[1,1] = FULLY_CONNECTED(x, w, float32[1]{0.5})\n return y }"
	}
	const product = "func main(x: float32[1,4,4]) {\n a: float32[1,4,4] = ADD(x, float32[]{0.5})\n y: float32[1,4,4] = BATCH_MATMUL(x, a)\n return y }"
	const depthwise = `func main(x: float32[1,4,4,32]) {
		w: float32[1,3,3,32] = {1}
		y: float32[1,4,4,32] = DEPTHWISE_CONV_2D(x, w, stride_w=1, stride_h=1, depth_multiplier=1)
		return y
	}`
	biasIs := func(dtype ir.DType) func(*ir.Op) bool {
		return func(op *ir.Op) bool { return op.Inputs[2].DType == dtype }
	}
	for name, c := range map[string]struct {
		model, kind string
		recipe      quantize.Recipe
		holds       func(*ir.Op) bool
	}{
		// 515 weights of 127 steps, times 32,768, leave room for this bias under 2^31, and 517 do not.
		"a sum that fits":     {dense("515"), "FULLY_CONNECTED", quantize.Recipe{Scheme: "int16x8"}, biasIs(ir.Int32)},
		"one that may not":    {dense("517"), "FULLY_CONNECTED", quantize.Recipe{Scheme: "int16x8"}, biasIs(ir.Int64)},
		"a sum for CMSIS-NN":  {dense("8"), "FULLY_CONNECTED", quantize.Recipe{Scheme: "int16x8", Target: "micro"}, biasIs(ir.Int64)},
		"a product":           {product, "BATCH_MATMUL", quantize.Recipe{}, func(op *ir.Op) bool { return op.Inputs[1].ZeroPoint() == 0 }},
		"a product for Micro": {product, "BATCH_MATMUL", quantize.Recipe{Target: "micro"}, func(op *ir.Op) bool { return op.Inputs[1].ZeroPoint() != 0 }},
		"a depthwise layer":   {depthwise, "DEPTHWISE_CONV_2D", quantize.Recipe{Scheme: "dynamic"}, func(op *ir.Op) bool { return !op.Inputs[1].Const() }},
	} {
		m := golden.Parse(t, c.model)
		written := reread(t, mustRun(t, m, samplesOf(t, m, 16, 1, uniform), quantize.Options{Effort: "fast", Recipe: c.recipe}))
		if !slices.ContainsFunc(written.Funcs[0].Ops, func(op *ir.Op) bool { return op.Kind == c.kind && c.holds(op) }) {
			t.Errorf("%s: got\n%s", name, ir.FormatBrief(written))
		}
	}
}
