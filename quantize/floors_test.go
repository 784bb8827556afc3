package quantize_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

// example opens a model of testdata as a user's file is opened, with two files of its samples.
func example(t *testing.T, name, calibration, test string) (*ir.Module, dataset.Data, dataset.Data) {
	t.Helper()
	folder := filepath.Join("../testdata", name)
	file, err := os.ReadFile(filepath.Join(folder, "model.tflite"))
	if text, textErr := os.ReadFile(filepath.Join(folder, "model.qir")); textErr == nil {
		file, err = tflite.Encode(golden.Parse(t, string(text)))
	}
	if err != nil {
		t.Fatal(err)
	}
	m, err := tflite.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	open := func(name string) dataset.Data {
		data, err := dataset.Open(m, []string{filepath.Join(folder, name)}, dataset.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { data.Close() })
		return data
	}
	return m, open(calibration), open(test)
}

// Each floor lies about 1 dB under what the default effort reaches.
func TestDefaultEffortKeepsItsAccuracy(t *testing.T) {
	for _, c := range []struct {
		model, calibration, test, scheme string
		floor                            float64
	}{
		{"fashion", "calibration.npz", "test.npz", "int8", 38.4},
		{"fashion", "calibration.npz", "test.npz", "int4", 27.5},
		{"stream", "calibration.csv", "second.csv", "int8", 38},
		{"encoder", "calibration.csv", "test.csv", "int8", 19.3},
		{"encoder", "calibration.csv", "test.csv", "int16x8", 36.2},
	} {
		t.Run(c.model+"/"+c.scheme, func(t *testing.T) {
			m, calibration, test := example(t, c.model, c.calibration, c.test)
			result := mustRun(t, m, calibration, quantize.Options{Recipe: quantize.Recipe{Scheme: c.scheme}, Eval: test})
			if got := result.Accuracy.WorstSQNR(); got < c.floor {
				t.Errorf("got %.1f dB, want at least %v", got, c.floor)
			}
		})
	}
}

// Both files know values by their numbers, of which some are those of rewrites that the statistics decide.
func TestFilesOfTheFirstReleaseKeepTheirMeaning(t *testing.T) {
	m, calibration, test := example(t, "encoder", "calibration.csv", "test.csv")
	recipe, err := quantize.ReadRecipe("../testdata/encoder/release1/recipe.yaml")
	if err != nil {
		t.Fatal(err)
	}
	result := mustRun(t, m, calibration, quantize.Options{Recipe: recipe, Eval: test})
	var widened []string
	for _, e := range result.Exceptions {
		widened = append(widened, e.Precision.String()+" "+e.Name)
	}
	want := []string{
		"int16 stem", "int16 opened/gate", "int16 opened", "int16 mixed", "int16 mean", "int16 normalized/centered",
		"int16 normalized/padded", "float32 normalized/unit", "int16 sum", "int16 final/padded", "float32 final/unit",
	}
	if !slices.Equal(widened, want) || result.Accuracy.WorstSQNR() < 35 || len(result.Warnings) > 0 {
		t.Errorf("the recipe gives %.1f dB, widens %q, and warns %q", result.Accuracy.WorstSQNR(), widened, result.Warnings)
	}

	stats, err := calibrate.ReadFile("../testdata/encoder/release1/statistics.json")
	if err != nil {
		t.Fatal(err)
	}
	result = mustRun(t, m, nil, quantize.Options{Stats: stats, Eval: test})
	if len(result.Exceptions) > 0 || result.Accuracy.WorstSQNR() < 14 {
		t.Errorf("the statistics give %.1f dB, and leave out %v", result.Accuracy.WorstSQNR(), result.Exceptions)
	}
}
