package quantize_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/quantize"
)

func TestStatisticsFromBeforeOpsHadKernels(t *testing.T) {
	text, err := os.ReadFile("testdata/foreign/tail.qir")
	if err != nil {
		t.Fatal(err)
	}
	stats, err := calibrate.ReadFile("testdata/foreign/tail.stats")
	if err != nil {
		t.Fatal(err)
	}
	result := mustRun(t, golden.Parse(t, string(text)), nil, quantize.Options{Stats: stats})
	if got := floatOps(result); slices.Contains(got, "FULLY_CONNECTED") || !slices.Contains(got, "REDUCE_WINDOW") {
		t.Errorf("%v stay float; want the ops at the end, and not the layer", got)
	}
}

func floatOps(result *quantize.Result) []string {
	return lists.Map(result.Exceptions, func(e quantize.Exception) string { return e.Op })
}

func TestForeignOpsBecomeInteger(t *testing.T) {
	for name, want := range map[string][]string{
		"lists-loop":        nil,
		"stablehlo-windows": nil,
		"stablehlo-indices": {"STABLEHLO_SCATTER"},
		"flex-sound":        {"AudioSpectrogram", "Mfcc", "FlexMfcc"},
	} {
		m := golden.Parse(t, golden.Inputs(t, "../internal/rewrite/testdata/canonical/"+name+".txtar")[0])
		graphtest.Vary(m)
		data := samplesOf(t, m, 30, 1, func(r *rand.Rand, _, _ int) float32 { return float32(r.IntN(3)) })
		result := mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{Scheme: "int8"}, Effort: "fast"})
		if got := floatOps(result); !slices.Equal(got, want) {
			t.Errorf("in %s, %v stay float; want %v", name, result.Exceptions, want)
		}
	}
}
