package quantize_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/quantize"
)

func TestStoredRecipeKeepsOpening(t *testing.T) {
	got, err := quantize.ReadRecipe("testdata/recipe-v1.yaml")
	want := quantize.Recipe{
		Scheme: "weight-only", WeightBits: 4, BlockSize: 32, Target: "litert", InputType: "float32", OutputType: "float32",
		InputRanges: map[string][2]float64{"image": {0, 1}}, OutputRanges: map[string][2]float64{"scores": {-8, 8}},
		FoldMean: []float64{127.5}, FoldStd: []float64{127.5}, FullInteger: true, SplitOutputs: true, NoSaveRestore: true,
		Ranges: "mse", Methods: &[]string{"simplify", "equalize"}, Equalization: 0.5,
		Rules: []quantize.Rule{{
			Op: "CONV_2D", Name: "block*", From: "stem", Through: "head", IDs: []int{3, 4},
			Precision: "int16", WeightBits: 8, Granularity: "tensor", Ranges: "percentile", Reason: "it is sensitive",
		}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRecipeSpellings(t *testing.T) {
	const clean = "scheme: int4\nrules:\n  - op: SOFTMAX\n    precision: float\n"
	const json = "{\n\t\"scheme\": \"int4\",\n\t\"rules\": [{\"op\": \"SOFTMAX\", \"precision\": \"float\"}]\n}\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := quantize.Recipe{Scheme: "int4", Rules: []quantize.Rule{{Op: "SOFTMAX", Precision: "float"}}}
	for _, text := range []string{clean, json, wide, "\ufeff" + json, "---\n# note\n" + clean + "\n\n", strings.ReplaceAll(clean, "\n", "\r\n")} {
		if got, err := readRecipe(t, text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestRecipeFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                     "empty",
		"- precision: float":   "line 1: want keys",
		"version: 3\nnovel: 1": "use a newer qtool",
		"scheme: int8\nrules:\n  - precison: float":   `line 3: unknown key "precison"; did you mean "precision"`,
		"rules:\n  - op: ADD\n  - precision: float":   "line 2: a rule must set",
		"\nrules:\n  - {op: ADD, precision: float64}": "line 3: a rule's precision",
		"weight_bits: four":                           `line 1: want a whole number for "weight_bits", not "four"`,
		"rules: [{op: ADD, weight_bits: 4.5}]":        `not "4.5"`,
		"\ninput_ranges: {x: [1]}":                    "line 2: want two numbers",
		"input_ranges: {x: [null, 2]}":                `want a number for "input_ranges", not "null"`,
		"scheme: dynamic\nblock_size: 3":              "line 2: the block size",
		"fold_mean: [.nan]":                           "line 1: a mean to fold in must be finite",
		"scheme: int8\nscheme: int4":                  "line 2",
		"rules:\n  - name: *conv*":                    `"*conv*" in quotes`,
		"rules:\n  - name: #1\n    precision: float":  `line 2: "name" has no value`,
		"rules: [{ids: [], precision: float}]":        `"ids" has no value`,
		`{"rules": [{"op": "", "ranges": "mse"}]}`:    `"op" has no value`,
		"fold_mean: &a [1.5]\nrules: [{ids: *a}]":     "line 2: a recipe has no aliases",
		strings.Repeat("scheme: int8\n", 1001):        "over 1000 keys",
		"scheme: int9":                                "line 1: scheme is one of",
		"scheme: int8\n---\nscheme: int4":             "one document",
	} {
		if _, err := readRecipe(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "recipe.yaml: ") {
			t.Errorf("%q gives the error %v, want one with %q", text, err, want)
		}
	}
}

func TestRulesSelectOps(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,4]) {
		block_1: float32[1,4] = TANH(x)
		block_10: float32[1,4] = ADD(block_1, x)
		side: float32[1,4] = MUL(x, x)
		head: float32[1,4] = ADD(block_10, side)
		return head
	}`)
	data := samplesOf(t, m, 8, 1, uniform)
	for want, rule := range map[string]quantize.Rule{
		"block_1":           {Name: "block_1"},
		"block_1 block_10":  {Name: "bl*_"},
		"block_10 head":     {From: "block_1"},
		"head":              {Op: "add", From: "side"},
		"side":              {Through: "side"},
		"block_10":          {From: "block_1", Through: "block_10"},
		"the nearest names": {Name: "heaad"},
	} {
		rule.Precision = "float"
		result := mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: quantize.Recipe{Rules: []quantize.Rule{rule}}})
		var got []string
		for _, e := range result.Exceptions {
			got = append(got, e.Name)
		}
		if slices.Contains(result.Warnings, `the rule for "heaad" matches no op; did you mean "head"?`) {
			got = append(got, "the nearest names")
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v selects %q, want %q", rule, got, want)
		}
	}
}

func recipeText(t *testing.T, recipe quantize.Recipe) string {
	t.Helper()
	var text strings.Builder
	if err := recipe.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func FuzzRecipe(f *testing.F) {
	stored, err := os.ReadFile("testdata/recipe-v1.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(stored))
	f.Add(`{"rules": [{"name": "*", "precision": "int16"}, {"from": "x", "weight_bits": 4}], "methods": []}`)
	f.Add("scheme: int16x8\ntarget: micro\ninput_ranges: {x: [-1, 2]}\nfold_mean: [1, 2]\nfold_std: [3]\nmethods: [simplify, refit]\n")
	f.Add("scheme: dynamic\nblock_size: 2\nweight_bits: 4\nrules:\n  - ids: [0]\n    granularity: tensor\n")
	m := golden.Parse(f, "func main(x: float32[1,1,1,2]) {\ny: float32[1,1] = FULLY_CONNECTED(x, float32[1,2]{1, 2}, _)\nreturn y\n}")
	data := samplesOf(f, m, 2, 1, uniform)
	f.Fuzz(func(t *testing.T, text string) {
		recipe, err := readRecipe(t, text)
		if err != nil {
			return
		}
		written := recipeText(t, recipe)
		if again, err := readRecipe(t, written); err != nil || recipeText(t, again) != written {
			t.Fatalf("%q reads back as %+v, %v", written, again, err)
		}
		if _, err := quantize.Run(t.Context(), m, data, quantize.Options{Recipe: recipe}); err != nil && strings.Contains(err.Error(), "faulty") {
			t.Fatal(err)
		}
	})
}

func TestListedEqualizationHasFullStrength(t *testing.T) {
	m, data, _ := fashion(t)
	if r := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Methods: &[]string{"equalize"}}}).Recipe; r.Equalization != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestLeadingZerosAreNotOctal(t *testing.T) {
	r, err := readRecipe(t, "version: 01\nscheme: dynamic\nweight_bits: 08\nblock_size: 032\nfold_mean: [010, -0.5]\n")
	if err != nil || r.WeightBits != 8 || r.BlockSize != 32 || r.FoldMean[0] != 10 || r.FoldMean[1] != -0.5 {
		t.Errorf("got %+v, %v", r, err)
	}
}
