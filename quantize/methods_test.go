package quantize_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

type draw = func(*rand.Rand, int, int) float32

// gain is what some methods add to plain min/max, in dB on fresh samples.
func gain(t *testing.T, m *ir.Module, recipe quantize.Recipe, from draw, methods ...string) float64 {
	t.Helper()
	sqnr := func(methods ...string) float64 {
		recipe.Methods = new(append([]string{}, methods...))
		opts := quantize.Options{Recipe: recipe, Eval: samplesOf(t, m, 32, 2, from)}
		return mustRun(t, m, samplesOf(t, m, 96, 1, from), opts).Accuracy.WorstSQNR()
	}
	return sqnr(methods...) - sqnr()
}

// layers holds one of each geometry that fitting gathers inputs for.
var layers = map[string]string{
	"dense":      `y: float32[144,6] = FULLY_CONNECTED(x, w, _)|[6,8]`,
	"deep dense": `y: float32[2,6] = FULLY_CONNECTED(x, w, _)|[6,576]`,
	"strided":    `y: float32[1,6,6,6] = CONV_2D(x, w, padding=SAME, stride_w=2, stride_h=2)|[6,3,3,8]`,
	"dilated":    `y: float32[1,8,10,6] = CONV_2D(x, w, padding=VALID, stride_w=1, stride_h=1, dilation_h_factor=2)|[6,3,3,8]`,
	"grouped":    `y: float32[1,12,12,6] = CONV_2D(x, w, padding=SAME, stride_w=1, stride_h=1)|[6,3,2,4]`,
	"depthwise":  `y: float32[1,12,12,16] = DEPTHWISE_CONV_2D(x, w, padding=SAME, stride_w=1, stride_h=1, depth_multiplier=2)|[1,3,3,16]`,
	"transposed": `y: float32[1,24,24,6] = TRANSPOSE_CONV(int32[4]{1, 24, 24, 6}, w, x, padding=SAME, stride_w=2, stride_h=2)|[6,4,4,8]`,
}

func TestFittingMakesUpForCoarseWeights(t *testing.T) {
	// Inputs that move together, around a mean, leave much for the methods to gain.
	correlated := func(r *rand.Rand, sample, _ int) float32 {
		return 1 + float32(math.Sin(float64(sample))) + 0.05*r.Float32()
	}
	for name, layer := range layers {
		t.Run(name, func(t *testing.T) {
			op, shape, _ := strings.Cut(layer, "|")
			m := golden.Parse(t, "func main(x: float32[1,12,12,8]) {\nw: float32"+shape+" = {1}\n"+op+"\nreturn y\n}")
			withRandomWeights(m, 1, "w")
			recipe, least := quantize.Recipe{Scheme: "int4"}, 2.0
			if name == "transposed" { // It keeps 8 bits, so the weights matter only beside finer activations.
				recipe, least = quantize.Recipe{Scheme: "int16x8"}, 0.2
			}
			bias := gain(t, m, recipe, correlated, "correct-bias")
			all := gain(t, m, recipe, correlated, "correct-bias", "compensate-rounding")
			if bias < least || all < bias+1 {
				t.Errorf("correcting the bias gains %.1f dB, and compensating too %.1f dB", bias, all)
			}
		})
	}
}

func TestRefitTrustsNoisyChannelsLess(t *testing.T) {
	// Both hidden channels hold the same signal, but the small one has few steps, and the last layer reads only that.
	m := golden.Parse(t, `func main(x: float32[32,1]) {
		h: float32[32,2] = FULLY_CONNECTED(x, float32[2,1]{1, 0.02}, _)
		y: float32[32,1] = FULLY_CONNECTED(h, float32[1,2]{0, 50}, _)
		return y
	}`)
	if got := gain(t, m, quantize.Recipe{}, uniform, "correct-bias", "refit"); got < 6 {
		t.Errorf("the refit gains %.1f dB", got)
	}
}

func TestFittingReachesIntoLoops(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, `func main(x: float32[1,16]) {
		n: int32[], y: float32[1,16] = WHILE(int32[]{0}, x, @cond, @body)
		return y
	}
	func cond(i: int32[], h: float32[1,16]) {
		more: bool[] = LESS(i, int32[]{2})
		return more
	}
	func body(i: int32[], h: float32[1,16]) {
		w: float32[16,16] = {1}
		next: int32[] = ADD(i, int32[]{1})
		g: float32[1,16] = FULLY_CONNECTED(h, w, _)
		return next, g
	}`), 0.25, "w")
	offset := func(r *rand.Rand, _, _ int) float32 { return 1 + 0.1*r.Float32() }
	if got := gain(t, m, quantize.Recipe{Scheme: "int4"}, offset, "correct-bias", "compensate-rounding"); got < 6 {
		t.Errorf("fitting gains %.1f dB", got)
	}
}

