package quantize_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

// drawn gives n samples for every input of m. Element i of a sample comes from draw, which gets a seeded source.
func drawn(t testing.TB, m *ir.Module, n int, seed uint64, draw func(r *rand.Rand, sample, i int) float32) map[string]ir.Tensor {
	t.Helper()
	random, arrays := rand.New(rand.NewPCG(seed, 1)), map[string]ir.Tensor{}
	for _, entry := range m.Entries() {
		for _, port := range entry.Inputs {
			shape := entry.Func.Inputs[port.Index].Shape
			values := make([]float32, n*shape.Elements())
			for i := range values {
				values[i] = draw(random, i/shape.Elements(), i%shape.Elements())
			}
			arrays[port.Name] = ir.NewTensor(slices.Concat(ir.Shape{n}, shape), values)
		}
	}
	return arrays
}

func uniform(r *rand.Rand, _, _ int) float32 { return 2*r.Float32() - 1 }

func bind(t testing.TB, m *ir.Module, arrays map[string]ir.Tensor, opts dataset.Options) dataset.Data {
	t.Helper()
	data, err := dataset.FromTensors(m, arrays, opts)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func samplesOf(t testing.TB, m *ir.Module, n int, seed uint64, draw func(*rand.Rand, int, int) float32) dataset.Data {
	t.Helper()
	return bind(t, m, drawn(t, m, n, seed, draw), dataset.Options{})
}

func mustRun(t testing.TB, m *ir.Module, data dataset.Data, opts quantize.Options) *quantize.Result {
	t.Helper()
	result, err := quantize.Run(t.Context(), m, data, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func readRecipe(t testing.TB, text string) (quantize.Recipe, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "recipe.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return quantize.ReadRecipe(path)
}

// fashion opens the example model with some of its calibration and test samples.
func fashion(t testing.TB) (m *ir.Module, calibration, test dataset.Data) {
	t.Helper()
	m, err := tflite.ReadFile("../testdata/fashion/model.tflite")
	if err != nil {
		t.Fatal(err)
	}
	open := func(name string) dataset.Data {
		data, err := dataset.Open(m, []string{"../testdata/fashion/" + name}, dataset.Options{Limit: 64})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { data.Close() })
		return data
	}
	return m, open("calibration.npz"), open("test.npz")
}

// withRandomWeights fills the float constants whose names are given.
func withRandomWeights(m *ir.Module, size float64, names ...string) *ir.Module {
	random := rand.New(rand.NewPCG(7, 7))
	for _, v := range m.Values() {
		if slices.Contains(names, v.Name) {
			values := make([]float32, v.Shape.Elements())
			for i := range values {
				values[i] = float32(size * random.NormFloat64())
			}
			v.Data = ir.NewTensor(v.Shape, values).Data
		}
	}
	return m
}
