package quantize_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

var inBlocks = quantize.Recipe{WeightBits: 4, BlockSize: 32}

func languageModel(t *testing.T, name string) (*ir.Module, dataset.Data) {
	t.Helper()
	style := randomgraph.DecoderStyles[name]
	m, _ := randomgraph.Decoder(style)
	return m, bind(t, m, map[string]ir.Tensor{"tokens": style.Texts(24, 48)}, dataset.Options{})
}

func weightsIn(r *quantize.Result, dtype ir.DType) int {
	if at := slices.IndexFunc(r.Weights, func(w quantize.Weights) bool { return w.Type == dtype }); at >= 0 {
		return r.Weights[at].Count
	}
	return 0
}

func TestALanguageModelGetsDynamicInt8AndEachMatrixOnce(t *testing.T) {
	m, texts := languageModel(t, "tied")
	const weights = 96*64 + 2*(4*64*64+3*64*256)
	for _, data := range []dataset.Data{texts, nil} {
		r := mustRun(t, m, data, quantize.Options{})
		if r.Scheme != "dynamic" || weightsIn(r, ir.Int8) != weights || r.Bytes > 80_000+weights || (r.Continuation == nil) != (data == nil) {
			t.Errorf("%d bytes:\n%v", r.Bytes, r)
		}
	}
}

func TestEachMethodHelpsALanguageModel(t *testing.T) {
	m, texts := languageModel(t, "plain")
	all := []string{"rotate", "smooth", "compensate-rounding"}
	// The outliers are in the inputs, whose rounding counts only beside 8-bit weights.
	for i, recipe := range []quantize.Recipe{{}, {}, inBlocks} {
		sqnr := func(without []string) float64 {
			return mustRun(t, m, texts, quantize.Options{Recipe: recipe, Effort: "fast", Without: without}).Accuracy.Outputs[0].SQNR
		}
		if plain, alone := sqnr(all), sqnr(slices.Delete(slices.Clone(all), i, i+1)); alone < plain+1 {
			t.Errorf("%s alone gives %.1f dB, and no method %.1f", all[i], alone, plain)
		}
	}
}

func TestALanguageModelsRecipeGivesTheSameBytes(t *testing.T) {
	m, texts := languageModel(t, "plain")
	for _, opts := range []quantize.Options{{Recipe: inBlocks}, {MaxFlash: 180_000}} {
		opts.Runtime.Threads = 3
		first := mustRun(t, m, texts, opts)
		again := mustRun(t, m, texts, quantize.Options{Recipe: first.Recipe, Runtime: runtime.Options{Threads: 1}})
		if len(first.Recipe.Rules) == 0 || !bytes.Equal(first.Model, again.Model) {
			t.Errorf("the recipe %+v gives %d bytes, and then %d", first.Recipe, first.Bytes, again.Bytes)
		}
	}
}

func TestLimitsAndBudgetsChooseTheMix(t *testing.T) {
	m, texts := languageModel(t, "tied")
	sqnr := func(r *quantize.Result) float64 { return r.Accuracy.Outputs[0].SQNR }
	narrow := mustRun(t, m, texts, quantize.Options{Recipe: inBlocks, Effort: "fast"})
	limit, least := narrow.Bytes+30_000, sqnr(narrow)+2
	if r := mustRun(t, m, texts, quantize.Options{Recipe: inBlocks, MaxFlash: limit}); r.Bytes > limit || r.Bytes < limit-8000 || sqnr(r) < least {
		t.Errorf("within %d bytes: %d, and %.1f dB", limit, r.Bytes, sqnr(r))
	}
	if r := mustRun(t, m, texts, quantize.Options{Recipe: inBlocks, MinSQNR: &least}); len(r.Missed) > 0 || sqnr(r) < least || r.Bytes > limit {
		t.Errorf("for %.1f dB: %.1f, in %d bytes", least, sqnr(r), r.Bytes)
	}
	if r := mustRun(t, m, texts, quantize.Options{Recipe: inBlocks, MaxFlash: narrow.Bytes / 2}); len(r.Missed) != 1 {
		t.Errorf("a limit that no mix meets: %q", r.Missed)
	}
}

