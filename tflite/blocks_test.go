package tflite

import (
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
)

func TestScalesOfBlocksKeepTheirType(t *testing.T) {
	for scales, want := range map[string][]float32{
		"0.1, 2, block=2":         {0.099975586, 2},
		"0.1, 1e6, block=2, wide": {0.1, 1e6},
	} {
		data := encode(t, golden.Parse(t, "func f() { return int4[1,4]<"+scales+">{1} }"))
		again := read(t, encode(t, read(t, data)))
		if got := again.Funcs[0].Outputs[0].Quant.Scales; !slices.Equal(got, want) {
			t.Errorf("<%s> came back as %v; want %v", scales, got, want)
		}
	}
}
