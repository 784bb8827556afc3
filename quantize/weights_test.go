package quantize_test

import (
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

// denseWeights returns what a dense layer reads as its weights under the dynamic scheme with 4 bits.
func denseWeights(t *testing.T, blockSize int) *ir.Value {
	t.Helper()
	m := withRandomWeights(golden.Parse(t, `func main(x: float32[1,64]) {
		w: float32[8,64] = {0}
		y: float32[1,8] = FULLY_CONNECTED(x, w, _)
		return y
	}`), 1, "w")
	recipe := quantize.Recipe{Scheme: "dynamic", WeightBits: 4, BlockSize: blockSize}
	written, err := tflite.Read(mustRun(t, m, nil, quantize.Options{Recipe: recipe}).Model)
	if err != nil {
		t.Fatal(err)
	}
	ops := written.Funcs[0].Ops
	return ops[len(ops)-1].Inputs[1]
}

func TestHybridWeightsStayAboveMinusEight(t *testing.T) {
	if w := denseWeights(t, 0); w.DType != ir.Int4 || slices.Min(w.Ints()) != -7 {
		t.Errorf("got %s %v", w.DType, w.Ints())
	}
}

func TestBlocksAreExpanded(t *testing.T) {
	if w := denseWeights(t, 32); w.DType != ir.Float32 {
		t.Errorf("the layer reads %s", w.DType)
	}
}