func TestRulesHoldForALanguageModel(t *testing.T) {
	m, texts := languageModel(t, "plain")
	head, recipe := graph.AsDecoder(m).Logits.Name, inBlocks
	for _, c := range []struct {
		rule quantize.Rule
		want ir.DType
	}{{quantize.Rule{Name: head, Precision: "float"}, ir.Float32}, {quantize.Rule{Name: head, WeightBits: 8}, ir.Int8}} {
		recipe.Rules = []quantize.Rule{c.rule}
		written, err := tflite.Read(mustRun(t, m, texts, quantize.Options{Recipe: recipe, Effort: "fast"}).Model)
		if err != nil {
			t.Fatal(err)
		}
		d := graph.AsDecoder(written)
		if got := graph.Link(d.Step.Func).Producer[d.Logits].Inputs[1].DType; got != c.want {
			t.Errorf("%+v gives the head %v", c.rule, got)
		}
	}
}

func TestWeightsOnAGridAreRecovered(t *testing.T) {
	for _, c := range []struct {
		recipe quantize.Recipe
		most   float32
		run    int
	}{{quantize.Recipe{}, 127, 0}, {quantize.Recipe{WeightBits: 4}, 7, 0}, {inBlocks, 7, 32}} {
		m, texts := languageModel(t, "tied")
		trained := map[string][]float32{}
		for _, op := range graph.Ops(m) {
			if op.Kind == "FULLY_CONNECTED" && trained[op.Inputs[1].Name] == nil {
				w := op.Inputs[1]
				trained[w.Name] = ir.View[float32](w.Data)
				for run := range slices.Chunk(trained[w.Name], map[bool]int{true: c.run, false: w.Shape[1]}[c.run > 0]) {
					// A power of two suits every kind of scale. It leaves the largest integers unused, as training may.
					scale := math.Exp2(math.Ceil(math.Log2(float64(max(slices.Max(run), -slices.Min(run)) / c.most))))
					for i, x := range run {
						run[i] = float32(math.Round(float64(x)/scale) * scale)
					}
				}
			}
		}
		r := mustRun(t, m, texts, quantize.Options{Recipe: c.recipe})
		written, err := tflite.Read(r.Model)
		if err != nil {
			t.Fatal(err)
		}
		for _, op := range graph.Ops(written) {
			if op.Kind == "FULLY_CONNECTED" && (op.Inputs[1].Quant == nil || !slices.Equal(op.Inputs[1].Floats(), trained[op.Inputs[1].Name])) {
				t.Errorf("%+v changed %s", c.recipe, op.Inputs[1].Name)
			}
		}
		if c.run > 0 {
			if warned := strings.Join(mustRun(t, m, nil, quantize.Options{Recipe: quantize.Recipe{WeightBits: 4}}).Warnings, "\n"); !strings.Contains(warned, "--block-size 32") {
				t.Errorf("rounding blocks again warns of %q", warned)
			}
		}
	}
}

func TestPrefillAndDecodeStoreACacheAlike(t *testing.T) {
	m, texts := languageModel(t, "tied")
	stored := map[string]quantize.Port{}
	for _, port := range mustRun(t, m, texts, quantize.Options{Recipe: quantize.Recipe{Scheme: "int8", InputType: "int8", OutputType: "int8"}, Effort: "fast"}).Ports {
		if first, seen := stored[port.Name]; strings.HasPrefix(port.Name, "kv_cache") && seen && (first.Scale != port.Scale || first.ZeroPoint != port.ZeroPoint) {
			t.Errorf("%+v differs from %+v", port, first)
		}
		stored[port.Name] = port
	}
}
