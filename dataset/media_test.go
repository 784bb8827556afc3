package dataset_test

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"strings"
	"testing"

	"golang.org/x/image/tiff"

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

// rf64 is a file of 16 bits, with a chunk after its data.
func rf64(form string, dataBytes uint64, samples []int16) string {
	header, _, _ := strings.Cut(wave(1, 16, 1, 8000, samples)[12:], "data")
	return form + "\xff\xff\xff\xffWAVEds64\x1c\x00\x00\x00" + stored([]uint64{0, dataBytes, 0}) + "\x00\x00\x00\x00" +
		header + "data\xff\xff\xff\xff" + stored(samples) + "LIST\x00\x00\x00\x00"
}

func TestRF64(t *testing.T) {
	const whole = "x: int16[?]"
	runCases(t, []openCase{
		{model: whole, files: files{"a.wav": rf64("RF64", 4, []int16{1, 2})}, want: "[2][1 2]"},
		{model: whole, files: files{"a.rf64": rf64("BW64", 4, []int16{1, 2})}, want: "[2][1 2]"},
		{model: whole, files: files{"a.wav": rf64("RF64", 5<<30, []int16{1, 2})}, want: "...note: a.wav is cut short..."},
	})
}

func TestSaysHowSoundIsCut(t *testing.T) {
	inFolder(t, files{"d/a.wav": wave(1, 16, 2, 8000, make([]int16, 2*2000)), "d/b.wav": wave(1, 16, 1, 8000, []int16{1})})
	for input, want := range map[string]string{
		"x: float32[1,800]": `...a.wav and 1 other file: sound of 8000 Hz is cut into 3 windows of 800 frames (0.1 s)...input "x" as a waveform from -1 to 1; ` +
			"channels are averaged in 1 file; zeros pad 1 short file; the 0.05 s left over is dropped",
		"x: int16[?]": "...is taken whole...from -32768 to 32767; channels are averaged in 1 file",
	} {
		data := must(dataset.Open(model(input), []string{"d"}, dataset.Options{}))
		if got := strings.Join(data.Windows(), "\n"); !resembles(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		data.Close()
	}
}

func TestDoubtsInputsThatTakeNoWaveform(t *testing.T) {
	inFolder(t, files{"a.wav": wave(1, 16, 1, 16000, []int16{1})})
	zeros := func(shape string, n int) string { return "float32[" + shape + "]{" + strings.Repeat("0, ", n-1) + "0}" }
	convolved := func(image, kernel string, weights int) string {
		return fmt.Sprintf("func main(x: float32[1,1960]) { p: float32[%s] = RESHAPE(x, int32[4]{%[1]s})\n y: float32[%[1]s] = CONV_2D(p, %s, _)\n return y }",
			strings.ReplaceAll(image, ",", ", "), zeros(kernel, weights))
	}
	for text, want := range map[string]string{
		"x: float32[1,1,257]": "FFT of 512", "x: float32[1,201]": "FFT of 400", "x: float32[1,40]": "under 8 ms",
		"func main(log_mel: float32[1,4000]) { return log_mel }":                                                           "its name",
		"func main(x: float32[1,640]) { y: float32[1,1] = FULLY_CONNECTED(x, " + zeros("1,640", 640) + ", _)\n return y }": "dense layer",
		convolved("1,49,40,1", "1,2,2,1", 4):                                                                               "picture", convolved("1,1,1960,1", "1,1,4,1", 4): "",
		"x: float32[1,320]": "", "x: float32[1,15600]": "", "x: float32[?]": "", "func main(waveform: float32[1,257]) { return waveform }": "",
	} {
		data := must(dataset.Open(model(text), []string{"a.wav"}, dataset.Options{}))
		if got := strings.Join(data.Notes(), "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%.60s: got %q, want %q", text, got, want)
		}
		data.Close()
	}
}

func TestImagesOf16Bits(t *testing.T) {
	const grey, noted = "x: float32[1,1,2,1]", "; note: a.png has 16 bits...--raw-pixels"
	depth, translucent := image.NewGray16(image.Rect(0, 0, 2, 1)), image.NewNRGBA64(image.Rect(0, 0, 2, 1))
	copy(depth.Pix, []byte{0x03, 0xe8, 0xff, 0xff})
	translucent.SetNRGBA64(0, 0, color.NRGBA64{R: 257 * 10, G: 257 * 20, B: 257 * 30})
	var depthPNG, depthTIFF, translucentPNG strings.Builder
	check(errors.Join(png.Encode(&depthPNG, depth), tiff.Encode(&depthTIFF, depth, nil), png.Encode(&translucentPNG, translucent)))
	with := func(o dataset.ImageOptions) dataset.Options { return dataset.Options{Images: o} }
	scaled, deep := with(dataset.ImageOptions{Std: []float32{1}}), files{"a.png": depthPNG.String()}
	runCases(t, []openCase{
		{name: "scaled", model: grey, files: deep, opts: scaled, want: "[1,1,2,1][3.89105... 255]" + noted},
		{name: "raw", model: grey, files: deep, opts: with(dataset.ImageOptions{RawPixels: true, Std: []float32{1000}}), want: "[1,1,2,1][1 65.535]"},
		{name: "TIFF", model: grey, files: files{"a.TIFF": depthTIFF.String()}, opts: with(dataset.ImageOptions{RawPixels: true}), want: "[1,1,2,1][1000 65535]"},
		{name: "wide integers", model: "x: int32[1,1,2,1]", files: deep, want: "[1,1,2,1][1000 65535]"},
		{name: "bytes", model: "x: uint8[1,1,2,1]", files: deep, want: "[1,1,2,1][4 255]" + noted},
		{name: "padded", model: "x: int32[1,3,2,1]", files: deep, opts: with(dataset.ImageOptions{Resize: "pad", PadValue: 1}), want: "[1,3,2,1][257 257 1000 65535 257 257]"},
		{name: "alpha", model: "x: float32[1,1,2,3]", files: files{"a.png": translucentPNG.String()}, opts: scaled, want: "[1,1,2,3][10 20 30 0 0 0]" + noted},
	})
}

func TestNoAntialias(t *testing.T) {
	line := image.NewGray(image.Rect(0, 0, 8, 1))
	copy(line.Pix, []byte{200, 10, 30, 200, 200, 50, 70, 200})
	var file strings.Builder
	check(png.Encode(&file, line))
	runCases(t, []openCase{
		{model: "x: uint8[1,1,2,1]", files: files{"a.jfif": file.String()}, opts: dataset.Options{Images: dataset.ImageOptions{NoAntialias: true}}, want: "[1,1,2,1][20 60]"},
	})
}
