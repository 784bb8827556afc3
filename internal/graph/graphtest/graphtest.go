// Package graphtest checks that a rewrite keeps what a module computes.
package graphtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Inputs returns a seeded input for each of the values: floats from −4 to 4, integers 1, and random booleans.
// A dimension that may change is larger than declared by grow.
func Inputs(values []*ir.Value, seed uint64, grow int) []ir.Tensor {
	random := rand.New(rand.NewPCG(seed, 0))
	var inputs []ir.Tensor
	for _, v := range values {
		shape := slices.Clone(v.Shape)
		for i, size := range v.Dynamic {
			if size < 0 {
				shape[i] += grow
			}
		}
		floats := make([]float32, shape.Elements())
		for i := range floats {
			floats[i] = 8*random.Float32() - 4
		}
		switch {
		case v.Quant != nil:
			inputs = append(inputs, ir.Quantize(ir.Type{DType: v.DType, Shape: shape, Quant: v.Quant}, floats))
		case v.DType == ir.Int32:
			inputs = append(inputs, ir.NewTensor(shape, slices.Repeat([]int32{1}, len(floats))))
		case v.DType == ir.Bool:
			inputs = append(inputs, ir.NewTensor(shape, slices.Repeat([]bool{seed%2 == 0}, len(floats))))
		default:
			inputs = append(inputs, ir.NewTensor(shape, floats))
		}
	}
	return inputs
}

// Runner returns a function that runs the functions of one instance of m, and gives copies of their results.
func Runner(t testing.TB, m *ir.Module) func(f *ir.Func, inputs ...ir.Tensor) []ir.Tensor {
	t.Helper()
	program, err := runtime.Compile(m, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	instance := program.NewInstance()
	return func(f *ir.Func, inputs ...ir.Tensor) []ir.Tensor {
		t.Helper()
		results, err := instance.Run(t.Context(), f, inputs)
		if err != nil {
			t.Fatalf("%v\n%s", err, ir.FormatBrief(m))
		}
		return lists.Map(results, func(result ir.Tensor) ir.Tensor { return result.Clone() })
	}
}

// Close fails the test unless both lists hold tensors of equal shapes, whose values differ only by float rounding.
func Close(t testing.TB, got, want []ir.Tensor) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d outputs; want %d", len(got), len(want))
	}
	for i := range want {
		peak := 1e-3
		for _, x := range want[i].Floats() {
			if !math.IsNaN(float64(x)) {
				peak = max(peak, math.Abs(float64(x)))
			}
		}
		near := func(a, b float32) bool {
			return a == b || math.Abs(float64(a-b)) <= 1e-4*peak || math.IsNaN(float64(a)) && math.IsNaN(float64(b))
		}
		if !slices.Equal(got[i].Shape, want[i].Shape) || !slices.EqualFunc(got[i].Floats(), want[i].Floats(), near) {
			t.Fatalf("output %d is %s %v; want %s %v", i, got[i].Shape, got[i].Floats(), want[i].Shape, want[i].Floats())
		}
	}
}

// Equivalent fails the test unless after has the ports of before, and gives the same outputs over several calls
// that carry their state, at several sizes.
func Equivalent(t testing.TB, before, after *ir.Module) {
	t.Helper()
	if err := ir.Verify(after); err != nil {
		t.Fatal(err)
	}
	runBefore, runAfter := Runner(t, before), Runner(t, after)
	for i, old := range before.Entries() {
		entry := after.Entries()[i]
		if !slices.Equal(entry.Inputs, old.Inputs) || !slices.Equal(entry.Outputs, old.Outputs) {
			t.Fatalf("the ports are %v to %v; want %v to %v", entry.Inputs, entry.Outputs, old.Inputs, old.Outputs)
		}
		for step := range 4 {
			inputs := Inputs(old.Func.Inputs, uint64(step), step)
			Close(t, runAfter(entry.Func, inputs...), runBefore(old.Func, inputs...))
		}
	}
}

// Vary fills each float constant that holds only 9s, which a test case writes as {9}, with seeded numbers from −1 to 1.
func Vary(m *ir.Module) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, v := range m.Values() {
		if !v.Const() || v.DType != ir.Float32 || slices.ContainsFunc(v.Floats(), func(x float32) bool { return x != 9 }) {
			continue
		}
		elements := make([]float32, len(v.Floats()))
		for i := range elements {
			elements[i] = float32(random.IntN(17)-8) / 8
		}
		v.Data = ir.NewTensor(v.Shape, elements).Data
	}
}
