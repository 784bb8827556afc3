package quantize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/quantize"
)

func TestOptionsThatChangeNothingAreNamed(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,4], z: float32[1,4]) {
		ids: int32[1,4] = CAST(z)
		Cast: float32[1,4] = CAST(ids)
		sum: float32[1,4] = ADD(x, Cast)
		scores: float32[1,4] = SOFTMAX(sum, beta=1)
		wave: float32[1,4] = SIN(sum)
		square: float32[1,4] = MUL(x, x)
		return scores, wave, square }`)
	pin := func(name string) map[string][2]float64 { return map[string][2]float64{name: {-1, 1}} }
	float := func(name string) quantize.Rule { return quantize.Rule{Name: name, Precision: "float"} }
	for _, c := range []struct {
		recipe quantize.Recipe
		want   string
	}{
		{quantize.Recipe{OutputRanges: pin("scores")}, `output "scores" is float32 and its scale is fixed by SOFTMAX; with --output-type int8`},
		{quantize.Recipe{OutputRanges: pin("wave")}, `output "wave" is float32 and the ops next to it run in float`},
		{quantize.Recipe{InputRanges: pin("z")}, `--input-range changed nothing, since input "z" is float32 and cannot be rounded`},
		{quantize.Recipe{OutputRanges: pin("scores"), OutputType: "int8"}, ""},
		{quantize.Recipe{OutputRanges: pin("wave"), OutputType: "int8"}, ""},
		{quantize.Recipe{InputRanges: pin("x"), OutputRanges: pin("square")}, ""},
		{quantize.Recipe{Rules: []quantize.Rule{float("Cast"), float("sum")}}, `the rule for "Cast" changed nothing`},
		{quantize.Recipe{Rules: []quantize.Rule{{Name: "sum", WeightBits: 4}}}, `the rule for "sum" changed nothing`},
		{quantize.Recipe{Rules: []quantize.Rule{float("s"), {Name: "sum", Precision: "int8"}}}, ""},
	} {
		result := mustRun(t, m, samplesOf(t, m, 8, 1, uniform), quantize.Options{Recipe: c.recipe, Effort: "fast"})
		got := slices.DeleteFunc(result.Warnings, func(w string) bool { return !strings.Contains(w, "changed nothing") })
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("%+v\ngot  %q\nwant %q", c.recipe, got, c.want)
		}
	}
}
