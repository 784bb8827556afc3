package quantize_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

// describedModel has metadata that gives its input a normalization, and the kind of content with the given tag.
func describedModel(t *testing.T, content byte, mean, std []float32) *ir.Module {
	b := flatbuffers.NewBuilder(0)
	table := func(tag byte, fields map[int]flatbuffers.UOffsetT) flatbuffers.UOffsetT {
		b.StartObject(5)
		for slot := range 5 {
			b.PrependUOffsetTSlot(slot, fields[slot], 0)
		}
		b.PrependByteSlot(0, tag, 0)
		return b.EndObject()
	}
	floats := func(values []float32) flatbuffers.UOffsetT {
		b.StartVector(4, len(values), 4)
		for _, x := range slices.Backward(values) {
			b.PrependFloat32(x)
		}
		return b.EndVector(len(values))
	}
	type fields = map[int]flatbuffers.UOffsetT
	one := func(table flatbuffers.UOffsetT) flatbuffers.UOffsetT {
		return b.CreateVectorOfTables([]flatbuffers.UOffsetT{table})
	}
	step := table(1, fields{1: table(0, fields{0: floats(mean), 1: floats(std)})})
	input := table(0, fields{3: table(content, nil), 4: one(step)})
	b.FinishWithFileIdentifier(table(0, fields{3: one(table(0, fields{2: one(input)}))}), []byte("M001"))
	m := golden.Parse(t, "func main(x: float32[1,2,2,3]) {\ny: float32[1,2,2,3] = TANH(x)\nreturn y\n}")
	m.Metadata = []ir.Blob{{Name: "TFLITE_METADATA", Data: b.FinishedBytes()}}
	file, err := tflite.Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	return reread(t, &quantize.Result{Model: file})
}

const featureContent, imageContent = 1, 2

func dull(r *rand.Rand, _, _ int) float32 { return r.Float32() / 4 }

func TestUint8ImageFollowsTheMetadata(t *testing.T) {
	opts := quantize.Options{Recipe: quantize.Recipe{InputType: "uint8"}}
	m := describedModel(t, imageContent, []float32{100}, []float32{64})
	if port := mustRun(t, m, samplesOf(t, m, 16, 1, dull), opts).Ports[0]; port.Scale != 1.0/64 || port.ZeroPoint != 100 {
		t.Errorf("the image is %+v", port)
	}
	m = describedModel(t, featureContent, []float32{100}, []float32{64})
	if port := mustRun(t, m, samplesOf(t, m, 16, 1, dull), opts).Ports[0]; port.Scale > 0.002 || port.ZeroPoint != 0 {
		t.Errorf("the features are %+v", port)
	}
}

func TestNormalizationByChannelIsFolded(t *testing.T) {
	m := describedModel(t, imageContent, []float32{100, 110, 120.1}, []float32{64, 64, 64})
	data, opts := samplesOf(t, m, 16, 1, dull), quantize.Options{Recipe: quantize.Recipe{InputType: "uint8"}}
	result := mustRun(t, m, data, opts)
	n := reread(t, result).Normalization[0]
	if port := result.Ports[0]; port.Scale != 1 || port.ZeroPoint != 0 || !slices.Equal(slices.Concat(n.Mean, n.Std), []float32{0, 1}) {
		t.Errorf("the input is %+v, with the normalization %v", port, n)
	}
	if !slices.Equal(result.Recipe.FoldMean, []float64{100, 110, 120.1}) || m.Normalization[0].Mean[0] != 100 {
		t.Errorf("the recipe folds %v, and the float model has %v", result.Recipe.FoldMean, m.Normalization)
	}
	if again := mustRun(t, m, data, quantize.Options{Recipe: result.Recipe}); !bytes.Equal(again.Model, result.Model) {
		t.Error("the recipe gave other bytes")
	}

	var err error
	if opts.Stats, err = calibrate.Run(t.Context(), m, data, calibrate.Options{}); err != nil {
		t.Fatal(err)
	}
	wantSaid(t, mustRun(t, m, nil, opts), "does not match the mean [100 110 120.1]")
	wantSaid(t, mustRun(t, m, data, quantize.Options{Recipe: quantize.Recipe{FoldStd: []float64{255}}}), "not those that were folded in")
}

func TestFloat16HintLastsWhileActivationsAreFloat(t *testing.T) {
	m, data, _ := fashion(t)
	m.Metadata, m.Lost = []ir.Blob{{Name: "reduced_precision_support", Data: []byte("fp16accfp16")}}, []string{"something is dropped"}
	for scheme, fate := range map[string]string{"float16": "kept", "dynamic": "kept", "int8": "dropped"} {
		result := mustRun(t, m, data, quantize.Options{Effort: "fast", Recipe: quantize.Recipe{Scheme: scheme}})
		wantSaid(t, result, "reduced_precision_support is "+fate, "something is dropped")
		if got := reread(t, result).Metadata; (len(got) == 1) != (fate == "kept") {
			t.Errorf("%s: the metadata are %v", scheme, got)
		}
	}
}

func TestDetectorsClassesShouldStayFloat(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,8,4]) {
		s: float32[1,8,4] = LOGISTIC(x)
		boxes: float32[*], classes: float32[*], scores: float32[*], count: float32[*] = CUSTOM(x, s, float32[8,4]{0.5}, custom=TFLite_Detection_PostProcess)
		return boxes, classes, scores, count
	}`)
	var err error
	if m.Funcs[0].Ops[1].CustomOptions, err = os.ReadFile("../internal/kernels/detect/testdata/options.flexbuffer"); err != nil {
		t.Fatal(err)
	}
	m.Metadata = describedModel(t, featureContent, nil, nil).Metadata
	for outputs, said := range map[string]string{"uint8": "as exact numbers", "float32": "!MediaPipe"} {
		wantSaid(t, mustRun(t, m, samplesOf(t, m, 8, 1, uniform), quantize.Options{Recipe: quantize.Recipe{OutputType: outputs}}), said)
	}
}
