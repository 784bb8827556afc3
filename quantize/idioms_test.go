package quantize_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

type idiom struct {
	*ir.Module
	// wants holds the parts of the model's first line.
	wants map[string]string
}

func idioms(t *testing.T) map[string]idiom {
	archive, err := txtar.ParseFile("../testdata/idioms.txtar")
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]idiom{}
	for _, file := range archive.Files {
		first, text, _ := strings.Cut(string(file.Data), "\n")
		c := idiom{golden.Parse(t, text), map[string]string{}}
		graphtest.Vary(c.Module)
		for part := range strings.SplitSeq(strings.TrimPrefix(first, "// "), "; ") {
			key, kinds, _ := strings.Cut(part, ": ")
			c.wants[key] = kinds
		}
		all[file.Name] = c
	}
	return all
}

func (c idiom) samples(t *testing.T, seed uint64) dataset.Data {
	_, whole := c.wants["whole numbers"]
	return samplesOf(t, c.Module, 64, seed, func(r *rand.Rand, _, _ int) float32 {
		if whole {
			return float32(r.IntN(9) - 4)
		}
		return 8*r.Float32() - 4
	})
}

func TestIdiomsBecomeIntegers(t *testing.T) {
	for name, c := range idioms(t) {
		for _, target := range []string{"litert", "micro", "ethos-u"} {
			if c.wants[target] == "-" {
				continue
			}
			t.Run(name+"/"+target, func(t *testing.T) {
				var before *ir.Module
				result := mustRun(t, c.Module, c.samples(t, 1), quantize.Options{
					Recipe: quantize.Recipe{Scheme: "int8", Target: target, FullInteger: target != "litert"}, Task: "regression", Eval: c.samples(t, 2),
					AfterPass: func(pass string, m *ir.Module) {
						if pass == "plain-idioms" && !graph.FakeQuantized(c.Module) {
							graphtest.Equivalent(t, before, m)
						}
						before = m.Clone()
					},
				})
				if got := result.Accuracy.WorstSQNR(); got < 25 || len(result.Missed)+len(result.Warnings) > 0 {
					t.Errorf("got %.1f dB, %q and %q; want 25 dB and no complaint", got, result.Missed, result.Warnings)
				}
				found := kinds(t, result)
				for want := range strings.FieldsSeq(c.wants["all"] + " " + c.wants[target]) {
					if kind, absent := strings.CutPrefix(want, "!"); slices.Contains(found, kind) == absent {
						t.Errorf("got %v; want %s", found, want)
					}
				}
			})
		}
	}
}

func TestIdiomsGoWithStoredStatistics(t *testing.T) {
	for name, c := range idioms(t) {
		if c.wants["micro"] == "-" || !slices.ContainsFunc([]string{"dilation", "conv3d", "trained", "prelu", "mish"}, func(kind string) bool { return strings.HasPrefix(name, kind) }) {
			continue
		}
		stats, err := calibrate.Run(t.Context(), c.Module, c.samples(t, 1), calibrate.Options{})
		if err != nil {
			t.Fatal(err)
		}
		result := mustRun(t, c.Module, nil, quantize.Options{Stats: stats, Recipe: quantize.Recipe{Scheme: "int8"}, Eval: c.samples(t, 2)})
		if got := result.Accuracy.WorstSQNR(); got < 25 || len(result.Exceptions) > 0 {
			t.Errorf("%s: got %.1f dB, with %v in float", name, got, result.Exceptions)
		}
	}
}

func TestRulesKeepTheOpsThatTheyName(t *testing.T) {
	c := idioms(t)["prelu by select"]
	run := func(r quantize.Recipe) *quantize.Result {
		return mustRun(t, c.Module, c.samples(t, 1), quantize.Options{Recipe: r})
	}
	if found := kinds(t, run(quantize.Recipe{Rules: []quantize.Rule{{Op: "SELECT", Precision: "float"}}})); slices.Contains(found, "PRELU") {
		t.Errorf("a rule for SELECT left %v", found)
	}
	// A recipe of the first release has no decisions, and knows the MUL by its number.
	old := run(quantize.Recipe{Methods: &[]string{}, Rules: []quantize.Rule{{IDs: []int{8}, Precision: "float"}}})
	if len(old.Exceptions) != 1 || old.Exceptions[0].Op != "MUL" {
		t.Errorf("an old recipe left %v in float; want the MUL", old.Exceptions)
	}
	first := mustRun(t, c.Module, c.samples(t, 1), quantize.Options{MinSQNR: new(45.0)})
	if again := run(first.Recipe); first.Widening == nil || !slices.Equal(again.Model, first.Model) {
		t.Errorf("the recipe %+v gives %v; want %v", first.Recipe, again, first)
	}
}

