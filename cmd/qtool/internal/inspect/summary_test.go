package inspect

import (
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
)

func TestKindOfQuantization(t *testing.T) {
	for want, body := range map[string]string{
		"none":        "y: float32[2] = DEQUANTIZE(q) z: float32[2] = RELU(y)",
		"float16":     "w: float32[2] = DEQUANTIZE(float16[2]{1})",
		"weight-only": "w: float32[2] = DEQUANTIZE(int8[2]<1>{1})",
		"dynamic":     "y: float32[2] = FULLY_CONNECTED(f, int8[2,2]<1>{1})",
		"int8":        "y: int8[2]<1> = RELU(q) w: float32[2] = DEQUANTIZE(float16[2]{1})",
		"int4":        "y: int8[2]<1> = RELU(q) z: int8[2]<1> = FULLY_CONNECTED(y, int4[2,2]<1>{1})",
		"int16x8":     "y: int16[2]<1> = QUANTIZE(f) z: int16[2]<1> = RELU(y)",
		"uint8":       "y: uint8[2]<1> = QUANTIZE(f) z: uint8[2]<1> = RELU(y)",
	} {
		if got := scheme(golden.Parse(t, "func f(f: float32[2], q: int8[2]<1>) {"+body+"}")); got != want {
			t.Errorf("%s is %s, want %s", body, got, want)
		}
	}
}

func TestSharedConstantsCountOnce(t *testing.T) {
	m := golden.Parse(t, "func f() { return int32[2]{1}, int32[2]{1}, int8[3]{1} }")
	m.Funcs[0].Outputs[1].Data = m.Funcs[0].Outputs[0].Data
	if got := Summarize(m, 0, nil).ConstantBytes; got != 11 {
		t.Errorf("got %d bytes, want 11", got)
	}
}
