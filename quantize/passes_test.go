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
		Recipe:    quantize.Recipe{Scheme: "int16x8", SplitOutputs: true, FoldStd: []float64{255}, Methods: new(quantize.Methods())},
		AfterPass: func(pass string, _ *ir.Module) { ran = append(ran, pass) },
	})
	// Two serve only int8, and a recipe that lists its methods stages no norm that it has not decided on.
	unused := func(pass string) bool {
		return pass == "stage-norms" || pass == "fuse-norms" || pass == "split-outliers"
	}
	if listed := slices.DeleteFunc(quantize.Passes(), unused); !slices.Equal(ran, listed) {
		t.Errorf("these ran: %q\nthese are listed: %q", ran, listed)
	}
}
