package quantize_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

func TestSchemes(t *testing.T) {
	m, data, test := fashion(t)
	for name, c := range map[string]struct {
		recipe    quantize.Recipe
		leastSQNR float64
		mostBytes int
	}{
		"int8":            {quantize.Recipe{}, 33, 32_000},
		"int16x8":         {quantize.Recipe{Scheme: "int16x8", InputType: "int16", OutputType: "int16"}, 38, 34_000},
		"int4":            {quantize.Recipe{Scheme: "int4"}, 12, 23_000},
		"dynamic":         {quantize.Recipe{Scheme: "dynamic"}, 35, 32_000},
		"weight-only":     {quantize.Recipe{Scheme: "weight-only"}, 35, 34_000},
		"4-bit blocks":    {quantize.Recipe{Scheme: "weight-only", WeightBits: 4, BlockSize: 32}, 12, 34_000},
		"float16":         {quantize.Recipe{Scheme: "float16"}, 60, 54_000},
		"raw pixels":      {quantize.Recipe{InputType: "uint8", FoldStd: []float64{255}}, 33, 32_000},
		"4 bits on Micro": {quantize.Recipe{Scheme: "int4", Target: "micro"}, 12, 32_000},
		"microcontroller": {quantize.Recipe{Target: "micro"}, 33, 32_000},
	} {
		result := mustRun(t, m, data, quantize.Options{Recipe: c.recipe, Effort: "fast", Eval: test})
		if result.Accuracy.WorstSQNR() < c.leastSQNR || result.Bytes > c.mostBytes || len(result.Exceptions)+len(result.Missed) > 0 {
			t.Errorf("%s: %d bytes, %v%q", name, result.Bytes, result, result.Missed)
		}
		if input := result.Ports[0]; c.recipe.FoldStd != nil && (input.Scale != 1 || input.ZeroPoint != 0) {
			t.Errorf("%s: the input is %+v", name, input)
		}
	}
}

func TestSameBytesForAnyThreadsAndFromTheSavedRecipe(t *testing.T) {
	m, data, test := fashion(t)
	before := ir.Format(m)
	first := mustRun(t, m, data, quantize.Options{Runtime: runtime.Options{Threads: 1}})
	if second := mustRun(t, m, data, quantize.Options{Runtime: runtime.Options{Threads: 3}, Eval: test}); !bytes.Equal(first.Model, second.Model) {
		t.Error("more threads, or evaluation samples, changed the model")
	}
	var saved strings.Builder
	if err := first.Recipe.Write(&saved); err != nil {
		t.Fatal(err)
	}
	recipe, err := readRecipe(t, saved.String())
	if err != nil {
		t.Fatal(err)
	}
	if again := mustRun(t, m, data, quantize.Options{Recipe: recipe}); !bytes.Equal(first.Model, again.Model) || again.Guard != nil {
		t.Errorf("this recipe searched again, or gave other bytes:\n%s", &saved)
	}
	if ir.Format(m) != before {
		t.Error("the float model was changed")
	}
}

func TestStoredStatisticsStandForSamples(t *testing.T) {
	m, data, test := fashion(t)
	stats, err := calibrate.Run(t.Context(), m, data, calibrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	direct := mustRun(t, m, data, quantize.Options{Effort: "fast"})
	if stored := mustRun(t, m, nil, quantize.Options{Effort: "fast", Stats: stats}); !bytes.Equal(direct.Model, stored.Model) {
		t.Error("statistics gave another model than their samples")
	}
	result := mustRun(t, m, nil, quantize.Options{Stats: stats, Eval: test})
	if !strings.Contains(result.String(), "weights were not fitted") || len(result.Exceptions) > 0 || result.Accuracy.WorstSQNR() < 33 {
		t.Errorf("got %v", result)
	}
}

func TestRefusals(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,4]) {\ny: float32[1,4] = CUMSUM(x, int32[]{1})\nz: float32[1,4] = ADD(y, x)\nreturn z\n}")
	data := samplesOf(t, m, 16, 1, uniform)
	quantized, err := tflite.Read(mustRun(t, m, data, quantize.Options{}).Model)
	if err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]struct {
		model *ir.Module
		data  dataset.Data
		opts  quantize.Options
	}{
		"already quantized":           {quantized, data, quantize.Options{}},
		"needs samples":               {m, nil, quantize.Options{}},
		"CUMSUM  y  it has no int8":   {m, data, quantize.Options{Recipe: quantize.Recipe{FullInteger: true}}},
		"read for the task detection": {m, data, quantize.Options{Task: "detection"}},
		`did you mean "refit"`:        {m, data, quantize.Options{Without: []string{"refitt"}}},
		"no float input has that":     {m, data, quantize.Options{Recipe: quantize.Recipe{InputRanges: map[string][2]float64{"w": {0, 1}}}}},
		"include 0":                   {m, data, quantize.Options{Recipe: quantize.Recipe{InputRanges: map[string][2]float64{"x": {1, 2}}}}},
		"keeps activations in float":  {m, nil, quantize.Options{Recipe: quantize.Recipe{Scheme: "dynamic", InputType: "int8"}}},
		"serve the schemes dynamic":   {m, data, quantize.Options{Recipe: quantize.Recipe{WeightBits: 4}}},
		"can only be float":           {m, nil, quantize.Options{Recipe: quantize.Recipe{Scheme: "dynamic", Rules: []quantize.Rule{{Precision: "int8"}}}}},
		"does not run the scheme":     {m, data, quantize.Options{Recipe: quantize.Recipe{Scheme: "int16x8", Target: "edgetpu"}}},
		"one float input of rank 4":   {m, data, quantize.Options{Recipe: quantize.Recipe{FoldMean: []float64{1}}}},
		"so that some can be held ou": {m, samplesOf(t, m, 3, 1, uniform), quantize.Options{MinSQNR: new(20.0)}},
	} {
		if _, err := quantize.Run(t.Context(), c.model, c.data, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestCancelling(t *testing.T) {
	m, data, _ := fashion(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	progress := func(stage string, _, _ int) {
		if stage == "fitting weights" {
			cancel()
		}
	}
	if _, err := quantize.Run(ctx, m, data, quantize.Options{Runtime: runtime.Options{Progress: progress}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
