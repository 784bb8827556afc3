package quantize_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

// wantSaid checks what the verdict and the warnings say. A phrase that starts with ! must be absent.
func wantSaid(t *testing.T, result *quantize.Result, phrases ...string) {
	t.Helper()
	text := result.String() + strings.Join(result.Warnings, "\n")
	for _, phrase := range phrases {
		phrase, absent := strings.CutPrefix(phrase, "!")
		if strings.Contains(strings.Join(strings.Fields(text), " "), phrase) == absent {
			t.Errorf("%q should be said: %t; got\n%s", phrase, !absent, text)
		}
	}
}

func TestVerdictIsTrue(t *testing.T) {
	const dense = `func main(x: float32[1,2]) {
		y: float32[1,2] = FULLY_CONNECTED(x, float32[2,2]{1, 2, 3, -4}, _)
		z: float32[1,2] = RELU(y)
		return z
	}`
	const product = `func main(x: float32[2,1,2]) {
		y: float32[2,1,1] = BATCH_MATMUL(x, float32[2,2,1]{1, 2, 3, -4})
		z: float32[2,1,1] = SIN(y)
		return z
	}`
	const unknownTail = `func main(x: float32[1,2]) {
		y: float32[1,2] = TANH(x)
		z: float32[1,2] = CUSTOM(y, custom=Mine)
		return z
	}`
	keepFloat := func(rule quantize.Rule) quantize.Recipe {
		rule.Precision = "float"
		return quantize.Recipe{Rules: []quantize.Rule{rule}}
	}
	fitting := quantize.Recipe{Methods: &[]string{"refit"}}
	for _, c := range []struct {
		model   string
		recipe  quantize.Recipe
		phrases []string
	}{
		{"func main(x: float32[1,2]) {\ny: float32[2] = RESHAPE(x, int32[1]{2})\nreturn y\n}", quantize.Recipe{}, []string{"has no op"}},
		{unknownTail, quantize.Recipe{}, []string{"Mine z qtool cannot run it", "!no sample"}},
		{dense, fitting, []string{"The one op runs in int8", "unchanged", "!not fitted"}},
		{product, fitting, []string{`not fitted in 1 layer: "y"`}},
		{product, quantize.Recipe{OutputType: "int8"}, []string{"float32 SIN z it has no"}},
		{dense, quantize.Recipe{Scheme: "int4"}, []string{"Weights: 100.0% in int4."}},
		{dense, quantize.Recipe{Scheme: "dynamic", Ranges: "mse"}, []string{"no weights were made smaller", "no use for", "!flatters"}},
		{dense, keepFloat(quantize.Rule{Op: "RELU"}), []string{"only ops that were fused"}},
		{product, keepFloat(quantize.Rule{Op: "SIN", Name: "y"}), []string{"none passes all"}},
		{product, keepFloat(quantize.Rule{Op: "SINE", Name: "z"}), []string{`"SINE" matches no op; did you mean "SIN"`}},
	} {
		m := golden.Parse(t, c.model)
		wantSaid(t, mustRun(t, m, samplesOf(t, m, 8, 1, uniform), quantize.Options{Effort: "fast", Recipe: c.recipe}), c.phrases...)
	}
}

func TestVerdictOfTheGuard(t *testing.T) {
	result := &quantize.Result{Scheme: "int8", Guard: &quantize.Guard{SQNR: 30, MinMaxSQNR: 30}}
	wantSaid(t, result, "Plain min/max was the best")
	result.Methods, result.Guard.SQNR = []string{"equalize"}, 29
	wantSaid(t, result, "29.0 dB. Plain min/max had 30.0 dB", "!Best")
	result.Guard.SQNR = 33
	wantSaid(t, result, "+3.0 dB over plain min/max")
}

func TestManyExceptionsAreCountedByReason(t *testing.T) {
	result := &quantize.Result{Scheme: "int8", Ops: 40}
	for i := range 30 {
		op := []string{"SIN", "COS", "COS"}[i%3]
		result.Exceptions = append(result.Exceptions, quantize.Exception{Op: op, Name: fmt.Sprint(i), Precision: ir.Float32, Reason: "why"})
	}
	wantSaid(t, result, "10 of 40 ops", "float32 10 SIN, 20 COS: why")
}

func TestSignatureThatTheStatisticsLack(t *testing.T) {
	m := golden.Parse(t, `func a(x: float32[1,2]) {
		y: float32[1,2] = TANH(x)
		return y
	}
	func b(u: float32[1,2]) {
		v: float32[1,2] = TANH(u)
		return v
	}
	signature first @a(x=0) returns (y=0)
	signature second @b(u=0) returns (v=0)`)
	data := samplesOf(t, m, 8, 1, uniform)
	stats, err := calibrate.Run(t.Context(), m, data[:1], calibrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	const warning = "no sample reached the signature \"second\", so it stays float; give --data second=FILE to `qtool calibrate`"
	wantSaid(t, mustRun(t, m, data, quantize.Options{Stats: stats}), warning, `!reached the signature "first"`)
}

func TestVerdictOffersFeedBackForWhatLooksLikeState(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,4], h: float32[1,4]) {
		next: float32[1,4] = ADD(x, h)
		y: float32[1,4] = TANH(next)
		return y, next
	}`)
	for want, feedBack := range map[bool][]string{true: nil, false: {"next=h"}} {
		data := bind(t, m, drawn(t, m, 16, 1, uniform), dataset.Options{FeedBack: feedBack})
		if text := mustRun(t, m, data, quantize.Options{Effort: "fast"}).String(); strings.Contains(text, "--feed-back next=h") != want {
			t.Errorf("with %q fed back, got %s", feedBack, text)
		}
	}
}

func TestRareHighScoresAreKept(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,20000]) {
		logits: float32[1,20000] = SUB(x, float32[]{4})
		scores: float32[1,20000] = LOGISTIC(logits)
		y: float32[1,2000,10] = RESHAPE(scores, int32[3]{1, 2000, 10})
		return y
	}`)
	oneObject := func(r *rand.Rand, sample, i int) float32 {
		if sample%8 == 0 && i == 0 {
			return 6
		}
		return float32(r.NormFloat64())
	}
	data := samplesOf(t, m, 32, 1, oneObject)
	result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Methods: &[]string{"tight-ranges"}}, Eval: data})
	if worst := result.Accuracy.Outputs[0].MaxError; worst > 0.02 {
		t.Errorf("a score is off by %v", worst)
	}
}
