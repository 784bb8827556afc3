package quantize_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

func transformer(t *testing.T, style string, samples int) (*ir.Module, dataset.Data) {
	t.Helper()
	g := randomgraph.Transformer(randomgraph.Styles[style], samples)
	return g.Module, bind(t, g.Module, g.Samples, dataset.Options{})
}

// reshaping is a recipe with each transform, which compares nothing and fits nothing.
func reshaping(scheme string, more ...string) quantize.Recipe {
	methods := append(strings.Fields("simplify tight-ranges respell balance-heads split-outliers rotate smooth split-mean scale-rows"), more...)
	return quantize.Recipe{Scheme: scheme, Methods: &methods, Decisions: map[string][]int{"stage-norms": {-1}}}
}

func TestTransformsKeepWhatATransformerComputes(t *testing.T) {
	// Each of these must find something to do. The table and the tanh form of GELU are the only approximations.
	for _, c := range []struct {
		style  string
		recipe quantize.Recipe
		acts   string
	}{
		{"bert", reshaping("int8"), "balance-heads split-outliers rotate"},
		{"bert", reshaping("int8", "wide-stream"), "respell split-outliers smooth scale-rows"},
		{"gpt", reshaping("int8"), "balance-heads split-outliers rotate scale-rows"},
		{"gpt", reshaping("int16x8"), "respell balance-heads scale-rows"},
		{"gpt", reshaping("dynamic"), "balance-heads split-outliers smooth"},
		{"llama", reshaping("int8", "wide-stream"), "balance-heads split-outliers rotate smooth"},
		{"llama", reshaping("dynamic"), "balance-heads smooth"},
		{"keras", reshaping("int8"), "balance-heads split-outliers rotate"},
		{"onnx", reshaping("int8"), "respell balance-heads split-outliers rotate"},
	} {
		t.Run(c.style+"/"+c.recipe.Scheme, func(t *testing.T) {
			t.Parallel()
			m, data := transformer(t, c.style, 8)
			least := 80.0
			result := mustRun(t, m, data, quantize.Options{Recipe: c.recipe, AfterPass: func(pass string, after *ir.Module) {
				if pass == "scale-rows" {
					least = 33
				} else if (pass == "respell" || pass == "split-outliers") && c.style != "llama" {
					least = 60
				}
				if pass != "stage-norms" && !slices.Contains(strings.Fields(c.acts), pass) {
					return
				}
				if report, err := compare.Run(t.Context(), m, after, data, compare.Options{}); err != nil || report.WorstSQNR() < least {
					t.Errorf("after %s: %v\n%v", pass, err, report)
				}
			}})
			for method := range strings.FieldsSeq(c.acts) {
				if !slices.Contains(result.Methods, method) {
					t.Errorf("%s did nothing", method)
				}
			}
			if again := mustRun(t, m, data, quantize.Options{Recipe: result.Recipe}); !bytes.Equal(again.Model, result.Model) {
				t.Error("its recipe gives other bytes")
			}
		})
	}
}

func TestATiedTableIsStoredOnce(t *testing.T) {
	m, data := transformer(t, "gpt", 8)
	for _, recipe := range []quantize.Recipe{reshaping("int8", "refit"), reshaping("int16x8", "refit"), reshaping("dynamic", "compensate-rounding")} {
		result := mustRun(t, m, data, quantize.Options{Recipe: recipe})
		written, err := tflite.Read(result.Model)
		if err != nil {
			t.Fatal(err)
		}
		tables := slices.DeleteFunc(written.Values(), func(v *ir.Value) bool { return !v.Const() || !slices.Equal(v.Shape, ir.Shape{96, 64}) })
		for _, table := range tables {
			if table.DType != ir.Int8 || bytes.Count(result.Model, table.Data) != 1 || !bytes.Equal(table.Data, tables[0].Data) {
				t.Errorf("%s: the table %q is %s, or not the only one", recipe.Scheme, table.Name, table.DType)
			}
		}
		if len(tables) == 0 {
			t.Errorf("%s: there is no table", recipe.Scheme)
		}
	}
}

