package matrix

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

func TestWhichLayersAreRaw(t *testing.T) {
	random, unit := rand.New(rand.NewPCG(3, 4)), ir.PerTensor(1, 0)
	for _, test := range []struct {
		kind              string
		weights           ir.Shape
		zero, weightsZero int64
		raw               bool
	}{
		{"CONV_2D", ir.Shape{16, 3, 3, 8}, -128, 0, true},
		{"FULLY_CONNECTED", ir.Shape{16, 8}, 127, 0, true},
		{"BATCH_MATMUL", ir.Shape{8, 16}, 5, 0, true},
		{"BATCH_MATMUL", ir.Shape{8, 16}, 5, 1, false},
		{"FULLY_CONNECTED", ir.Shape{16, 8}, 128, 0, false},
		{"DEPTHWISE_CONV_2D", ir.Shape{1, 3, 3, 8}, 5, 0, false},
	} {
		op := ir.Op{Kind: test.kind, Options: ir.Options{"padding": "SAME", "stride_h": 1, "stride_w": 1}}
		n := newNode(op, true, ir.Type{DType: ir.Int8, Quant: unit},
			drawTensor(random, ir.Int8, &ir.Quant{Scales: unit.Scales, ZeroPoints: []int64{test.zero}}, 1, 4, 4, 8),
			drawTensor(random, ir.Int8, &ir.Quant{Scales: unit.Scales, ZeroPoints: []int64{test.weightsZero}}, test.weights...))
		compute(t, n)
		raw := false
		for _, panels := range n.Host.(*host).shared {
			_, raw = panels.([][]int8)
		}
		if raw != (test.raw && simd.Active() == simd.NEONDot) {
			t.Errorf("%+v under %s: the weights were kept as bytes: %t", test, simd.Active(), raw)
		}
	}
}

// Few rows go by dot products and more by tiles, which finish their own sums only if the multiplier is under one half.
func TestDenseInt8MatchesItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 120 {
		rows, depth, width := []int{1, 2, 7}[i%3], 1+random.IntN(70), 1+random.IntN(40)
		scale := []float32{0x1p-10, 0.75}[i%2]
		x := drawTensor(random, ir.Int8, ir.PerTensor(1, -128), rows, depth)
		weights := drawTensor(random, ir.Int8, ir.PerTensor(scale, 0), width, depth)
		if scale > 0.5 { // Small operands keep the results from saturating.
			for k := range weights.Data {
				weights.Data[k], x.Data[k%len(x.Data)] = byte(random.IntN(5)-2), byte(128+random.IntN(8))
			}
		}
		got := compute(t, newNode(ir.Op{Kind: "FULLY_CONNECTED"}, i%5 > 0, ir.Type{DType: ir.Int8, Quant: ir.PerTensor(1, 0)}, x, weights))
		c := conv{"CONV_2D", rows, 1, depth, width, [2]int{1, 1}, [2]int{1, 1}, [2]int{1, 1}, [2]int{1, 1}, [2]int{1, 1}, true}
		want := c.plainSums(x.Ints(), weights.Ints(), -128)
		for k, sum := range want {
			want[k] = min(max(int(fixed.NewMultiplier(float64(scale)).Apply(int32(sum))), -128), 127)
		}
		if !slices.Equal(got.Ints(), want) {
			t.Errorf("%d rows of %d into %d at scale %v:\n got %v\nwant %v", rows, depth, width, scale, got.Ints(), want)
		}
	}
}
