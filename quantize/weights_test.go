package quantize_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

var (
	nibbles = quantize.Recipe{Scheme: "dynamic", WeightBits: 4}
	blocks  = quantize.Recipe{Scheme: "dynamic", WeightBits: 4, BlockSize: 32}
)

// storedBy quantizes a model, whose constants w and v get random weights, and reads the file back.
func storedBy(t *testing.T, recipe quantize.Recipe, text string) (*ir.Module, *quantize.Result) {
	t.Helper()
	m := withRandomWeights(golden.Parse(t, text), 1, "w", "v")
	result := mustRun(t, m, nil, quantize.Options{Recipe: recipe})
	return reread(t, result), result
}

func kindsOf(ops []*ir.Op) string {
	var kinds []string
	for _, op := range ops {
		kinds = append(kinds, op.Kind)
	}
	return strings.Join(kinds, " ")
}

func denseLayer(outputs, inputs int, options string) string {
	return fmt.Sprintf(`func main(x: float32[1,%d]) {
		w: float32[%d,%[1]d] = {0}
		y: float32[1,%[2]d] = FULLY_CONNECTED(x, w, _%s)
		return y
	}`, inputs, outputs, options)
}

func TestFourBitChannelsSuitTheOptimizedKernel(t *testing.T) {
	m, _ := storedBy(t, nibbles, denseLayer(8, 64, ""))
	op := m.Funcs[0].Ops[0]
	if w := op.Inputs[1]; w.DType != ir.Int4 || slices.Min(w.Ints()) != -7 || op.Bool("asymmetric_quantize_inputs") {
		t.Errorf("got %s %v with %v", w.DType, w.Ints(), op.Options)
	}
}

func TestScalesOfBlocksAreExactInBothHalfFloats(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, denseLayer(8, 64, "")), 1, "w")
	weights := m.Funcs[0].Ops[0].Inputs[1].Floats()
	for i := range 32 {
		weights[i], weights[32+i] = 0, weights[32+i]*1e-9
	}
	w := reread(t, mustRun(t, m, nil, quantize.Options{Recipe: blocks})).Funcs[0].Ops[0].Input(1)
	if w == nil || w.DType != ir.Int4 || w.Quant.BlockSize != 32 || slices.Min(w.Ints()) != -8 {
		t.Fatalf("the layer reads %v", w)
	}
	for _, scale := range w.Quant.Scales {
		if scale <= 0 || math.Float32bits(scale)&0xffff != 0 {
			t.Errorf("the scale %v is no positive bfloat16", scale)
		}
	}
	var signal, noise float64
	for i, got := range w.Floats() {
		signal, noise = signal+math.Pow(float64(weights[i]), 2), noise+math.Pow(float64(got-weights[i]), 2)
	}
	if sqnr := 10 * math.Log10(signal/noise); sqnr < 20 {
		t.Errorf("the weights have %.1f dB", sqnr)
	}
}

func TestBlocksAreNativeWhereAKernelReadsThem(t *testing.T) {
	const expanded = "DEQUANTIZE RESHAPE FULLY_CONNECTED"
	lookUp := func(ids, rows, op string) string {
		return fmt.Sprintf("func main(ids: %s) {\nw: float32[8,64] = {0}\ny: float32%s = %s\nreturn y\n}", ids, rows, op)
	}
	for name, c := range map[string]struct {
		recipe              quantize.Recipe
		text, want, warning string
	}{
		"dense":       {blocks, denseLayer(8, 64, ""), "FULLY_CONNECTED", ""},
		"activation":  {blocks, denseLayer(8, 64, ", fused_activation_function=RELU6"), "FULLY_CONNECTED RELU6", ""},
		"lookup":      {blocks, lookUp("int32[3]", "[3,64]", "EMBEDDING_LOOKUP(ids, w)"), "EMBEDDING_LOOKUP", ""},
		"gather":      {blocks, lookUp("int64[1,?3]", "[1,?3,64]", "GATHER(w, ids)"), "CAST RESHAPE EMBEDDING_LOOKUP RESHAPE", ""},
		"open shape":  {blocks, lookUp("int32[?,?3]", "[?,?3,64]", "GATHER(w, ids)"), "DEQUANTIZE RESHAPE GATHER", "granularity: channel"},
		"few outputs": {blocks, denseLayer(3, 128, ""), expanded, "4 outputs or more"},
		"odd length":  {blocks, denseLayer(8, 80, ""), "FULLY_CONNECTED", "does not divide"},
		"blocks of 8": {quantize.Recipe{Scheme: "dynamic", WeightBits: 4, BlockSize: 8}, denseLayer(8, 64, ""), expanded, "multiple of 32"},
		"8 bits":      {quantize.Recipe{Scheme: "dynamic", BlockSize: 32}, denseLayer(8, 64, ""), expanded, "--weight-bits 4"},
		"weight-only": {quantize.Recipe{Scheme: "weight-only", WeightBits: 4, BlockSize: 32}, denseLayer(8, 64, ""), expanded, "--scheme dynamic"},
	} {
		m, result := storedBy(t, c.recipe, c.text)
		got, warnings := kindsOf(m.Funcs[0].Ops), strings.Join(result.Warnings, "\n")
		if got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %s, and the warnings %q", name, got, warnings)
		}
	}
}

