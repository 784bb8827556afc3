package quantize_test

import (
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

func TestPassesAreThoseThatRun(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,2,2,1]) {\ny: float32[1,2,2,1] = TANH(x)\nreturn y\n}")
	var ran []string
	mustRun(t, m, samplesOf(t, m, 8, 1, uniform), quantize.Options{
		Recipe:    quantize.Recipe{Scheme: "int16x8", SplitOutputs: true, FoldStd: []float64{255}, Methods: &[]string{"simplify", "equalize"}},
		AfterPass: func(pass string, _ *ir.Module) { ran = append(ran, pass) },
	})
	// Norms are respelled only in int8.
	if listed := slices.DeleteFunc(quantize.Passes(), func(pass string) bool { return pass == "stage-norms" || pass == "fuse-norms" }); !slices.Equal(ran, listed) {
		t.Errorf("these ran: %q\nthese are listed: %q", ran, listed)
	}
}
