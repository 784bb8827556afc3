package dataset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

func TestImages(t *testing.T) {
	const rgb = "x: float32[1,1,2,3]"
	photo := files{"a.PNG": solid(10, 20, 30)}
	images := func(o dataset.ImageOptions) dataset.Options { return dataset.Options{Images: o} }
	raw := []float32{1}
	runCases(t, []openCase{
		{name: "NHWC", model: rgb, files: photo, opts: images(dataset.ImageOptions{Mean: []float32{10}, Std: []float32{1, 2, 4}}), want: "[1,1,2,3][0 5 5 0 5 5]"},
		{name: "NCHW and BGR", model: "x: float32[1,3,1,2]", files: photo, opts: images(dataset.ImageOptions{Std: raw, BGR: true}), want: "[1,3,1,2][30 30 20 20 10 10]"},
		{name: "grey and padded", model: "x: uint8[1,3,2,1]", files: photo, opts: images(dataset.ImageOptions{Resize: "pad", PadValue: 114}), want: "[1,3,2,1][114 114 18 18 114 114]"},
		{name: "own size", model: "x: uint8[1,?,?,1]", files: photo, want: "[1,2,4,1][18 18 18 18 18 18 18 18]"},
		{name: "no guess", model: rgb, files: photo, want: `error: a.PNG: the model does not say what pixel values input "x" takes...`},
		{name: "no image input", model: "x: float32[1,8]", files: photo, want: `error: a.PNG: input "x" (float32 [1,8]) is not an image...`},
		{name: "zero deviation", model: rgb, files: photo, opts: images(dataset.ImageOptions{Std: []float32{0}}), want: "error: ...a positive --std"},
		{name: "too large", model: rgb, files: photo, opts: images(dataset.ImageOptions{Std: raw, MaxPixels: 7}), want: "error: a.PNG: ...4x2 is over 7; shrink it, or raise --max-pixels"},
		{name: "no image", model: rgb, files: files{"d/a.jpg": "<html>"}, opts: images(dataset.ImageOptions{Std: raw}), want: "error: d/a.jpg: not a JPEG..."},
	})
}

func TestMetadataGivesDefaults(t *testing.T) {
	inFolder(t, files{"d/tabby_cat/a.png": solid(10, 20, 30)})
	m := model("x: float32[1,1,2,3]")
	m.Normalization, m.Labels = []ir.Normalization{{Mean: []float32{20}, Std: []float32{10}}}, []string{"dog", "Tabby cat"}
	if got := describe(dataset.Open(m, []string{"d"}, dataset.Options{})); got != "[1,1,2,3][-1 0 1 -1 0 1] is 1" {
		t.Error(got)
	}
}

func TestFoldersAndManifests(t *testing.T) {
	const two, three = "x: uint8[1,1,2,1]", "x: uint8[1,3,1,1]"
	pets := files{
		"d/test/dog/a.png": solid(1, 1, 1), "d/test/cat/deep/b.png": solid(2, 2, 2), "d/test/cat/._b.png": "", "d/test/cat/b.txt": "", "d/train/c.png": solid(3, 3, 3),
		"m/a.png": solid(1, 1, 1), "m/b.png": solid(2, 2, 2), "m/list.csv": "File;Label;Split\na.png;5;train\nb.png;7;test\n",
		"names.csv": "m/a.png,dog\nm\\b.png,cat\n", "lost.csv": "file\nm/a.png\nm/c.png\n",
	}
	classes := must(dataset.ReadClasses(strings.NewReader("\ufeff0 Dog\r\n1 bird\r\n2 Cat\r\n\r\n")))
	cases := []openCase{
		{name: "sorted", model: two, sources: "d/test", want: "[1,1,2,1][2 2] is 0; [1,1,2,1][1 1] is 1"},
		{name: "listed", model: three, sources: "d", opts: dataset.Options{Split: "test", Classes: classes}, want: "...[2 2 2] is 2; ...[1 1 1] is 0"},
		{name: "list too long", model: two, sources: "d/test", opts: dataset.Options{Classes: classes}, want: "...note: 3 classes are numbered from 0, but the model scores 2..."},
		{name: "landmarks", model: "func main(x: uint8[1,5,1,1]) { return x, x }", sources: "d/test", want: "...[2 2 2 2 2]; ...[1 1 1 1 1]"},
		{name: "no classifier", model: "x: uint8[1,2,2,1]", sources: "d/test", want: "...[2 2 2 2]; ...[1 1 1 1]"},
		{name: "not listed", model: two, sources: "d/test", opts: dataset.Options{Classes: []string{"cats", "dog"}}, want: `error: d/test/cat/deep/b.png: its class "cat" is not in --classes; did you mean "cats"?`},
		{name: "too few for the model", model: three, sources: "d/test", want: "...[2 2 2]; ...[1 1 1]; note: the samples have no labels...--label-offset 1..."},
		{name: "offset", model: three, sources: "d/test", opts: dataset.Options{LabelOffset: 1}, want: "... is 1; ... is 2"},
		{name: "glob", model: three, sources: "d/test/*/*.PNG", opts: dataset.Options{Classes: classes}, want: "[1,3,1,1][1 1 1] is 0"},
		{name: "empty glob", model: two, sources: "d/*.jpg", want: "error: d/*.jpg: no file matches"},
		{name: "strays", model: two, sources: "m", want: "...[1 1]; ...[2 2]; note: m: read 2 files and skipped 1 of other kinds, such as m/list.csv"},
		{name: "split", model: two, sources: "m", opts: dataset.Options{Split: "test"}, want: "[1,1,2,1][2 2] is 7"},
		{name: "every split", model: two, sources: "m/list.csv", want: "... is 5; ... is 7; note: m/list.csv: using the rows of every split..."},
		{name: "unknown split", model: two, sources: "m/list.csv", opts: dataset.Options{Split: "val"}, want: `error: m/list.csv: no row is in --split "val"; the splits are ["test", "train"]`},
		{name: "no header", model: two, sources: "names.csv", want: "...[1 1] is 1; ...[2 2] is 0"},
		{name: "lost file", model: two, sources: "lost.csv", want: `error: lost.csv: line 3, column 1 ("file"): m/c.png: ...`},
	}
	for i := range cases {
		cases[i].files = pets
	}
	runCases(t, cases)
}

