package quantize_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

// runCase quantizes a case with its "recipe.yaml" and "feed-back", if it has them.
func runCase(t *testing.T, m *ir.Module, files map[string]string, after func(string, *ir.Module, dataset.Data)) *quantize.Result {
	t.Helper()
	recipe, err := readRecipe(t, "version: 1\n"+files["recipe.yaml"])
	if err != nil {
		t.Fatal(err)
	}
	data := bind(t, m, drawn(t, m, 32, 1, uniform), dataset.Options{FeedBack: strings.Fields(files["feed-back"])})
	watch := func(pass string, m *ir.Module) { after(pass, m, data) }
	return mustRun(t, m, data, quantize.Options{Recipe: recipe, Effort: "fast", AfterPass: watch})
}

var longNumber = regexp.MustCompile(`\d+\.\d{3,}(e[-+]\d+)?`)

// rounded hides the last digits, which depend on the processor.
func rounded(text string) string {
	return longNumber.ReplaceAllStringFunc(text, func(number string) string {
		x, _ := strconv.ParseFloat(number, 64)
		return fmt.Sprintf("%.3g", x)
	})
}

func TestPlans(t *testing.T) {
	golden.Run(t, "testdata/plan/*.txtar", func(t *testing.T, m *ir.Module, files map[string]string) string {
		result := runCase(t, m, files, func(string, *ir.Module, dataset.Data) {})
		warnings := slices.DeleteFunc(result.Warnings, func(w string) bool { return strings.Contains(w, "calibration samples") })
		return rounded(result.Plan + strings.Join(append(warnings, ""), "\n"))
	})
}

func TestLoweringPasses(t *testing.T) {
	golden.Run(t, "testdata/lower/*.txtar", func(t *testing.T, float *ir.Module, files map[string]string) string {
		var text strings.Builder
		runCase(t, float, files, func(pass string, m *ir.Module, data dataset.Data) {
			if !slices.Contains([]string{"insert-pairs", "fuse-pairs", "convert-signatures"}, pass) {
				return
			}
			fmt.Fprintf(&text, "// after %s\n%s\n", pass, ir.Format(m))
			report, err := compare.Run(t.Context(), float, m, data, compare.Options{})
			if err != nil {
				t.Fatalf("after %s: %v", pass, err)
			}
			if report.WorstSQNR() < 25 {
				t.Errorf("after %s the outputs have %.1f dB", pass, report.WorstSQNR())
			}
		})
		return rounded(text.String())
	})
}
