package quantize_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/runtime"
)

func TestSplittingKeepsFeedBack(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,4], h: float32[1,4]) {
		sum: float32[1,4] = ADD(x, h)
		next: float32[1,4] = MUL(sum, float32[]{0.5})
		large: float32[1,4] = MUL(x, float32[]{100})
		small: float32[1,4] = TANH(sum)
		y: float32[1,8] = CONCATENATION(large, small, axis=1)
		return y, next
	}
	signature step @main(x=0, h=1) returns (y=0, next=1)`)
	arrays := drawn(t, m, 32, 1, uniform)
	delete(arrays, "h")
	data := bind(t, m, arrays, dataset.Options{FeedBack: []string{"next=h"}})
	recipe := quantize.Recipe{SplitOutputs: true, InputType: "int8", OutputType: "int8"}
	result := mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: recipe})
	if h, next := result.Ports[1], result.Ports[4]; next.Name != "next" || h.Scale != next.Scale || h.ZeroPoint != next.ZeroPoint {
		t.Errorf("got %v", result)
	}
	wantSaid(t, result, `"y" is now y_0, y_1`, "!stored differently")
	recipe.InputType = "float32"
	wantSaid(t, mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: recipe}), "stored differently")
}

func TestFoldingGoesWithSplittingAndPins(t *testing.T) {
	m, data, _ := fashion(t)
	run := func(r quantize.Recipe) *quantize.Result {
		r.FoldStd = []float64{255}
		return mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: r})
	}
	folded := run(quantize.Recipe{})
	wantSaid(t, folded, "feed it pixels", "!unchanged")
	if split := run(quantize.Recipe{SplitOutputs: true}); !bytes.Equal(split.Model, folded.Model) {
		t.Errorf("with nothing to split, got %v, want %v", split, folded)
	}
	pinned := run(quantize.Recipe{InputType: "uint8", InputRanges: map[string][2]float64{"": {0, 510}}})
	if pinned.Ports[0].Scale != 2 {
		t.Errorf("the input is %+v", pinned.Ports[0])
	}
}

func TestFloatSaveAndRestoreAreMadeAnew(t *testing.T) {
	m := streamModel(t)
	data := samplesOf(t, m, 16, 1, uniform)
	if err := rewrite.AddSaveRestore(m); err != nil {
		t.Fatal(err)
	}
	wantSaid(t, mustRun(t, m, data, quantize.Options{Effort: "fast"}), "none is left in float", `"save" and "restore"`)
}

func TestTakenSignatureIsRefusedBeforeCalibration(t *testing.T) {
	m := streamModel(t)
	entry := m.Entries()[0]
	entry.Key = "save"
	m.Signatures = []ir.Signature{entry}
	progress := func(stage string, _, _ int) { t.Errorf("%s began", stage) }
	_, err := quantize.Run(t.Context(), m, samplesOf(t, m, 8, 1, uniform), quantize.Options{Runtime: runtime.Options{Progress: progress}})
	if err == nil || !strings.Contains(err.Error(), `its own signature "save"`) {
		t.Errorf("got %v", err)
	}
}

func streamModel(t *testing.T) *ir.Module {
	text, err := os.ReadFile("../testdata/stream/model.qir")
	if err != nil {
		t.Fatal(err)
	}
	return golden.Parse(t, string(text))
}

func TestEmbeddedTargetSaysWhichShapeItFixed(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[?,4]) {\ny: float32[?,4] = TANH(x)\nreturn y\n}")
	data := bind(t, m, map[string]ir.Tensor{"x": ir.NewTensor(ir.Shape{2, 3, 4}, slices.Repeat([]float32{-1, 1}, 12))}, dataset.Options{})
	opts := quantize.Options{Effort: "fast", Recipe: quantize.Recipe{Target: "micro"}}
	wantSaid(t, mustRun(t, m, data, opts), `input "x" has [3,4], that of the first sample`)
	var err error
	if opts.Stats, err = calibrate.Run(t.Context(), m, data, calibrate.Options{}); err != nil {
		t.Fatal(err)
	}
	wantSaid(t, mustRun(t, m, nil, opts), `input "x" has [1,4], the model's default`)
}
