package matrix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

// The product broadcasts its input, whose rows differ in range and are longer than a block.
func TestHybridProductMatchesItsDefinition(t *testing.T) {
	const rows, depth, width = 9, roundingBlock + 7, 21
	random := rand.New(rand.NewPCG(3, 4))
	x := make([]float32, 2*rows*depth)
	for i := range x {
		x[i] = float32((random.NormFloat64() + 1) * float64(1+i/depth))
	}
	weights := drawTensor(random, ir.Int8, ir.PerTensor(0.03, 0), 3, width, depth)
	stored := ir.View[int8](weights.Data)
	for _, asymmetric := range []bool{false, true} {
		op := ir.Op{Kind: "BATCH_MATMUL", Options: ir.Options{"adj_y": true, "asymmetric_quantize_inputs": asymmetric}}
		got := compute(t, newNode(op, true, ir.Type{}, ir.NewTensor(ir.Shape{2, 1, rows, depth}, x), weights)).Floats()
		want := make([]float32, 2*3*rows*width)
		for i := range want {
			batch, row := i/width/rows, i/width%rows
			values := x[(batch/3*rows+row)*depth:][:depth]
			it, sum := measure(values, asymmetric), 0.0
			for k, w := range stored[(batch%3*width+i%width)*depth:][:depth] {
				steps := min(max(math.Round(float64(it.zero+float32(values[k]*it.inverse))), -128), 127)
				sum += (steps - float64(it.zero)) * float64(w)
			}
			want[i] = float32(sum) * (it.scale * 0.03)
		}
		if !slices.Equal(got, want) {
			t.Errorf("asymmetric %t: the output is wrong", asymmetric)
		}
	}
}
