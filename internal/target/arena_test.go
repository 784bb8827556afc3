package target

import (
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
)

func TestArenaCountsOnlyWhatLivesTogether(t *testing.T) {
	arena := func(last string) int {
		return Arena(golden.Parse(t, `func f(x: int8[16000]) {
			a: int8[16000] = RELU(x)  b: int8[16000] = RELU(a)  c: int8[16000] = ADD(b, `+last+`)  return c }`))
	}
	if chain, skip := arena("b"), arena("x"); chain/16000 != 2 || skip-chain != 16000 {
		t.Errorf("a chain needs %d bytes and a skip %d; want room for two tensors and for three", chain, skip)
	}
}

func TestArenaCountsWhatKernelsAdd(t *testing.T) {
	arena := func(op string) int {
		return Arena(golden.Parse(t, "func f(x: int16[1,4]<1>, scores: float32[1,1000,10]) { y: int16[1,4]<1> = "+op+" }"))
	}
	for op, least := range map[string]int{
		"SOFTMAX(x)": 2 * 2 * 513,
		"CUSTOM(x, scores, custom=TFLite_Detection_PostProcess)": 2 * 4 * 1000 * 10,
	} {
		if more := arena(op) - arena("RELU(x)"); more < least {
			t.Errorf("%s needs %d bytes more than a RELU; want at least %d", op, more, least)
		}
	}
}

func TestArenaHoldsAllOfAFunctionThatNothingCalls(t *testing.T) {
	m := golden.Parse(t, `func f() {}
		func other(x: int8[16000]) { a: int8[16000] = RELU(x)  b: int8[16000] = RELU(a)  return b }`)
	if got := Arena(m); got/16000 != 3 {
		t.Errorf("got %d bytes; want room for three tensors", got)
	}
}

func TestPeakIsWhereMostIsInUse(t *testing.T) {
	m := golden.Parse(t, `func f(x: int8[1000]) {
		a: int8[1000] = RELU(x)  b: int8[1000] = RELU(a)  c: int8[1000] = ADD(a, b)  d: int8[1000] = RELU(c)  return d }`)
	if _, peak := cortexArena(micro, m); peak != m.Funcs[0].Ops[2] {
		t.Errorf("the peak is at %v; want the ADD", peak)
	}
}
