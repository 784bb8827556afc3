package matrix

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

func TestWinogradMatchesItsDefinition(t *testing.T) {
	random, one := rand.New(rand.NewPCG(3, 4)), [2]int{1, 1}
	for i := range 24 {
		c := conv{"CONV_2D", 1 + i%2, 1, 16 + random.IntN(6), 16 + random.IntN(20), [2]int{}, [2]int{}, [2]int{3, 3}, one, one, i%3 > 0}
		c.small = [][2]int{{8, 8}, {7, 9}, {2, 53}, {25, 2}}[i/6]
		if c.big = c.small; !c.same {
			c.big = [2]int{c.small[0] + 2, c.small[1] + 2}
		}
		c.check(t, random, ir.Float32, true)
	}
}

func TestWinogradShowsJustTheOutputsThatAreNotFinite(t *testing.T) {
	const side, channels = 8, 16
	random := rand.New(rand.NewPCG(3, 4))
	op := ir.Op{Kind: "CONV_2D", Options: ir.Options{"padding": "SAME", "stride_h": 1, "stride_w": 1}}
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		x := normalFloats(random, side*side*channels)
		x[(3*side+4)*channels] = float32(bad)
		n := newNode(op, true, ir.Type{},
			ir.NewTensor(ir.Shape{1, side, side, channels}, x), drawTensor(random, ir.Float32, nil, channels, 3, 3, channels))
		for i, value := range compute(t, n).Floats() {
			row, column := i/channels/side, i%(channels*side)/channels
			if reached := row >= 2 && row <= 4 && column >= 3 && column <= 5; reached == (value-value == 0) {
				t.Fatalf("with %v in the input, pixel (%d, %d) has %v", bad, row, column, value)
			}
		}
		if n.Host.(*host).shared["winograd"] == nil {
			t.Error("the convolution took another way")
		}
	}
}
