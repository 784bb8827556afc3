package compare_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func open(t *testing.T, m *ir.Module, arrays map[string]ir.Tensor) dataset.Data {
	t.Helper()
	data, err := dataset.FromTensors(m, arrays, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { data.Close() })
	return data
}

func run(t *testing.T, float, quantized *ir.Module, arrays map[string]ir.Tensor, opts compare.Options) *compare.Report {
	t.Helper()
	r, err := compare.Run(t.Context(), float, quantized, open(t, float, arrays), opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// identity returns its input, and rounder rounds it to multiples of step.
func identity(t *testing.T, shape ir.Shape) *ir.Module {
	return golden.Parse(t, fmt.Sprintf("func main(y: float32%v) {\n return y\n}", shape))
}

func rounder(t *testing.T, shape ir.Shape, step float64) *ir.Module {
	return golden.Parse(t, fmt.Sprintf("func main(y: int8%v<%v>) {\n return y\n}", shape, step))
}

func floats(shape ir.Shape, values ...float32) ir.Tensor { return ir.NewTensor(shape, values) }

func TestLabels(t *testing.T) {
	for name, c := range map[string]struct {
		inputs, labels ir.Tensor
		want           compare.Metric
	}{
		"a tie shares the credit": {
			floats(ir.Shape{2, 3}, 0.6, 0.9, 0, 0, 0, 2), floats(ir.Shape{2}, 1, 2), compare.Metric{Name: "top1", Float: 100, Quantized: 75}},
		"scores follow boxes": {
			floats(ir.Shape{1, 2, 6}, 90, 90, 90, 90, 0.1, 0.2, 80, 80, 80, 80, 0, 0.4), floats(ir.Shape{1}, 1), compare.Metric{Name: "top1", Float: 100, Quantized: 50}},
		"one probability": {
			floats(ir.Shape{2, 1}, 0.2, 0.7), floats(ir.Shape{2}, 0, 1), compare.Metric{Name: "top1", Float: 100, Quantized: 100}},
		"one logit": {
			floats(ir.Shape{2, 1}, -3, 0.3), floats(ir.Shape{2}, 0, 1), compare.Metric{Name: "top1", Float: 100, Quantized: 75}},
		"regression": {
			floats(ir.Shape{2, 2}, 1.25, 2.25, 3.25, 4.25), floats(ir.Shape{2, 2}, 1.5, 2.5, 3.5, 4.5), compare.Metric{Name: "mae", Float: 0.25, Quantized: 0.5, LowerIsBetter: true}},
		"regression on whole numbers": {
			floats(ir.Shape{2, 1}, 30.25, 40.25), floats(ir.Shape{2}, 31, 41), compare.Metric{Name: "mae", Float: 0.75, Quantized: 1, LowerIsBetter: true}},
		"a mask": {
			floats(ir.Shape{1, 2, 2, 2}, 1, 0, 1, 0, 0, 1, 0.1, 0.4), floats(ir.Shape{1, 2, 2}, 0, 0, 1, 1), compare.Metric{Name: "mean_iou", Float: 100, Quantized: 100 * (2.0/3 + 1.0/2) / 2}},
	} {
		shape := append(ir.Shape{1}, c.inputs.Shape[1:]...)
		r := run(t, identity(t, shape), rounder(t, shape, 1), map[string]ir.Tensor{"y": c.inputs, "labels": c.labels}, compare.Options{})
		ignored := cmpopts.IgnoreFields(compare.Metric{}, "Output", "Low", "High", "Chance")
		if diff := cmp.Diff([]compare.Metric{c.want}, r.Metrics, ignored, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		want := c.want.Float - c.want.Quantized
		if c.want.LowerIsBetter {
			want *= -100 / c.want.Float
		}
		if drop, known := r.Drop(); !known || math.Abs(drop-want) > 1e-9 {
			t.Errorf("%s: the drop is %v, %v", name, drop, known)
		}
	}
}

func TestDoubtsAboutLabels(t *testing.T) {
	shape := ir.Shape{1, 2}
	for label, want := range []string{"", "the float model scores 0.0% where guessing scores 50.0%", "the labels fit no task: they are classes such as 2"} {
		r := run(t, identity(t, shape), identity(t, shape), map[string]ir.Tensor{
			"y":      floats(ir.Shape{20, 2}, slices.Repeat([]float32{1, 0, 0.9, 0.1}, 10)...),
			"labels": floats(ir.Shape{20}, slices.Repeat([]float32{float32(label)}, 20)...),
		}, compare.Options{})
		if got := r.UnfitLabels + strings.Join(r.Warnings, "\n"); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("label %d gave the warnings %q, want %q", label, got, want)
		}
	}
}

func TestSignaturesAndIntegerOutputs(t *testing.T) {
	const model = `func a(x: TYPE) {
	  best: int32[1] = ARG_MAX(x, int32[]{1}, output_type=int32)
	  return best
	}
	func b(x: TYPE) {
	  return x
	}
	signature pick @a(x=0) returns (class=0)
	signature copy @b(x=0) returns (y=0)`
	as := func(form string) *ir.Module { return golden.Parse(t, strings.ReplaceAll(model, "TYPE", form)) }
	r := run(t, as("float32[1,2]"), as("int8[1,2]<1>"), map[string]ir.Tensor{"x": floats(ir.Shape{2, 2}, 3, 3.25, 0, 100)}, compare.Options{})
	want := `Task: classification (the chosen class). --task names another.
float as the truth    quantized  95% interval
same answer           50.00%     0.00% to 100.00%
error over variation  0.0025     0 to 89125

output      SQNR     95% interval   cosine  max error
pick/class                                             50.0% equal
copy/y      52.0 dB  -99.0 to 99.0  0.9996  0.25
  column 1  52.0 dB  -99.0 to 99.0                     values up to 100
  column 0  99.0 dB  99.0 to 99.0                      values up to 3

In these samples, input "pick/x" spans 0 to 100, input "copy/x" spans 0 to 100.
`
	if got := r.String(); got != want || r.Samples != 4 || r.WorstSQNR() != r.Outputs[1].Groups[0].SQNR {
		t.Errorf("on %d samples, with a worst SQNR of %v, got\n%s", r.Samples, r.WorstSQNR(), got)
	}
}

func TestUnknownTailIsLeftOut(t *testing.T) {
	const model = "func main(x: float32[1,2]) {\n h: float32[1,2] = MUL(x, float32[]{%v})\n y: float32[1,9] = CUSTOM(h, custom=Decode)\n return y\n}"
	float, other := golden.Parse(t, fmt.Sprintf(model, 10)), golden.Parse(t, fmt.Sprintf(model, 11))
	r := run(t, float, other, uniform(t, float, "x -1 1"), compare.Options{Layers: true})
	if got := fmt.Sprintf("%s %.1f", r.Outputs[0].Name, r.WorstSQNR()); got != "Decode:input_0 20.0" {
		t.Errorf("got %s", got)
	}
}

func TestSplitOutputsAreComparedByPart(t *testing.T) {
	const parts = "func main(x: float32[1,2]) {\n y_0: float32[1,2] = MUL(x, float32[]{640})\n y_1: float32[1,2] = MUL(x, float32[]{%v})\n"
	float := golden.Parse(t, fmt.Sprintf(strings.ReplaceAll(parts, "y_", "p"), 10)+" y: float32[1,4] = CONCATENATION(p0, p1, axis=1)\n return y\n}")
	split := golden.Parse(t, fmt.Sprintf(parts, 11)+" return y_0, y_1\n}")
	r := run(t, float, split, uniform(t, float, "x -1 1"), compare.Options{Layers: true})
	if got := fmt.Sprintf("%s %.1f %.1f", r.Outputs[1].Name, r.Outputs[0].SQNR, r.Outputs[1].SQNR); got != "y_1 99.0 20.0" {
		t.Errorf("got %s", got)
	}
}

func TestOtherModelIsRefused(t *testing.T) {
	float := identity(t, ir.Shape{1, 2})
	other := golden.Parse(t, "func main(x: float32[1,2]) {\n y: float32[1,4] = CONCATENATION(x, x, axis=1)\n return y\n}")
	_, err := compare.Run(t.Context(), float, other, open(t, float, uniform(t, float, "y 0 1")), compare.Options{})
	if err == nil || !strings.Contains(err.Error(), "float32[1,2] in the float model but float32[1,4]") {
		t.Errorf("got %v", err)
	}
}

func TestCancel(t *testing.T) {
	m := identity(t, ir.Shape{1, 2})
	ctx, cancel := context.WithCancel(t.Context())
	opts := compare.Options{Layers: true, Runtime: runtime.Options{Progress: func(stage string, _, _ int) {
		if stage == "measuring sensitivity" {
			cancel()
		}
	}}}
	if _, err := compare.Run(ctx, m, rounder(t, ir.Shape{1, 2}, 1), open(t, m, uniform(t, m, "y 0 1")), opts); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSameReportWhateverTheThreadsAndCompany(t *testing.T) {
	shape := ir.Shape{1, 300}
	float, candidates := identity(t, shape), []*ir.Module{rounder(t, shape, 0.3), rounder(t, shape, 0.01)}
	samples, before := uniform(t, float, "y -3 3"), ir.Format(float)
	together, err := compare.RunAll(t.Context(), float, candidates, open(t, float, samples), compare.Options{Layers: true, Runtime: runtime.Options{Threads: 5}})
	if err != nil {
		t.Fatal(err)
	}
	for i, candidate := range candidates {
		alone := run(t, float, candidate, samples, compare.Options{Layers: true, Runtime: runtime.Options{Threads: 1}})
		if diff := cmp.Diff(alone, together[i], cmp.AllowUnexported(compare.Report{}, compare.Output{}, compare.Change{}, compare.Layer{})); diff != "" {
			t.Error(diff)
		}
	}
	if ir.Format(float) != before {
		t.Error("the float module was changed")
	}
}

func TestNamesStayText(t *testing.T) {
	r := compare.Report{Layers: []compare.Layer{{Name: "=1+2"}, {Name: " @a;-b;c"}, {Name: "x\n\"y\",z"}}}
	var table bytes.Buffer
	if err := r.WriteCSV(&table); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{`'=1+2,`, `' @a;'-b;c,`, `"x\u000a""y"",z",`} {
		if line := strings.Split(table.String(), "\n")[i+1]; !strings.HasPrefix(line, want) {
			t.Errorf("got the row %s, want it to begin with %s", line, want)
		}
	}
}
