package carray

import (
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func write(t *testing.T, path string, m Model, samples dataset.Data) string {
	t.Helper()
	var err error
	if m.Golden, err = Record(t.Context(), m.Module, samples, runtime.Limits{}); err != nil {
		t.Fatal(err)
	}
	var header strings.Builder
	if err := Write(&header, path, m); err != nil {
		t.Fatal(err)
	}
	return header.String()
}

func TestCArray(t *testing.T) {
	m := golden.Parse(t, `func f(x: int8[1,4,4,2]<1>) {
		a: int8[1,4,4,2]<1> = DEPTHWISE_CONV_2D(x, x)
		b: int8[1,4,4,2]<1> = BATCH_MATMUL(a, a)
		CUSTOM(b, custom="no\nsuch")
		CUSTOM(b, custom=SignalWindow)
		h: resource[] = VAR_HANDLE()
		ASSIGN_VARIABLE(h, b) }`)
	golden.File(t, "testdata/array.h", write(t, "out/2nd model.h", Model{Module: m, Encoded: []byte("seventeen bytes\x00\xff")}, nil))
}

func TestPortsClassesAndSample(t *testing.T) {
	m := golden.Parse(t, `func f(x: int8[1,2]<0.5:-3>, n: int64[1,1]) {
		y: float32[1,2] = DEQUANTIZE(x)
		return y, n }`)
	samples, err := dataset.FromTensors(m, map[string]ir.Tensor{
		"x": ir.NewTensor(ir.Shape{2, 2}, []float32{1, -2.5, 9, 9}), "n": ir.NewTensor(ir.Shape{2, 1}, []int64{-1 << 63, 0}),
	}, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	golden.File(t, "testdata/ports.h", write(t, "net.h", Model{Module: m, Encoded: []byte{1}, Classes: []string{"$5 @ 100%", "\"é1\"??/\n*/"}}, samples))
}

func TestGoldenWithoutSamples(t *testing.T) {
	for text, want := range map[string]string{
		"func f(i: int32[2]) { y: int8[2]<1> = GATHER(int8[2]<1>{7, 8}, i) return y }": "= {\n  7, 7,\n}",
		"func f(x: int8[600000]<1>) { return x }":                                      "over 1 MiB",
		"func f(x: float16[1]) { return x }":                                           "no type in C",
		"func f(x: float32[1]) { y: float32[1] = DIV(x, float32[1]{0}) return y }":     "no finite outputs",
	} {
		if got := write(t, "net.h", Model{Module: golden.Parse(t, text)}, nil); !strings.Contains(got, want) {
			t.Errorf("the header of %s lacks %q:\n%s", text, want, got)
		}
	}
}

func TestClassesPreferWhatIsGivenAndThenTheSamples(t *testing.T) {
	m := golden.Parse(t, "func f() {}")
	m.Labels = []string{"packed"}
	samples := dataset.Data{{Classes: []string{"folder"}}}
	got := slices.Concat(Classes(m, []string{"given"}, samples), Classes(m, nil, samples), Classes(m, nil, nil))
	if want := []string{"given", "folder", "packed"}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}
