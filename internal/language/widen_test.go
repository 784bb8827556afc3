package language_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func joined(style randomgraph.DecoderStyle) *ir.Module {
	m, embedder := randomgraph.Decoder(style)
	if embedder != nil {
		m = language.Join(m, "embedder", embedder)
	}
	return m
}

func must[T any](t *testing.T) func(T, error) T {
	return func(result T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func TestAWholeTextGivesTheLogitsOfEachStep(t *testing.T) {
	for name, style := range randomgraph.DecoderStyles {
		for _, length := range []int{1, 16, style.Context} { // 16 is also the size of a head.
			m, text, opts := joined(style), style.Texts(1, length), runtime.Options{}
			want := must[[]float32](t)(language.StepByStep(t.Context(), m, text.Ints()))
			wide := must[*ir.Module](t)(language.Widen(t.Context(), m, length, &opts))
			instance := must[*runtime.Program](t)(runtime.Compile(wide, opts)).NewInstance()
			got := must[[]ir.Tensor](t)(instance.Run(t.Context(), wide.Funcs[0], []ir.Tensor{text}))[0].Floats()
			if sqnr := metric.Between(want, got).SQNR(); len(got) != len(want) || sqnr < 90 {
				t.Errorf("%s, %d tokens: %.0f dB", name, length, sqnr)
			}
			products := slices.DeleteFunc(slices.Clone(wide.Funcs[0].Ops), func(op *ir.Op) bool { return op.Kind != "FULLY_CONNECTED" && op.Kind != "BATCH_MATMUL" })
			if len(products) != 9*style.Blocks+1 {
				t.Errorf("%s, %d tokens: only %d products take all tokens at once", name, length, len(products))
			}
		}
	}
}

func TestContinue(t *testing.T) {
	got := must[[]int](t)(language.Continue(t.Context(), joined(randomgraph.DecoderStyles["embedder"]), []int{40, 7}, 3, runtime.Options{}))
	if !slices.Equal(got, []int{8, 9, 10}) {
		t.Errorf("a model that counts goes on with %v", got)
	}
}

func TestInputsThatTokensDoNotGive(t *testing.T) {
	alone, _ := randomgraph.Decoder(randomgraph.DecoderStyles["embedder"])
	strange := joined(randomgraph.DecoderStyles["tied"])
	strange.Signatures[1].Inputs[2].Name = "temperature"
	for want, m := range map[string]*ir.Module{"give the .litertlm or .task file that holds both": alone, `cannot make the input "temperature"`: strange} {
		if _, err := language.Widen(t.Context(), m, 4, &runtime.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}
