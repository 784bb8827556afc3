package quantize_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/quantize"
)

var advisedFlag = regexp.MustCompile("--([a-z-]+)(?: '([^']*)'| ([a-z0-9]+))?")

// follow returns the options with the flags that a piece of advice gives.
func follow(t *testing.T, opts quantize.Options, advice string) quantize.Options {
	t.Helper()
	if added, _, drops := strings.Cut(advice, "with no --target"); drops {
		advice, opts.Recipe = added, quantize.Recipe{}
	}
	if added, _, drops := strings.Cut(advice, "without --input-range"); drops {
		advice, opts.Recipe.InputRanges, opts.Recipe.OutputRanges = added, nil, nil
	}
	for _, flag := range advisedFlag.FindAllStringSubmatch(advice, -1) {
		r, value := &opts.Recipe, flag[2]+flag[3]
		switch flag[1] {
		case "effort":
			opts.Effort = value
		case "min-sqnr":
			level, _ := strconv.ParseFloat(value, 64)
			opts.MinSQNR = &level
		case "max-drop":
			points, _ := strconv.ParseFloat(value, 64)
			opts.MaxDrop = &points
		case "io":
			r.InputType, r.OutputType = value, value
		case "scheme":
			r.Scheme = value
		case "split-outputs":
			r.SplitOutputs = true
		case "keep-float":
			r.Rules = append(slices.Clip(r.Rules), quantize.Rule{Name: value, Precision: "float"})
		default:
			t.Fatalf("cannot follow %q", advice)
		}
	}
	return opts
}

func TestAdviceHelps(t *testing.T) {
	const (
		noticeable = "raised: $T = ADD(x, float32[]{80})\n y: $T = SUB(raised, float32[]{80})"
		offset     = "y: $T = ADD(x, float32[]{1013})"
		fixedRange = "faint: $T = MUL(x, float32[]{0.01})\n y: $T = TANH(faint)"
		decided    = `t: $T = TANH(x)
			u: $T = ADD(t, float32[8]{1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, 1e-3, -1e-3})
			near: bool[1,8] = GREATER(u, t)
			Cast: $T = CAST(near)
			y: $T = MUL(Cast, x)`
		parts  = "big: $T = MUL(x, float32[]{600})\n small: $T = TANH(x)\n"
		joined = parts + "y: float32[1,16] = CONCATENATION(big, small, axis=1)"
		// A slice cannot be split.
		sliced = parts + "both: float32[1,16] = CONCATENATION(big, small, axis=1)\n y: float32[1,14] = SLICE(both, int32[2]{0, 1}, int32[2]{1, 14})"
		ids    = "raised: $T = ADD(x, float32[]{100})\n y: int32[1] = ARG_MAX(raised, int32[]{1}, output_type=int32)"
	)
	for name, c := range map[string]struct {
		body          string
		recipe        quantize.Recipe
		advice, cause string
	}{
		"between 10 and 20 dB":       {noticeable, quantize.Recipe{}, "with `--min-sqnr 20`", "offset"},
		"an offset":                  {offset, quantize.Recipe{}, "about its mean); to mend that, run again with `--min-sqnr 20`", "offset"},
		"an offset at a port":        {offset, quantize.Recipe{Target: "ethos-u"}, "`--io int16 --min-sqnr 20`", ""},
		"an offset in int8 alone":    {offset, quantize.Recipe{Target: "edgetpu"}, "with no --target", ""},
		"a fixed range":              {fixedRange, quantize.Recipe{}, "`--min-sqnr 20`", "fixed_range"},
		"a comparison, no float":     {decided, quantize.Recipe{FullInteger: true}, "with no --target, --full-integer", ""},
		"a comparison":               {decided, quantize.Recipe{}, "`--min-sqnr 20`", "decision"},
		"parts that can be split":    {joined, quantize.Recipe{OutputType: "int8"}, "`--split-outputs`", "joined"},
		"parts that cannot":          {sliced, quantize.Recipe{OutputType: "int8"}, "`--io ", "joined"},
		"a range that was mispinned": {"y: $T = MUL(x, x)", quantize.Recipe{OutputRanges: map[string][2]float64{"": {0, 0.1}}}, "without --input-range and --output-range", ""},
		"ids":                        {ids, quantize.Recipe{}, "are the same); to mend that, run again with `--max-drop 5`", ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := golden.Parse(t, strings.ReplaceAll("func main(x: $T) {\n"+c.body+"\nreturn y }", "$T", "float32[1,8]"))
			data := samplesOf(t, m, 200, 1, uniform)
			c.recipe.Scheme = "int8" // With none, the run would mend the damage by itself.
			opts := quantize.Options{Recipe: c.recipe, Eval: samplesOf(t, m, 100, 2, uniform), Layers: c.cause != ""}
			damage := func(r *quantize.Result) int {
				return slices.IndexFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "damaged") })
			}
			result := mustRun(t, m, data, opts)
			wantSaid(t, result, "damaged", c.advice, "!unchanged")
			if t.Failed() {
				return
			}
			all := []string{result.Warnings[damage(result)]}
			if findings := result.Accuracy.Findings; c.cause != "" {
				at := slices.IndexFunc(findings, func(f compare.Finding) bool { return f.Cause == c.cause })
				if at < 0 {
					t.Fatalf("the findings are %+v, want %s", findings, c.cause)
				}
				all = append(all, strings.Split(findings[at].Fix, "; or ")...)
			}
			opts.Layers = false
			if open := opts; c.recipe.Target+c.recipe.OutputType == "" && !c.recipe.FullInteger && c.recipe.OutputRanges == nil {
				open.Recipe.Scheme = ""
				wantSaid(t, mustRun(t, m, data, open), "`--scheme int8` forbids that", "!quantization damaged", "!badly")
			}
			for _, advice := range all {
				if !strings.Contains(advice, "--") {
					continue
				}
				if mended := mustRun(t, m, data, follow(t, opts, advice)); damage(mended) >= 0 || mended.Missed != nil {
					t.Errorf("after %q:\n%v%q%q", advice, mended, mended.Warnings, mended.Missed)
				}
			}
		})
	}
}

