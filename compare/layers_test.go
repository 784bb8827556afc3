package compare_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

// firstCause says what each case must be blamed on, whatever the golden text says.
var firstCause = map[string]string{
	"clipped": "clipped x", "loose_range": "loose_range x", "joined": "joined scores", "mask": "mask masked",
	"uneven_columns": "uneven_channels x", "harmless_clipping": "uneven_channels x",
	"uneven_channels": "uneven_channels wide", "small_values": "small_values power",
	"weights": "weights coarse;fused", "loop": "loose_range squashed", "sensitive": "sensitive x", "offset": "offset x", "mask_cut": "", "origin": "",
}

func TestFindings(t *testing.T) {
	golden.Run(t, "testdata/findings/*.txtar", func(t *testing.T, float *ir.Module, files map[string]string) string {
		r := run(t, float, golden.Parse(t, files["quantized.qir"]), uniform(t, float, files["samples"]), compare.Options{Layers: true})
		got := ""
		if len(r.Findings) > 0 {
			got = r.Findings[0].Cause + " " + r.Findings[0].Layer
		}
		if want := firstCause[strings.TrimPrefix(t.Name(), "TestFindings/")]; got != want {
			t.Errorf("the first finding is %q, want %q", got, want)
		}
		tuned := run(t, float, golden.Parse(t, files["quantized.qir"]), uniform(t, float, files["samples"]), compare.Options{Layers: true, Effort: "standard"})
		for _, f := range tuned.Findings {
			if f.Fix == "" || strings.Contains(f.Fix, "--effort standard") {
				t.Errorf("after the standard effort, the fix for %s is %q", f.Cause, f.Fix)
			}
		}
		return fmt.Sprintln(r) + strings.Join(append(r.Warnings, r.Diagnosis()), "\n\n")
	})
}

func TestDeadState(t *testing.T) {
	const model = "func main(x: float32[1,1], total: TYPE) {\n sum: TYPE = ADD(STEP, total)\n return sum\n}"
	float := golden.Parse(t, strings.NewReplacer("TYPE", "float32[1,1]", "STEP", "x").Replace(model))
	quantized := golden.Parse(t, strings.NewReplacer(" sum:", " q: int8[1,1]<0.01> = QUANTIZE(x)\n sum:").Replace(
		strings.NewReplacer("TYPE", "int8[1,1]<3>", "STEP", "q").Replace(model)))
	data, err := dataset.FromTensors(float, uniform(t, float, "x 0 1"), dataset.Options{FeedBack: []string{"sum=total"}})
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	r, err := compare.Run(t.Context(), float, quantized, data, compare.Options{Layers: true})
	if err != nil || r.Findings[0].Cause != "dead_state" {
		t.Errorf("got %v, %v", r.Diagnosis(), err)
	}
}

func TestSmallErrorsAddUp(t *testing.T) {
	const layers = 60
	float, quantized := "func main(v0: float32[1,8]) {\n", "func main(v0: float32[1,8]) {\n"
	for i := 1; i <= layers; i++ {
		float += fmt.Sprintf("v%d: float32[1,8] = MUL(v%d, float32[]{-1})\n", i, i-1)
		quantized += fmt.Sprintf("m%d: float32[1,8] = MUL(v%d, float32[]{-1})\n", i, i-1) +
			fmt.Sprintf("q%d: int8[1,8]<%g> = QUANTIZE(m%[1]d)\n", i, 0.02+0.001*float64(i*7%11)) +
			fmt.Sprintf("v%d: float32[1,8] = DEQUANTIZE(q%[1]d)\n", i)
	}
	end := fmt.Sprintf("return v%d\n}", layers)
	m := golden.Parse(t, float+end)
	r := run(t, m, golden.Parse(t, quantized+end), uniform(t, m, "v0 -1 1"), compare.Options{Layers: true})
	if len(r.Layers) != layers+1 || len(r.Findings) != 1 || r.Findings[0].Cause != "spread" {
		t.Errorf("got\n%v%s", r, r.Diagnosis())
	}
}

// uniform makes samples for a model's one input from "NAME LOW HIGH", which factors for the columns may follow.
func uniform(t *testing.T, m *ir.Module, recipe string) map[string]ir.Tensor {
	words := strings.Fields(recipe)
	var numbers []float32
	for _, word := range words[1:] {
		number, err := strconv.ParseFloat(word, 32)
		if err != nil {
			t.Fatal(err)
		}
		numbers = append(numbers, float32(number))
	}
	shape := append(ir.Shape{64}, m.Funcs[0].Inputs[0].Shape[1:]...)
	values, random := make([]float32, shape.Elements()), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = numbers[0] + float32(random.Float32()*(numbers[1]-numbers[0]))
		if factors := numbers[2:]; len(factors) > 0 {
			values[i] *= factors[i%len(factors)]
		}
	}
	return map[string]ir.Tensor{words[0]: ir.NewTensor(shape, values)}
}