func TestTiedWeightsAreStoredOnce(t *testing.T) {
	const text = `func prefill(ids: int32[4]) {
		w: float32[64,64] = {0}
		y: float32[4,64] = EMBEDDING_LOOKUP(ids, w)
		return y
	}
	func decode(ids: int32[1]) {
		v: float32[64,64] = {0}
		x: float32[1,64] = GATHER(v, ids)
		y: float32[1,64] = FULLY_CONNECTED(x, v, _)
		return y
	}
	signature prefill @prefill(ids=0) returns (y=0)
	signature decode @decode(ids=0) returns (y=0)`
	for _, recipe := range []quantize.Recipe{{Scheme: "dynamic"}, nibbles, blocks} {
		m := withRandomWeights(golden.Parse(t, text), 1, "w")
		m.Funcs[1].Ops[0].Inputs[0].Data = m.Funcs[0].Ops[0].Inputs[1].Data
		result := mustRun(t, m, nil, quantize.Options{Recipe: recipe})
		written := reread(t, result)
		table := written.Funcs[0].Ops[0].Input(1)
		if table == nil || table.Quant == nil || bytes.Count(result.Model, table.Data) != 1 || graph.ConstantBytes(written) > len(table.Data)+64 {
			t.Errorf("%+v gave\n%s", recipe, ir.Format(written))
		}
	}
}

func TestMasksStayExact(t *testing.T) {
	m := withRandomWeights(golden.Parse(t, `func main(at: int32[1]) {
		w: float32[16,16] = {0}
		y: float32[1,16] = GATHER(w, at)
		return y
	}`), 1, "w")
	mask := m.Funcs[0].Ops[0].Inputs[0]
	mask.Floats()[5] = -math.MaxFloat32
	written := reread(t, mustRun(t, m, nil, quantize.Options{Recipe: quantize.Recipe{Scheme: "dynamic"}}))
	if got := written.Funcs[0].Ops[0].Inputs[0]; !bytes.Equal(got.Data, mask.Data) {
		t.Errorf("the mask became %s", got.DType)
	}
}

func TestInputIsNotRoundedAheadOfALogarithm(t *testing.T) {
	const text = `func main(x: float32[1,64]) {
		w: float32[64,64] = {0}
		v: float32[8,64] = {0}
		mel: float32[1,64] = FULLY_CONNECTED(x, w, _)
		floored: float32[1,64] = MAXIMUM(mel, float32[]{1e-12})
		log: float32[1,64] = LOG(floored)
		y: float32[1,8] = FULLY_CONNECTED(log, v, _)
		return y
	}`
	for _, recipe := range []quantize.Recipe{{Scheme: "dynamic"}, nibbles} {
		m, result := storedBy(t, recipe, text)
		if got := kindsOf(m.Funcs[0].Ops); got != "DEQUANTIZE FULLY_CONNECTED MAXIMUM LOG FULLY_CONNECTED" {
			t.Errorf("got %s", got)
		}
		if !strings.Contains(strings.Join(result.Notes, ""), `"mel"`) {
			t.Errorf("got the notes %q", result.Notes)
		}
	}
}

func TestAFloatOpCanStoreNarrowWeights(t *testing.T) {
	for bits, want := range map[int]ir.DType{8: ir.Int8, 16: ir.Float16} {
		m, _ := storedBy(t, quantize.Recipe{Scheme: "dynamic", Rules: []quantize.Rule{{Name: "y", Precision: "float", WeightBits: bits}}}, denseLayer(32, 64, ""))
		if ops := m.Funcs[0].Ops; kindsOf(ops) != "DEQUANTIZE FULLY_CONNECTED" || ops[0].Inputs[0].DType != want {
			t.Errorf("with %d bits, got\n%s", bits, ir.Format(m))
		}
	}
}

func TestASmallStemTakesItsInputInFloat(t *testing.T) {
	for outputs, want := range map[int]string{16: "CONV_2D FULLY_CONNECTED", 512: "DEQUANTIZE CONV_2D FULLY_CONNECTED"} {
		m, _ := storedBy(t, quantize.Recipe{Scheme: "dynamic"}, fmt.Sprintf(`func main(x: float32[1,2,2,16]) {
			v: float32[16,1,1,16] = {0}
			w: float32[%d,16] = {0}
			stem: float32[1,2,2,16] = CONV_2D(x, v, float32[16]{0}, stride_w=1, stride_h=1)
			y: float32[4,%[1]d] = FULLY_CONNECTED(stem, w, _)
			return y
		}`, outputs))
		if got := kindsOf(m.Funcs[0].Ops); got != want {
			t.Errorf("ahead of %d outputs, got %s", outputs, got)
		}
	}
}
