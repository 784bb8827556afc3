package quantize_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

// oneCoarseValue passes a small signal on top of a large offset, and then through harmless ops.
const oneCoarseValue = `func main(x: float32[1,32]) {
	a: float32[1,32] = TANH(x)
	raised: float32[1,32] = ADD(a, float32[]{40})
	lowered: float32[1,32] = SUB(raised, float32[]{40})
	b: float32[1,32] = ADD(lowered, x)
	y: float32[1,32] = MUL(b, x)
	return y
}`

func TestBudgetWidensOnlyTheOpsToBlame(t *testing.T) {
	m := golden.Parse(t, oneCoarseValue)
	opts := quantize.Options{Effort: "fast", MinSQNR: new(33.0), Eval: samplesOf(t, m, 32, 2, uniform), Recipe: quantize.Recipe{FullInteger: true}}
	result := mustRun(t, m, samplesOf(t, m, 64, 1, uniform), opts)
	ops := result.Widening.Ops
	if len(ops) != 2 || ops[0].Name != "raised" || ops[1].Name != "lowered" || ops[0].Precision != ir.Int16 {
		t.Errorf("widened %+v", ops)
	}
	if len(result.Missed) > 0 || result.Accuracy.WorstSQNR() < 33 {
		t.Errorf("got %v%q", result, result.Missed)
	}
}

func TestBudgetBeyondTheTargetGivesTheBestModel(t *testing.T) {
	m := golden.Parse(t, oneCoarseValue)
	data := samplesOf(t, m, 64, 1, uniform)
	result := mustRun(t, m, data, quantize.Options{Effort: "fast", MinSQNR: new(90.0), Recipe: quantize.Recipe{FullInteger: true}})
	if len(result.Missed) != 1 || !strings.Contains(result.Missed[0], "asks for 90") || result.Accuracy.WorstSQNR() < 35 {
		t.Errorf("got %v%q", result, result.Missed)
	}
}

func TestBudgetPicksTheLayersThatKeepEightBits(t *testing.T) {
	m, data, _ := fashion(t)
	int4 := quantize.Recipe{Scheme: "int4", Methods: &[]string{}}
	plain := mustRun(t, m, data, quantize.Options{Recipe: int4, MinSQNR: new(0.0)})
	result := mustRun(t, m, data, quantize.Options{Recipe: int4, MinSQNR: new(plain.Accuracy.WorstSQNR() + 4)})
	int8 := mustRun(t, m, data, quantize.Options{Effort: "fast"})
	if len(result.Missed) > 0 || len(result.Exceptions) > 0 || result.Widening.Bytes <= 0 || result.Bytes >= int8.Bytes {
		t.Errorf("%d bytes against %d for int8: %v%q", result.Bytes, int8.Bytes, result, result.Missed)
	}
	wantSaid(t, result, "Wider weights: ", "% in int4, ")
}

func TestFewSamplesCannotTellThatABudgetHolds(t *testing.T) {
	m := golden.Parse(t, oneCoarseValue)
	for _, c := range []struct{ samples, eval, needed int }{{32, 0, 100}, {100, 0, 0}, {32, 50, 0}} {
		opts := quantize.Options{MinSQNR: new(30.0)}
		if c.eval > 0 {
			opts.Eval = samplesOf(t, m, c.eval, 2, uniform)
		}
		result := mustRun(t, m, samplesOf(t, m, c.samples, 1, uniform), opts)
		warned := strings.Contains(strings.Join(result.Warnings, ""), "cannot tell whether the budget holds")
		if result.Widening.SamplesNeeded != c.needed || warned != (c.needed > 0) || result.Missed != nil {
			t.Errorf("%+v: %d samples are needed, with %q and %q", c, result.Widening.SamplesNeeded, result.Warnings, result.Missed)
		}
	}
}

// A confident classifier errs on few samples, so that a handful flatter it.
func TestBudgetCalledMetHoldsOnFreshSamples(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, `func main(x: float32[1,8]) {
		w: float32[2,8] = {1}
		logits: float32[1,2] = FULLY_CONNECTED(x, w, _)
		y: float32[1,2] = SOFTMAX(logits, beta=1)
		return y
	}`), 20, "w")
	const budget = 45
	fresh := samplesOf(t, m, 2000, 99, uniform)
	for _, n := range []int{32, 100, 200} {
		wrong, told := 0, 0
		for seed := range uint64(10) {
			result := mustRun(t, m, samplesOf(t, m, n, seed, uniform), quantize.Options{MinSQNR: new(float64(budget))})
			if result.Widening.SamplesNeeded > 0 || result.Missed != nil {
				continue
			}
			report, err := compare.Run(t.Context(), m, reread(t, result), fresh, compare.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if told++; report.WorstSQNR() < budget-2 {
				wrong++
			}
		}
		if wrong > 1 || n == 200 && told < 5 {
			t.Errorf("with %d samples, %d of 10 budgets were called met, and %d did not hold", n, told, wrong)
		}
	}
}

func TestBudgetMissedOnEvaluationSamples(t *testing.T) {
	m := golden.Parse(t, oneCoarseValue)
	larger := func(r *rand.Rand, _, _ int) float32 { return 3 * uniform(r, 0, 0) }
	result := mustRun(t, m, samplesOf(t, m, 100, 1, uniform), quantize.Options{
		MinSQNR: new(30.0), Eval: samplesOf(t, m, 50, 2, larger), Recipe: quantize.Recipe{FullInteger: true},
	})
	if len(result.Missed) != 1 || !strings.Contains(result.Missed[0], "on the evaluation samples the worst SQNR") {
		t.Errorf("got %q", result.Missed)
	}
}