func TestLayersAreFollowedThroughRotation(t *testing.T) {
	for _, style := range []string{"gpt", "llama"} {
		m, data := transformer(t, style, 4)
		recipe := reshaping("int16x8")
		recipe.Decisions["rotate"] = mustRun(t, m, data, quantize.Options{Recipe: reshaping("int8")}).Recipe.Decisions["rotate"]
		written, err := tflite.Read(mustRun(t, m, data, quantize.Options{Recipe: recipe}).Model)
		if err != nil {
			t.Fatal(err)
		}
		turned := map[string]int{}
		for _, v := range written.Values() {
			if v.Origin != nil && v.Origin.Turned > 0 {
				turned[v.Origin.Name] = v.Origin.Turned
			}
		}
		report, err := compare.Run(t.Context(), m, written, data, compare.Options{Layers: true})
		if err != nil {
			t.Fatal(err)
		}
		followed := map[int]bool{}
		for _, l := range report.Layers {
			if followed[turned[l.Name]] = true; l.AccumulatedSQNR < 20 {
				t.Errorf("%s: %s %q has %.1f dB", style, l.Op, l.Name, l.AccumulatedSQNR)
			}
		}
		if !followed[16] || !followed[64] {
			t.Errorf("%s: the turned runs that were followed are %v; want a head's and the stream's", style, followed)
		}
	}
}

func TestTheDefaultMendsOnlyWhatTheUserLeftOpen(t *testing.T) {
	m, data := transformer(t, "llama", 16)
	mended := mustRun(t, m, data, quantize.Options{})
	if mended.Scheme != "dynamic" || mended.Accuracy.WorstSQNR() < 25 || !strings.Contains(strings.Join(mended.Notes, " "), "`--scheme int8` forbids") {
		t.Errorf("got\n%v", mended)
	}
	if again := mustRun(t, m, data, quantize.Options{Recipe: mended.Recipe}); !bytes.Equal(again.Model, mended.Model) {
		t.Error("its recipe gives other bytes")
	}
	for _, opts := range []quantize.Options{
		{Recipe: quantize.Recipe{Scheme: "int8"}}, {Recipe: quantize.Recipe{FullInteger: true}}, {Recipe: quantize.Recipe{OutputType: "int8"}}, {Effort: "fast"},
	} {
		result := mustRun(t, m, data, opts)
		widened := slices.ContainsFunc(result.Exceptions, func(e quantize.Exception) bool { return e.Precision == ir.Int16 || e.Dynamic })
		if result.Scheme != "int8" || widened || !strings.Contains(strings.Join(result.Warnings, " "), "to mend that, run again with `") {
			t.Errorf("%+v gives\n%v%q", opts.Recipe, result, result.Warnings)
		}
	}
}

func TestLogitsKeepTheirMeanAndTheirSteps(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, `func main(x: float32[1,4,32]) {
		w: float32[1024,32] = {0}
		logits: float32[1,4,1024] = FULLY_CONNECTED(x, w, _, keep_num_dims=true)
		return logits
	}`), 1, "w")
	w := m.Funcs[0].Ops[0].Inputs[1]
	w.Data = ir.NewTensor(w.Shape, lists.Map(w.Floats(), func(x float32) float32 { return x + 20 })).Data
	data := samplesOf(t, m, 16, 1, uniform)
	spread := func(methods ...string) float64 {
		result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Scheme: "int8", Methods: &methods}})
		x := drawn(t, m, 1, 1, uniform)["x"]
		x.Shape = x.Shape[1:]
		want, got := runOnce(t, m, x)[:1024], runOnce(t, reread(t, result), x)[:1024]
		if result.Accuracy.WorstSQNR() < 30 {
			t.Errorf("%v: the logits have moved: %v", methods, result)
		}
		errors := lists.Map(lists.Below(1024), func(i int) float32 { return got[i] - want[i] })
		return float64(slices.Max(errors) - slices.Min(errors))
	}
	if plain, split := spread("simplify"), spread("split-mean"); split > plain/4 {
		t.Errorf("a token's errors span %g, and %g without the method", split, plain)
	}
}