func TestClassesAndFiles(t *testing.T) {
	inFolder(t, files{"list.csv": "b.png,dog\na.png,cat\n", "a.png": solid(1, 1, 1), "b.png": solid(2, 2, 2)})
	data := must(dataset.Open(model("x: uint8[1,3,1,1]"), []string{"list.csv"}, dataset.Options{LabelOffset: 1, Limit: 1}))
	defer data.Close()
	if got := fmt.Sprintf("%q %q", data[0].Classes, data.Files()); got != `["" "cat" "dog"] ["list.csv" "b.png" "a.png"]` {
		t.Error(got)
	}
}

func TestSound(t *testing.T) {
	const window, halves = "x: float32[1,2]", "[1,2][0.5 -1]"
	clip := func(format, bits, channels uint16, samples any) files {
		return files{"a.wav": wave(format, bits, channels, 8000, samples)}
	}
	runCases(t, []openCase{
		{name: "8 bits", model: window, files: clip(1, 8, 1, []uint8{192, 0}), want: halves},
		{name: "24 bits", model: window, files: clip(1, 24, 1, []uint8{0, 0, 0x40, 0, 0, 0x80}), want: halves},
		{name: "32 bits", model: window, files: clip(1, 32, 1, []int32{1 << 30, -1 << 31}), want: halves},
		{name: "double", model: window, files: clip(3, 64, 1, []float64{0.5, -1}), want: halves},
		{name: "mixed down", model: window, files: clip(3, 32, 2, []float32{1, 0, -1, -1}), want: halves},
		{name: "stereo", model: "x: float32[1,3,2]", files: clip(3, 32, 2, []float32{1, 0, -1, -1}), want: "[1,3,2][1 0 -1 -1 0 0]"},
		{name: "windows", model: window, files: clip(1, 16, 1, []int16{1 << 14, -1 << 15, 0, 1 << 13, 9}), want: halves + "; [1,2][0 0.25]"},
		{name: "integers", model: "x: int16[1,2]", files: clip(1, 16, 1, []int16{-7}), want: "[1,2][-7 0]"},
		{name: "whole", model: "x: float32[?]", files: clip(3, 32, 1, []float32{1, 0, 1}), want: "[3][1 0 1]"},
		{name: "cut short", model: window, files: files{"a.wav": strings.TrimSuffix(wave(1, 8, 1, 8000, []uint8{192, 0, 7}), "\x07")}, want: halves + "; note: a.wav is cut short..."},
		{name: "features", model: "x: float32[1,49,10]", files: clip(1, 16, 1, []int16{1}), want: "error: a.wav: ...does not take a waveform..."},
		{name: "compressed", model: window, files: clip(7, 8, 1, []uint8{1}), want: "error: a.wav: ...in format 7...ffmpeg..."},
		{name: "two rates", model: window, files: files{"a.wav": wave(1, 8, 1, 8000, []uint8{1}), "b.wav": wave(1, 8, 1, 44100, []uint8{1})}, want: "error: b.wav: its sample rate is 44100 Hz..."},
	})
}