// The quiet bands of a spectrum drown in the rounding of its matrix, and the logarithm shows it.
func TestWeightSchemesSpareAFrontEnd(t *testing.T) {
	const bands, length = 16, 64
	var waves []string
	for i := range bands * length {
		window := 1 - math.Cos(2*math.Pi*float64(i%length)/length)
		waves = append(waves, strconv.FormatFloat(window*math.Cos(2*math.Pi*float64(2*(i/length)*(i%length))/length), 'f', 7, 32))
	}
	m := withRandomWeights(golden.Parse(t, `func main(x: float32[1,64]) {
		w: float32[64,16] = {1}
		spectrum: float32[1,16] = FULLY_CONNECTED(x, float32[16,64]{`+strings.Join(waves, ", ")+`}, _)
		power: float32[1,16] = MUL(spectrum, spectrum)
		floored: float32[1,16] = ADD(power, float32[]{1e-9})
		level: float32[1,16] = LOG(floored)
		h: float32[1,64] = FULLY_CONNECTED(level, w, _, fused_activation_function=RELU)
		y: float32[1,64] = ADD(h, h)
		return y
	}`), 0.1, "w")
	var loudness float32
	tone := func(r *rand.Rand, _, i int) float32 {
		if i == 0 {
			loudness = 1 + r.Float32()
		}
		return loudness*float32(math.Cos(2*math.Pi*6*float64(i)/length)) + 1e-4*uniform(r, 0, 0)
	}
	for _, scheme := range []string{"dynamic", "weight-only"} {
		opts := quantize.Options{Recipe: quantize.Recipe{Scheme: scheme}, Eval: samplesOf(t, m, 50, 2, tone)}
		data := samplesOf(t, m, 64, 1, tone)
		bare, spared := mustRun(t, m, nil, opts), mustRun(t, m, data, opts)
		wantSaid(t, bare, "damaged", "samples in --data")
		wantSaid(t, spared, "stay float: the logarithm needs", "50.0% in int8", "!damaged")
		if again := mustRun(t, m, data, quantize.Options{Recipe: spared.Recipe}); !slices.Equal(again.Model, spared.Model) {
			t.Errorf("%s: the saved recipe gives another file", scheme)
		}
	}
}
