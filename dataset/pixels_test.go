package dataset_test

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func TestUnscaledPixelsGetAWarning(t *testing.T) {
	fashion, stated := must(tflite.ReadFile("../testdata/fashion/model.tflite")), model("x: float32[1,28,28,1]")
	stated.Normalization = []ir.Normalization{{Std: []float32{1}}}
	pixels := make([]uint8, 28*28)
	pixels[5] = 255
	array := ir.NewTensor(ir.Shape{1, 28, 28, 1}, pixels)
	zeros := strings.Repeat("0,", 28*28-1)
	inFolder(t, files{
		"uint8.npz": npz(arrays{"x": array}), "float.npz": npz(arrays{"x": ir.NewTensor(array.Shape, array.Floats())}),
		"flat.npz": npz(arrays{"x": list(pixels...)}), "a.png": solid(9, 9, 9),
		"whole.jsonl": "[" + zeros + "200]", "real.jsonl": "[" + zeros + "2.5]\n[" + zeros + "200]", "mask.jsonl": "[" + zeros + "1]",
	})
	for _, c := range []struct {
		model        *ir.Module
		source, want string
	}{
		{fashion, "uint8.npz", "takes float32, but its samples are uint8, from 0 to 255: scale them..."},
		{fashion, "whole.jsonl", "takes float32, but its samples are integers, from 0 to 200: scale them..."},
		{fashion, "float.npz", ""}, {fashion, "real.jsonl", ""}, {fashion, "mask.jsonl", ""}, {fashion, "a.png", ""},
		{stated, "uint8.npz", ""}, {model("x: uint8[1,28,28,1]"), "uint8.npz", ""}, {model("x: float32[1,784]"), "flat.npz", ""},
	} {
		data := must(dataset.Open(c.model, []string{c.source}, dataset.Options{Images: dataset.ImageOptions{Std: []float32{1}}}))
		got := strings.Join(data.Warnings(), "\n")
		if c.want == "" && strings.Contains(got, "scale them") || !resembles(got, "..."+c.want+"...") {
			t.Errorf("%s: got %q, want %q", c.source, got, c.want)
		}
		check(data.Close())
	}
}
