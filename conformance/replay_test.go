// Package conformance replays what LiteRT computed on small generated models. harness/recording.py has the format.
package conformance

import (
	"bufio"
	"cmp"
	"compress/bzip2"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

// TestReplay has a subtest FAMILY/OP for each case.
func TestReplay(t *testing.T) {
	for _, path := range recordings(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".bz2"), func(t *testing.T) {
			for _, c := range readCases(t, path) {
				t.Run(c.Name, c.replay)
			}
		})
	}
}

// TestReplayWithBuiltins holds the builtin ops that replace StableHLO ones to what LiteRT computed with those.
func TestReplayWithBuiltins(t *testing.T) {
	for _, c := range allCases(t) {
		if !ops.IsStableHLO(c.Name) || c.Fails != "" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			m, err := tflite.Read(c.model)
			if err != nil {
				t.Fatal(err)
			}
			if err := cmp.Or(rewrite.Canonicalize(m), c.run(t, m)); err != nil || t.Failed() {
				t.Error(err, "\n", ir.Format(m))
			}
		})
	}
}

func (c *recordedCase) replay(t *testing.T) {
	m, err := tflite.Read(c.model)
	if err == nil {
		err = c.run(t, m)
	}
	switch {
	case err == nil && c.Fails != "":
		t.Errorf("no error; want one with %q", c.Fails)
	case err != nil && (c.Fails == "" || !strings.Contains(err.Error(), c.Fails)):
		t.Error(err)
	}
	if t.Failed() && m != nil {
		t.Log("\n" + ir.Format(m))
	}
}

func (c *recordedCase) run(t *testing.T, m *ir.Module) error {
	program, err := runtime.Compile(m, runtime.Options{FloatRounding: c.FloatRounding})
	if err != nil {
		return err
	}
	instance, main := program.NewInstance(), m.Funcs[0]
	for number, step := range c.Steps {
		results, err := instance.Run(t.Context(), main, step.inputsOf(main))
		if err != nil {
			return err
		}
		for i, want := range step.Outputs {
			if fault := difference(results[i], want.tensor(), c.Tolerance); fault != "" {
				t.Errorf("step %d, output %d: %s", number, i, fault)
			}
		}
	}
	return nil
}

// difference says how got differs from want, or returns "".
func difference(got, want ir.Tensor, tolerance float64) string {
	if got.DType != want.DType || !slices.Equal(got.Shape, want.Shape) {
		return fmt.Sprintf("got %s%v; want %s%v", got.DType, got.Shape, want.DType, want.Shape)
	}
	switch want.DType {
	case ir.String:
		return firstUnequal(got.Strings(), want.Strings(), func(a, b string) bool { return a == b })
	case ir.Float16, ir.Float32, ir.Complex64:
		if want.DType == ir.Complex64 {
			got.DType, want.DType = ir.Float32, ir.Float32
		}
		return firstUnequal(got.Floats(), want.Floats(), near[float32](tolerance))
	case ir.Float64, ir.Complex128:
		return firstUnequal(ir.View[float64](got.Data), ir.View[float64](want.Data), near[float64](tolerance))
	default:
		return firstUnequal(got.Ints(), want.Ints(), func(a, b int) bool { return a == b })
	}
}

func near[T float32 | float64](tolerance float64) func(got, want T) bool {
	return func(got, want T) bool {
		bound := tolerance * min(max(1, math.Abs(float64(want))), math.MaxFloat32)
		return cmp.Compare(got, want) == 0 || math.Abs(float64(got-want)) <= bound
	}
}

func firstUnequal[T any](got, want []T, equal func(got, want T) bool) string {
	if len(got) != len(want) {
		return fmt.Sprintf("got %d elements; want %d", len(got), len(want))
	}
	var wrong []int
	for i := range want {
		if !equal(got[i], want[i]) {
			wrong = append(wrong, i)
		}
	}
	if wrong == nil {
		return ""
	}
	from, to := wrong[0], min(wrong[0]+12, len(want))
	return fmt.Sprintf("%d of %d elements differ; from element %d on,\n got %v\nwant %v",
		len(wrong), len(want), from, got[from:to], want[from:to])
}

type recordedCase struct {
	Name          string
	Tolerance     float64
	FloatRounding bool `json:"float_rounding"`
	Fails         string
	ModelBytes    int `json:"model_bytes"`
	Steps         []recordedStep
	model         []byte
}

type recordedStep struct{ Inputs, Outputs []*recordedTensor }

type recordedTensor struct {
	DType ir.DType
	Shape ir.Shape
	Bytes int
	data  []byte
}

func (r *recordedTensor) tensor() ir.Tensor {
	return ir.Tensor{Type: ir.Type{DType: r.DType, Shape: r.Shape}, Data: r.data}
}

func (s recordedStep) inputsOf(f *ir.Func) []ir.Tensor {
	inputs := make([]ir.Tensor, len(s.Inputs))
	for i, input := range s.Inputs {
		inputs[i] = input.tensor()
		inputs[i].Quant = f.Inputs[i].Quant
	}
	return inputs
}

// recordings lists the files in testdata, or the fresh ones that test_ops.py points to.
func recordings(t testing.TB) []string {
	folder := cmp.Or(os.Getenv("QTOOL_RECORDINGS"), "testdata")
	paths, err := filepath.Glob(filepath.Join(folder, "*.bz2"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings in %s: %v", folder, err)
	}
	return paths
}

func readCases(t testing.TB, path string) []*recordedCase {
	check := func(err error) {
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	file, err := os.Open(path)
	check(err)
	defer file.Close()
	stream := bufio.NewReader(bzip2.NewReader(file))
	readLine := func(into any) bool {
		line, err := stream.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return false
		}
		check(cmp.Or(err, json.Unmarshal(line, into)))
		return true
	}
	readBlob := func(size int) []byte {
		blob := make([]byte, size)
		_, err := io.ReadFull(stream, blob)
		check(err)
		return blob
	}

	var header struct{ Version int }
	if !readLine(&header) || header.Version != 1 {
		t.Fatalf("%s has version %d; want 1", path, header.Version)
	}
	var cases []*recordedCase
	for c := new(recordedCase); readLine(c); c = new(recordedCase) {
		c.model = readBlob(c.ModelBytes)
		for _, step := range c.Steps {
			for _, tensor := range slices.Concat(step.Inputs, step.Outputs) {
				tensor.data = readBlob(tensor.Bytes)
			}
		}
		cases = append(cases, c)
	}
	return cases
}
