package carray

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
)

func TestCArray(t *testing.T) {
	m := golden.Parse(t, `func f(x: int8[1,4,4,2]<1>) {
		a: int8[1,4,4,2]<1> = DEPTHWISE_CONV_2D(x, x)
		b: int8[1,4,4,2]<1> = BATCH_MATMUL(a, a)
		CUSTOM(b, custom="no\nsuch")
		CUSTOM(b, custom=SignalWindow)
		h: resource[] = VAR_HANDLE()
		ASSIGN_VARIABLE(h, b) }`)
	var header strings.Builder
	if err := Write(&header, "out/2nd model.h", m, []byte("seventeen bytes\x00\xff")); err != nil {
		t.Fatal(err)
	}
	golden.File(t, "testdata/array.h", header.String())
}
