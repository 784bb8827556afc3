package ir_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qtool-dev/qtool/ir"
)

func TestQuantizeRoundsAwayAndSaturates(t *testing.T) {
	values := []float32{1, -1, 0.99999994, 99, -math.MaxFloat32, float32(math.NaN())}
	got := ir.Quantize(ir.Type{DType: ir.Int4, Shape: ir.Shape{6}, Quant: ir.PerTensor(2, 1)}, values)
	if diff := cmp.Diff([]int{2, 0, 1, 7, -8, 0}, got.Ints()); diff != "" {
		t.Error(diff)
	}
}

func TestQuantizeStoresNaNAsZeroInALongRun(t *testing.T) {
	values := make([]float32, 64)
	values[0], values[1] = float32(math.NaN()), 2.5
	got := ir.Quantize(ir.Type{DType: ir.Int8, Shape: ir.Shape{64}, Quant: ir.PerTensor(1, 0)}, values)
	if diff := cmp.Diff([]int{0, 3}, got.Ints()[:2]); diff != "" {
		t.Error(diff)
	}
}

func TestQuantizeFollowsItsFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]float32, 2*3*400)
	for i := range values {
		values[i] = float32(random.IntN(2001)-1000) * float32(math.Pow(2, float64(random.IntN(36)-8)))
	}
	q := &ir.Quant{Scales: []float32{1, 0.25, 0.3}, ZeroPoints: []int64{0, 1, 1}, Axis: 1}
	for _, dtype := range []ir.DType{ir.Int2, ir.Int4, ir.Uint4, ir.Int8, ir.Uint8, ir.Int16, ir.Uint16, ir.Int32, ir.Uint32, ir.Int64} {
		lo, hi := dtype.Limits()
		tensor := ir.Quantize(ir.Type{DType: dtype, Shape: ir.Shape{2, 3, 400}, Quant: q}, values)
		stored, restored := tensor.Ints(), tensor.Floats()
		for i, x := range values {
			scale, zero := q.Scales[i/400%3], q.ZeroPoints[i/400%3]
			steps := float64(x / scale)
			if dtype.Bits() > 16 {
				steps = float64(x) / float64(scale)
			}
			want := min(max(int64(math.Round(steps))+zero, lo), hi)
			if int64(stored[i]) != want || restored[i] != scale*(float32(want)-float32(zero)) {
				t.Fatalf("%v is stored in %s as %d, which means %v; want %d", x, dtype, stored[i], restored[i], want)
			}
		}
	}
}

func BenchmarkQuantize(b *testing.B) {
	values := make([]float32, 1<<20)
	for i := range values {
		values[i] = float32(rand.NormFloat64())
	}
	for b.Loop() {
		ir.Quantize(ir.Type{DType: ir.Int8, Shape: ir.Shape{len(values)}, Quant: ir.PerTensor(0.03, 0)}, values)
	}
}