func TestOutliersAreNamedAndSetAside(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,8]) {\ny: float32[1,8] = ADD(x, x)\nreturn y\n}")
	for _, outlier := range []int{0, 1, 2, 3, 41} {
		data := samplesOf(t, m, 64, 1, func(r *rand.Rand, sample, _ int) float32 {
			if sample == outlier {
				return 100 * uniform(r, 0, 0)
			}
			return uniform(r, 0, 0)
		})
		result := mustRun(t, m, data, quantize.Options{Eval: samplesOf(t, m, 32, 2, uniform)})
		named := slices.ContainsFunc(result.Warnings, func(w string) bool { return strings.Contains(w, "index "+strconv.Itoa(outlier)+";") })
		if !named || result.Accuracy.WorstSQNR() < 40 || result.Guard.SQNR < result.Guard.MinMaxSQNR+20 {
			t.Errorf("with sample %d too large: %v%q", outlier, result, result.Warnings)
		}
	}
}

const logFrontEnd = `func main(x: float32[1,64]) {
	power: float32[1,64] = MUL(x, x)
	floored: float32[1,64] = ADD(power, float32[]{1e-9})
	level: float32[1,64] = LOG(floored)
	w: float32[4,64] = {1}
	h: float32[1,4] = FULLY_CONNECTED(level, w, _)
	y: float32[1,4] = TANH(h)
	return y
}`

func overManyDecades(r *rand.Rand, _, _ int) float32 { return float32(math.Exp(-9 * r.Float64())) }

func TestHeadStaysFloatForALogarithm(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, logFrontEnd), 0.005, "w")
	data := samplesOf(t, m, 64, 1, overManyDecades)
	result := mustRun(t, m, data, quantize.Options{})
	var floats []string
	for _, e := range result.Exceptions {
		floats = append(floats, e.Name)
	}
	if !slices.Equal(floats, []string{"power", "floored", "level"}) || result.Guard.SQNR < 25 {
		t.Errorf("got %v", result)
	}
	result = mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{FullInteger: true}})
	if len(result.Exceptions) > 0 || !strings.Contains(strings.Join(result.Warnings, "\n"), "logarithm") {
		t.Errorf("with no float allowed, got %v%q", result, result.Warnings)
	}
	wantSaid(t, mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Target: "micro"}}), "`--io float32`, so that the front end stays float")
	result = mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Target: "micro", InputType: "float32", OutputType: "float32"}})
	if len(result.Exceptions) != len(floats) || result.Guard.SQNR < 25 || result.Missed != nil {
		t.Errorf("on micro with float ports, got %v%q", result, result.Missed)
	}
}

func TestSplitOutputsGivesSmallPartsTheirScale(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,16,4]) {
		boxes: float32[1,16,4] = MUL(x, float32[]{640})
		scores: float32[1,16,4] = LOGISTIC(x)
		y: float32[1,16,8] = CONCATENATION(boxes, scores, axis=2)
		return y
	}`)
	data, recipe := samplesOf(t, m, 32, 1, uniform), quantize.Recipe{OutputType: "int8"}
	joined := mustRun(t, m, data, quantize.Options{Recipe: recipe})
	if !strings.Contains(strings.Join(joined.Warnings, "\n"), "--split-outputs") {
		t.Errorf("the warnings %q do not offer to split", joined.Warnings)
	}
	recipe.SplitOutputs = true
	if split := mustRun(t, m, data, quantize.Options{Recipe: recipe}); len(split.Accuracy.Outputs) != 2 || split.Accuracy.WorstSQNR() < 35 {
		t.Errorf("got %v", split)
	}
}

func TestOpenGateDoesNotRoundAgain(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,512]) {\ny: float32[1,512] = HARD_SWISH(x)\nreturn y\n}")
	mostlyOpen := func(r *rand.Rand, _, _ int) float32 { return 23*r.Float32() - 3 }
	// Two roundings of about one size become one, which is 3 dB at best.
	if got := gain(t, m, quantize.Recipe{}, mostlyOpen, "tight-ranges"); got < 1.5 {
		t.Errorf("tight ranges gain %.1f dB", got)
	}
}
