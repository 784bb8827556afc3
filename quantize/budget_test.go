package quantize_test

import (
	"strings"
	"testing"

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
	opts := quantize.Options{Effort: "fast", MinSQNR: new(33.0), Eval: samplesOf(t, m, 32, 2, uniform)}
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
