package compare_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// answering gives two models that return the samples' arrays "a" and "b". Their other inputs only hint at a task.
func answering(t *testing.T, hints, output string, shape ir.Shape) (float, quantized *ir.Module) {
	model := func(from string) *ir.Module {
		return golden.Parse(t, fmt.Sprintf("func main(%[1]sa: float32%[2]v, b: float32%[2]v) {\n %[3]s: float32%[2]v = ADD(%[4]s, float32[]{0})\n return %[3]s\n}", hints, shape, output, from))
	}
	return model("a"), model("b")
}

// figures words a report's task and figures, each as the float model's and then the quantized one's.
func figures(r *compare.Report) string {
	return r.Task + ": " + strings.Join(lists.Map(slices.Concat(r.Metrics, r.AgainstFloat), func(m compare.Metric) string {
		return fmt.Sprintf("%s %.4g %.4g", m.Name, m.Float, m.Quantized)
	}), ", ")
}

func TestTaskFigures(t *testing.T) {
	ln := func(x float64) float32 { return float32(math.Log(x)) }
	for name, c := range map[string]struct {
		task, output string
		shape        ir.Shape
		a, b         []float32
		more         map[string]ir.Tensor
		want         string
	}{
		"a rare class": {
			"", "y", ir.Shape{8, 1}, []float32{.9, .8, .1, .1, .1, .1, .1, .2}, []float32{.9, .15, .1, .1, .1, .1, .1, .2},
			map[string]ir.Tensor{"labels": floats(ir.Shape{8}, 1, 1, 0, 0, 0, 0, 0, 0)},
			"classification: f1 100 66.67, auc 100 91.67, top1 100 87.5, agreement 100 87.5, probability_error 0 0.08125",
		},
		"several labels": {
			"", "y", ir.Shape{2, 3}, []float32{.9, .9, .1, .1, .9, .9}, []float32{.9, .4, .1, .1, .9, .9},
			map[string]ir.Tensor{"labels": floats(ir.Shape{2, 3}, 1, 1, 0, 0, 1, 1)},
			"multi-label: f1 100 85.71, auc 100 100, agreement 100 75, probability_error 0 0.25",
		},
		// The mean over the images would be 62.5.
		"masks count as one set": {
			"segmentation", "y", ir.Shape{2, 2, 2, 1}, []float32{0, 0, 0, 0, 1, 1, 1, 1}, []float32{0, 0, 0, 0, 1, 1, 0, 0},
			map[string]ir.Tensor{"labels": floats(ir.Shape{2, 2, 2}, 0, 0, 0, 0, 1, 1, 1, 1)},
			"segmentation: mean_iou 100 58.33, mask_agreement 100 58.33",
		},
		"a vector's length does not count": {
			"", "embedding", ir.Shape{2, 8}, []float32{2, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0}, []float32{5, 0, 0, 0, 0, 0, 0, 0, 4, 3, 0, 0, 0, 0, 0, 0}, nil,
			"embedding: cosine 1 0.8",
		},
		// The next tokens, 1 and 0, have 3/4 and 1/2, and then 1/4 and 1/2. The last row predicts nothing that is known.
		"next tokens": {
			"", "logits", ir.Shape{1, 3, 2}, []float32{0, ln(3), 7, 7, 0, 0}, []float32{ln(3), 0, 0, 0, 9, 0},
			map[string]ir.Tensor{"ids": ir.NewTensor(ir.Shape{1, 3}, []int32{0, 1, 0})},
			"language: perplexity 1.633 2.828, kl 0 0.2747, same_token 100 50",
		},
	} {
		hints, arrays := "", map[string]ir.Tensor{"a": floats(c.shape, c.a...), "b": floats(c.shape, c.b...)}
		for name, array := range c.more {
			if arrays[name] = array; name != "labels" {
				hints += fmt.Sprintf("%s: %s%v, ", name, array.DType, array.Shape)
			}
		}
		float, quantized := answering(t, hints, c.output, append(ir.Shape{1}, c.shape[1:]...))
		if got := figures(run(t, float, quantized, arrays, compare.Options{Task: c.task})); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

// The error is a hundredth of the logits, and as large as what sets the tokens apart.
func TestLogitsAreJudgedLessTheirMean(t *testing.T) {
	shape := ir.Shape{1, 2, 2}
	float, quantized := answering(t, "ids: int32[1,2], ", "logits", shape)
	report := run(t, float, quantized, map[string]ir.Tensor{
		"a": floats(shape, 101, 99, -99, -101), "b": floats(shape, 100, 100, -100, -100), "ids": ir.NewTensor(ir.Shape{1, 2}, []int32{0, 1}),
	}, compare.Options{})
	if raw, worst := report.Outputs[0].SQNR, report.WorstSQNR(); math.Abs(raw-40) > 0.01 || math.Abs(worst) > 0.01 {
		t.Errorf("got %g dB, and %g at worst; want 40 and 0", raw, worst)
	}
}

// Each head holds two objects, and a weaker twin of the first that suppression must remove. The second model has them
// in other slots, which SQNR takes for ruin, or has lost the better one.
func TestDetectorsHeads(t *testing.T) {
	const anchors, classes = 21, 3 // The cells of 32x32 pixels at the strides 8, 16 and 32.
	type object struct{ x, y, size, score, class float32 }
	objects := []object{{.25, .25, .25, .9, 0}, {.75, .75, .25, .8, 2}, {.26, .25, .25, .85, 0}}
	yolo := func(objectness bool, pixels float32) func(object) []float32 {
		return func(o object) []float32 {
			row := append([]float32{o.x * pixels, o.y * pixels, o.size * pixels, o.size * pixels}, make([]float32, classes)...)
			if row[4+int(o.class)] = o.score; objectness {
				row[4+int(o.class)] = 1
				return slices.Insert(row, 4, o.score)
			}
			return row
		}
	}
	corners := func(o object) []float32 {
		return []float32{o.x - o.size/2, o.y - o.size/2, o.x + o.size/2, o.y + o.size/2, o.score, o.class}
	}
	for _, c := range []struct {
		reading, task string
		slots         int
		row           func(object) []float32
		transposed    bool
	}{
		{"a YOLOv5 head", "", 3 * anchors, yolo(true, 1), false},
		{"a YOLOv5 head", "", 3 * anchors, yolo(true, 32), true},
		{"a YOLOv8 head", "", anchors, yolo(false, 1), true},
		{"a YOLOv8 head", "", anchors, yolo(false, 32), false},
		{"a YOLOv8 head", "yolov8", 3 * anchors, yolo(false, 1), true},
		{"rows of box, score and class", "detection", 3, corners, false},
	} {
		shape := ir.Shape{1, c.slots, len(c.row(object{}))}
		if c.transposed {
			shape[1], shape[2] = shape[2], shape[1]
		}
		head := func(order ...int) ir.Tensor {
			values := make([]float32, shape.Elements())
			for slot, i := range order {
				for column, x := range c.row(objects[i]) {
					values[map[bool]int{false: slot*shape[2] + column, true: column*shape[2] + slot}[c.transposed]] = x
				}
			}
			return floats(shape, values...)
		}
		float, quantized := answering(t, "image: float32[1,32,32,1], ", "y", shape)
		for want, order := range map[string][]int{"100 100, score_error 0 0": {1, 0}, "100 50, score_error 0 0.1": {1}} {
			arrays := map[string]ir.Tensor{"image": floats(ir.Shape{1, 32, 32, 1}, make([]float32, 32*32)...), "a": head(0, 1, 2), "b": head(order...)}
			if c.slots == len(objects) {
				arrays["a"] = head(0, 1)
			}
			r := run(t, float, quantized, arrays, compare.Options{Task: c.task})
			if !strings.HasSuffix(figures(r), ": map_agreement "+want) || r.Reading != c.reading || len(order) == 2 && r.Damage != "" {
				t.Errorf("%s %v: got %s, read as %s: %s", c.reading, shape, figures(r), r.Reading, r.Verdict)
			}
		}
	}
}

func TestVerdictFollowsTheTask(t *testing.T) {
	const samples = 400
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(width int, value func(i int) float32) ir.Tensor {
		return floats(ir.Shape{samples, width}, lists.Map(lists.Below(samples*width), value)...)
	}
	quiet := draw(1, func(i int) float32 { return 0.001*random.Float32() + 0.9*float32(i/(samples-1)) })
	near := draw(2, func(i int) float32 { return 0.5 + 0.01*float32(1-2*((i+i/2)%2)) })
	for want, c := range map[string][2]ir.Tensor{
		"Good enough: 100.00% of the answers are the same.": {quiet, draw(1, func(i int) float32 { return 0.9 * float32(i/(samples-1)) })},
		"Not good enough: quantization badly damaged the model's answers (50.00% of the answers are the same).": {
			near, draw(2, func(i int) float32 { return 0.5 + 0.01*float32(1-2*(i%2)) }),
		},
	} {
		float, quantized := answering(t, "", "probability", ir.Shape{1, c[0].Shape[1]})
		if r := run(t, float, quantized, map[string]ir.Tensor{"a": c[0], "b": c[1]}, compare.Options{}); r.Verdict != want {
			t.Errorf("got %q, want %q", r.Verdict, want)
		}
	}
}

// largestError is a metric of a user's own.
type largestError struct {
	largest float64
	fault   error
}

func (e *largestError) Add(sample *dataset.Sample, outputs map[string]ir.Tensor) error {
	e.largest = max(e.largest, math.Abs(float64(outputs["y"].Floats()[0]-sample.Target.Floats()[0])))
	return e.fault
}

func (e *largestError) Result() (compare.Score, error) {
	return compare.Score{Name: "largest error", Value: e.largest, LowerIsBetter: true}, nil
}

func TestOwnMetricIsTheBudget(t *testing.T) {
	shape, arrays := ir.Shape{1, 1}, map[string]ir.Tensor{"y": floats(ir.Shape{2, 1}, 1.25, 7), "labels": floats(ir.Shape{2}, 1.75, 7.5)}
	r := run(t, identity(t, shape), rounder(t, shape, 1), arrays, compare.Options{Metric: func() compare.Accumulator { return &largestError{} }})
	if got := r.Shortfall(compare.Budget{MaxDrop: new(49.0)}); got != "largest error rose by 50.00%, and --max-drop allows 49" || r.Shortfall(compare.Budget{MaxDrop: new(50.0)}) != "" {
		t.Errorf("got %q for %s", got, figures(r))
	}
	fault := errors.New("out of reach")
	failing := compare.Options{Metric: func() compare.Accumulator { return &largestError{fault: fault} }}
	if _, err := compare.Run(t.Context(), identity(t, shape), rounder(t, shape, 1), open(t, identity(t, shape), arrays), failing); !errors.Is(err, fault) {
		t.Errorf("got %v", err)
	}
}
