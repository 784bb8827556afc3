package compare_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func TestWronglyScaledSamples(t *testing.T) {
	m, err := tflite.ReadFile("../testdata/fashion/model.tflite")
	if err != nil {
		t.Fatal(err)
	}
	data, err := dataset.Open(m, []string{"../testdata/fashion/test.npz"}, dataset.Options{Limit: 40})
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	var images []float32
	for i := range data[0].Len() {
		var sample dataset.Sample
		if err := data[0].Read(i, &sample); err != nil {
			t.Fatal(err)
		}
		images = append(images, sample.Inputs[0].Floats()...)
	}
	unit := []ir.Normalization{{Mean: []float32{0}, Std: []float32{255}}}
	signed := []ir.Normalization{{Mean: []float32{127.5}, Std: []float32{127.5}}}
	pixels := func(x float32) float32 { return float32(int(255*x + 0.5)) }
	for _, c := range []struct {
		scale    func(float32) float32
		metadata []ir.Normalization
		span     string
		want     string
	}{
		{func(x float32) float32 { return x }, nil, "0 to 1", ""},
		{func(x float32) float32 { return x }, unit, "0 to 1", ""},
		{func(x float32) float32 { return x }, signed, "0 to 1", `the model's metadata has input "image" span -1 to 1, but these samples span 0 to 1`},
		{func(x float32) float32 { return 0.9*x - 0.25 }, signed, "-0.25 to 0.65", ""},
		{pixels, unit, "0 to 255", `the model's metadata has input "image" span 0 to 1`},
		{pixels, nil, "0 to 255", `input "image" gets whole numbers from 0 to 255`},
		{func(x float32) float32 { return x / 255 }, nil, "0 to 0.00392", "the float model's answer hardly varies"},
	} {
		scaled := make([]float32, len(images))
		for i, x := range images {
			scaled[i] = c.scale(x)
		}
		m.Normalization = c.metadata
		r := run(t, m, m, map[string]ir.Tensor{"image": floats(ir.Shape{40, 28, 28, 1}, scaled...)}, compare.Options{})
		if got := strings.Join(r.Warnings, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("samples from %s gave the warnings %q, want %q", c.span, got, c.want)
		}
		if want := `"image" spans ` + c.span + "."; !strings.Contains(r.String(), want) {
			t.Errorf("%s is not in\n%v", want, r)
		}
	}
}

func TestAnAnswerThatNeverVaries(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,4]) {\n y: float32[1,4] = RELU(x)\n return y\n}")
	for samples, want := range map[string]bool{"x -2 -1": true, "x -1 1": false} {
		if r := run(t, m, m, uniform(t, m, samples), compare.Options{}); (len(r.Warnings) == 1) != want {
			t.Errorf("%s gave the warnings %q", samples, r.Warnings)
		}
	}
}

// The infinity leaves no trace in the output here, but it may in another runtime.
func TestInfinityThatTheFloatModelLacksFails(t *testing.T) {
	const model = `func main(x: float32[1,4]) {
		ROUND
		masked: float32[1,4] = ADD(x, float32[4]{0, 0, 0, MASK})
		log: float32[1,4] = LOG(rounded)
		floor: float32[1,4] = MAXIMUM(log, float32[]{-1})
		y: float32[1,4] = MAXIMUM(floor, masked)
		return y }`
	const exact, rounding = "rounded: float32[1,4] = ABS(x)", "q: int8[1,4]<0.01> = QUANTIZE(x)\n rounded: float32[1,4] = DEQUANTIZE(q)"
	random, x := rand.New(rand.NewPCG(1, 2)), make([]float32, 64)
	for i := range x {
		x[i] = 0.001 + random.Float32()*float32(i%2)
	}
	for _, mask := range []string{"0", "-inf"} {
		as := func(round string) *ir.Module {
			return golden.Parse(t, strings.NewReplacer("ROUND", round, "MASK", mask).Replace(model))
		}
		samples := map[string]ir.Tensor{"x": floats(ir.Shape{16, 4}, x...)}
		if r := run(t, as(exact), as(exact), samples, compare.Options{}); r.Shortfall(compare.Budget{}) != "" {
			t.Errorf("with a mask of %s, the float model fails against itself: %q", mask, r.NonFinite)
		}
		r := run(t, as(exact), as(rounding), samples, compare.Options{})
		if got := r.Shortfall(compare.Budget{}); r.Outputs[0].SQNR < 30 || r.WorstSQNR() > 0 || !strings.Contains(got, `infinity in "log"`) {
			t.Errorf("with a mask of %s, got %q for\n%v", mask, got, r)
		}
	}
}
