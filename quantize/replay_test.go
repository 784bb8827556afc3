package quantize_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

func kinds(t *testing.T, result *quantize.Result) (kinds []string) {
	t.Helper()
	m, err := tflite.Read(result.Model)
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range m.Funcs[0].Ops {
		kinds = append(kinds, op.Kind)
	}
	return kinds
}

// Only one sample has a row that feels the epsilon. If it is held out, the trial's norm has no epsilon, and so no padding.
func TestWrittenGraphIsTheOneThatWasScored(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,16,8]) {
		squares: float32[1,16,8] = MUL(x, x)
		power: float32[1,16,1] = MEAN(squares, int32[1]{2}, keep_dims=true)
		floored: float32[1,16,1] = ADD(power, float32[]{1e-8})
		factor: float32[1,16,1] = RSQRT(floored)
		y: float32[1,16,8] = MUL(x, factor)
		return y
	}`)
	padded := map[bool]int{}
	for faint := range 8 {
		data := samplesOf(t, m, 8, 1, func(r *rand.Rand, sample, i int) float32 {
			if sample == faint && i < 8 {
				return 0.02
			}
			return float32(1+i/8) / 4 * float32(1-2*r.IntN(2))
		})
		result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Target: "micro", InputType: "float32", OutputType: "float32"}})
		scored := slices.IndexFunc(result.Guard.Trials, func(trial quantize.Trial) bool { return trial.SQNR == result.Guard.SQNR })
		if trial := result.Guard.Trials[scored]; trial.Bytes != result.Bytes {
			t.Errorf("with sample %d faint, the scored file had %d bytes, and the written one has %d", faint, trial.Bytes, result.Bytes)
		}
		if again := mustRun(t, m, data, quantize.Options{Recipe: result.Recipe}); !bytes.Equal(again.Model, result.Model) {
			t.Errorf("with sample %d faint, the recipe gives other bytes", faint)
		}
		padded[slices.Contains(kinds(t, result), "PADV2")]++
	}
	if padded[false] != 2 {
		t.Errorf("%d files have no padding; want one for each of the 2 samples that are held out", padded[false])
	}
}

func TestStoredDecisionsAreFollowedWhereTheyFit(t *testing.T) {
	m, data, _ := example(t, "encoder", "calibration.csv", "test.csv")
	recipe, err := quantize.ReadRecipe("testdata/recipe-v2.yaml")
	if err != nil {
		t.Fatal(err)
	}
	norms := func(result *quantize.Result) int {
		return len(slices.DeleteFunc(kinds(t, result), func(kind string) bool { return kind != "L2_NORMALIZATION" }))
	}
	if result := mustRun(t, m, data, quantize.Options{Recipe: recipe}); norms(result) != 1 || strings.Contains(fmt.Sprint(result.Warnings), "decisions") {
		t.Errorf("got %d fused norms and the warnings %q; want the one that the recipe names", norms(result), result.Warnings)
	}
	recipe.Decisions["fuse-norms"] = []int{1}
	if result := mustRun(t, m, data, quantize.Options{Recipe: recipe}); norms(result) != 2 || !strings.Contains(fmt.Sprint(result.Warnings), `decisions for "fuse-norms"`) {
		t.Errorf("got %d fused norms and the warnings %q; want both, and a warning", norms(result), result.Warnings)
	}
}