func TestTrainedModelsNeedNoSamples(t *testing.T) {
	for _, name := range []string{"trained with pairs", "trained with FAKE_QUANT"} {
		c := idioms(t)[name]
		result := mustRun(t, c.Module, nil, quantize.Options{Eval: c.samples(t, 2)})
		// Only a sum that lies halfway between two steps may be rounded the other way.
		if got := result.Accuracy.WorstSQNR(); got < 45 || len(result.Exceptions) > 0 {
			t.Errorf("%s: got %.1f dB, with %v in float", name, got, result.Exceptions)
		}
		wantSaid(t, result, "fake quantization", "!already rounded", "!is quantized")
		fitting := quantize.Recipe{Methods: &[]string{"correct-bias", "refit", "compensate-rounding"}}
		if fitted := mustRun(t, c.Module, c.samples(t, 1), quantize.Options{Recipe: fitting}); !slices.Equal(fitted.Model, result.Model) {
			t.Errorf("%s: fitting changed the trained weights", name)
		}
	}
	partly := golden.Parse(t, `func main(x: float32[1,8]) {
		rounded: float32[1,8] = FAKE_QUANT(x, min=-4, max=4, num_bits=8, narrow_range=true)
		square: float32[1,8] = MUL(rounded, rounded)
		y: float32[1,8] = TANH(square)
		return y }`)
	if _, err := quantize.Run(t.Context(), partly, nil, quantize.Options{}); err == nil || !strings.Contains(err.Error(), `training gave "square" no range; give --data`) {
		t.Errorf("got %v", err)
	}
	result := mustRun(t, partly, samplesOf(t, partly, 32, 1, uniform), quantize.Options{Recipe: quantize.Recipe{FullInteger: true}})
	if in := result.Ports[0]; math.Abs(float64(in.Scale)-8.0/254) > 1e-7 {
		t.Errorf("the input is %+v; want the trained step of 8/254", in)
	}
}

func TestTrainedRangeClipsOnlyItsOwnValue(t *testing.T) {
	c := idioms(t)["trained, with a skip around the rounding"]
	if got := mustRun(t, c.Module, c.samples(t, 1), quantize.Options{Effort: "fast"}).Accuracy.WorstSQNR(); got < 35 {
		t.Errorf("got %.1f dB; want 35", got)
	}
}

func TestRawUnitsAtBothEnds(t *testing.T) {
	const hidden = "w: float32[16,3] = {9}\nh: float32[1,16] = FULLY_CONNECTED(even, w, _, fused_activation_function=RELU)\nv: float32[2,16] = {9}\n" +
		"u: float32[16,16] = {9}\ng: float32[1,16] = FULLY_CONNECTED(h, u, _, fused_activation_function=RELU)\n"
	for name, body := range map[string]string{
		"in the bias": "centred: $X = SUB(x, float32[3]{1000, 3, 0})\neven: $X = MUL(centred, float32[3]{0.1, 10, 100})\n" + hidden +
			"y: float32[1,2] = FULLY_CONNECTED(g, v, float32[2]{1013, 0.5})",
		"in ops of their own": "scaled: $X = MUL(x, float32[3]{0.1, 10, 100})\neven: $X = ADD(scaled, float32[3]{-100, -30, 0})\n" + hidden +
			"z: float32[1,2] = FULLY_CONNECTED(g, v, _)\nwide: float32[1,2] = MUL(z, float32[2]{100, 0.01})\ny: float32[1,2] = ADD(wide, float32[2]{3000, 0.5})",
	} {
		m := golden.Parse(t, strings.ReplaceAll("func main(x: $X) {\n"+body+"\nreturn y }", "$X", "float32[1,3]"))
		graphtest.Vary(m)
		draw := func(r *rand.Rand, _, i int) float32 {
			return []float32{1000, 3, 0}[i] + []float32{10, 0.1, 0.01}[i]*uniform(r, 0, 0)
		}
		result := mustRun(t, m, samplesOf(t, m, 200, 1, draw), quantize.Options{Recipe: quantize.Recipe{Scheme: "int8"}, Eval: samplesOf(t, m, 100, 2, draw)})
		if got := result.Accuracy.WorstSQNR(); got < 25 || len(result.Exceptions) != 3 {
			t.Errorf("%s: got %.1f dB, with %v in float; want 25 dB, with the first two ops and the last", name, got, result.Exceptions)
		}
	}
}

// One number for each sample says little of its extremes, and held-out samples mostly lie within them.
func TestMinMaxDoesNotWinByChance(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,16]) {\ny: float32[1,1] = SUM(x, int32[1]{1}, keep_dims=true)\nreturn y }")
	for seed := range uint64(8) {
		data := samplesOf(t, m, 32, seed, uniform)
		result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Scheme: "int8"}})
		if g := result.Guard; len(result.Methods) == 0 && !slices.ContainsFunc(g.Trials, func(t quantize.Trial) bool { return slices.Equal(t.Methods, []string{"tight-ranges"}) }) {
			t.Errorf("with seed %d min/max won among %+v", seed, g.Trials)
		}
	}
}
