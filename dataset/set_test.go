package dataset_test

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

const stateful = `func main(x: float32[1]) {
  h: resource[] = VAR_HANDLE(shared_name=v)
  ASSIGN_VARIABLE(h, x)
  return x
}`

const loop = `func main(x: float32[1], h: float32[1,2]) {
  next: float32[1,2] = ADD(x, h)
  return x, next
}`

func TestSequences(t *testing.T) {
	inFolder(t, files{
		"long/a.npz": npz(arrays{"x": ramp(3)}), "long/b.npz": npz(arrays{"x": ramp(2)}),
		"frames/a.npz": npz(arrays{"x": ramp(1)}), "frames/b.npz": npz(arrays{"x": ramp(1)}),
	})
	for _, c := range []struct {
		model, source string
		opts          dataset.Options
		subset        []int
		want          string
	}{
		{model: "x: float32[1]", source: "frames", want: "false [{0 1} {1 2}]"},
		{model: stateful, source: "frames", want: "true [{0 2}]"},
		{model: stateful, source: "long", want: "true [{0 3} {3 5}]"},
		{model: stateful, source: "long", opts: dataset.Options{Limit: 4}, want: "true [{0 3} {3 4}]"},
		{model: stateful, source: "long", subset: []int{1, 2, 3, 4, 0, 2}, want: "true [{0 2} {2 4} {4 5} {5 6}]"},
		{model: "x: float32[1]", source: "long", opts: dataset.Options{SequenceLength: 2}, want: "true [{0 2} {2 3} {3 5}]"},
		{model: loop, source: "long", opts: dataset.Options{FeedBack: []string{"next=h"}}, want: "true [{0 3} {3 5}]"},
	} {
		data := must(dataset.Open(model(c.model), []string{c.source}, c.opts))
		set := data[0]
		if c.subset != nil {
			set = set.Subset(c.subset)
		}
		if got := fmt.Sprint(set.Ordered(), set.Sequences()); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
		check(data.Close())
	}
}

func TestFeedBack(t *testing.T) {
	x := files{"d.npz": npz(arrays{"any": list[float32](5)})}
	feed := func(pairs ...string) dataset.Options { return dataset.Options{FeedBack: pairs} }
	runCases(t, []openCase{
		{name: "starts at zero", model: loop, files: x, opts: feed("next=h"), want: "[1][5] [1,2][0 0]"},
		{name: "starts at the data", model: loop, files: files{"d.npz": npz(arrays{"x": ramp(1), "h": ramp(1, 2)})}, opts: feed("next=h"), want: "[1][0] [1,2][0 1]"},
		{name: "unknown", model: loop, files: x, opts: feed("h=next"), want: `error: --feed-back h=next: want OUTPUT=INPUT, with one of the outputs ["x", "next"]...`},
		{name: "misfit", model: loop, files: x, opts: feed("next=x"), want: `error: --feed-back next=x: output "next" (float32 [1,2]) does not fit...`},
		{name: "twice", model: loop, files: x, opts: feed("next=h", "next=h"), want: "error: ...fed back twice"},
	})
}

func TestLimitSpreadsOverClasses(t *testing.T) {
	labels := slices.Concat(make([]int32, 90), slices.Repeat([]int32{1, 2}, 5))
	set := must(dataset.FromTensors(model("x: float32[1]"), arrays{"x": ramp(100), "labels": list(labels...)}, dataset.Options{Limit: 9}))[0]
	var perClass [3]int
	var indices []int
	for i := range set.Len() {
		var sample dataset.Sample
		check(set.Read(i, &sample))
		if int(sample.Inputs[0].Floats()[0]) != sample.Index || int(labels[sample.Index]) != sample.Label {
			t.Errorf("sample %d is mixed up: %+v", i, sample)
		}
		perClass[sample.Label]++
		indices = append(indices, sample.Index)
	}
	if perClass != [3]int{3, 3, 3} || !slices.IsSorted(indices) || indices[2] == 2 {
		t.Errorf("took %v, by class %v", indices, perClass)
	}
}

func TestWarnings(t *testing.T) {
	for want, x := range map[string]ir.Tensor{
		"":                  ramp(40, 2),
		"only 3 samples...": ramp(3, 2),
		"39 of 40 samples checked are duplicates (tensors[1] equals tensors[0])...": ir.NewTensor(ir.Shape{40, 2}, slices.Repeat([]float32{1, 2}, 40)),
		"40 of 40 samples checked are constant...":                                  ir.NewTensor(ir.Shape{40, 2}, make([]float32, 80)),
	} {
		data := must(dataset.FromTensors(model("x: float32[1,2]"), arrays{"x": x}, dataset.Options{}))
		if got := strings.Join(data.Warnings(), "; "); !resembles(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRandom(t *testing.T) {
	open := func() (dataset.Data, error) {
		return dataset.Open(model("x: float32[1,50], ids: int32[1,50]"), []string{"random"}, dataset.Options{})
	}
	set := must(open())[0]
	var sample dataset.Sample
	check(set.Read(7, &sample))
	x, ids := sample.Inputs[0].Floats(), sample.Inputs[1].Ints()
	if !set.Random() || slices.Min(x) < -1 || slices.Min(x) > -0.5 || slices.Max(x) > 1 || slices.Min(ids) != 0 || slices.Max(ids) != 1 {
		t.Errorf("random %t: %v %v", set.Random(), x, ids)
	}
	if first := describe(open()); first != describe(open()) {
		t.Error("two runs differ")
	}
}

func TestImage(t *testing.T) {
	imageOf := func(shape ...int) image.Image {
		m := model("x: float32" + ir.Shape(shape).String())
		return must(must(dataset.FromTensors(m, arrays{"x": ramp(shape...)}, dataset.Options{}))[0].Image(0))
	}
	if got := imageOf(1, 3, 8, 10); got.Bounds().Size() != image.Pt(10, 8) || got.At(9, 7) != (color.RGBA{84, 170, 255, 255}) {
		t.Errorf("planes: %v ends in %v", got.Bounds(), got.At(9, 7))
	}
	if got := imageOf(1, 42); got != nil {
		t.Error("a vector has an image")
	}
}
