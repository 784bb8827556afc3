package matrix

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/ir"
)

// The recordings of LiteRT judge the arithmetic on small cases. These tests cover what size brings:
// many bands, many panels, and weights that are packed as they are used.

// conv is a convolution from a big image to a small one, or its transpose.
type conv struct {
	kind                                 string
	batches, groups, depth, width        int
	big, small, kernel, stride, dilation [2]int
	same                                 bool
}

func drawConv(random *rand.Rand) conv {
	pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	c := conv{kind: []string{"CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"}[random.IntN(3)], same: random.IntN(3) > 0,
		batches: pick(1, 1, 2), groups: pick(1, 1, 3), depth: pick(1, 2, 3, 8, 17), width: pick(1, 3, 8, 11, 16, 25)}
	switch c.kind {
	case "DEPTHWISE_CONV_2D":
		c.groups, c.depth, c.width = pick(1, 3, 8, 20, 41), 1, pick(1, 1, 1, 2)
	case "TRANSPOSE_CONV":
		c.groups = 1
	}
	for i := range 2 {
		c.kernel[i], c.stride[i], c.dilation[i] = pick(1, 1, 2, 3, 5), pick(1, 1, 2, 3), 1
		if c.kind != "TRANSPOSE_CONV" {
			c.dilation[i] = pick(1, 1, 1, 2, 7)
		}
		c.big[i] = pick(1, 2, 5, 12, 41-20*i)
		if c.small[i] = (c.big[i]-1)/c.stride[i] + 1; !c.same {
			c.big[i] += (c.kernel[i] - 1) * c.dilation[i]
		}
	}
	return c
}

func (c conv) op() ir.Op {
	options := ir.Options{"padding": "VALID", "stride_h": c.stride[0], "stride_w": c.stride[1],
		"dilation_h_factor": c.dilation[0], "dilation_w_factor": c.dilation[1]}
	if c.same {
		options["padding"] = "SAME"
	}
	return ir.Op{Kind: c.kind, Options: options}
}

func (c conv) shapes() (x, weights, out ir.Shape) {
	from, to, channels := c.big, c.small, c.groups*c.width
	weights = ir.Shape{channels, c.kernel[0], c.kernel[1], c.depth}
	switch c.kind {
	case "TRANSPOSE_CONV":
		from, to = to, from
	case "DEPTHWISE_CONV_2D":
		weights[0], weights[3] = 1, channels
	}
	return ir.Shape{c.batches, from[0], from[1], c.groups * c.depth}, weights, ir.Shape{c.batches, to[0], to[1], channels}
}

// plainSums is the definition of the sums, without their bias.
func (c conv) plainSums(x, weights []int, zero int) []int {
	_, _, shape := c.shapes()
	sums, channels, taps := make([]int, shape.Elements()), shape[3], c.kernel[0]*c.kernel[1]
	for i := range c.batches * c.small[0] * c.small[1] * taps {
		small, tap := i/taps, i%taps
		big, inside := small/(c.small[0]*c.small[1]), true
		for a, at := range [2][2]int{{small / c.small[1] % c.small[0], tap / c.kernel[1]}, {small % c.small[1], tap % c.kernel[1]}} {
			padding := max((c.small[a]-1)*c.stride[a]+(c.kernel[a]-1)*c.dilation[a]+1-c.big[a], 0) / 2
			position := at[0]*c.stride[a] + at[1]*c.dilation[a] - padding
			big, inside = big*c.big[a]+position, inside && position >= 0 && position < c.big[a]
		}
		from, to := big, small
		if c.kind == "TRANSPOSE_CONV" {
			from, to = to, from
		}
		for o := 0; inside && o < channels; o++ {
			w := weights[(o*taps+tap)*c.depth:][:c.depth]
			if c.kind == "DEPTHWISE_CONV_2D" {
				w = weights[tap*channels+o:][:1]
			}
			for k := range w {
				sums[to*channels+o] += w[k] * (x[(from*c.groups+o/c.width)*c.depth+k] - zero)
			}
		}
	}
	return sums
}

func (c conv) check(t *testing.T, random *rand.Rand, dtype ir.DType, constant bool) {
	xShape, weightsShape, outShape := c.shapes()
	in, out, weightsType := ir.PerTensor(0.5, 0), ir.Type{DType: dtype, Quant: ir.PerTensor(4, 0)}, ir.Int8
	biases := wholeFloats(random, outShape[3])
	bias := ir.NewTensor(outShape[3:], biases)
	switch dtype {
	case ir.Float32:
		weightsType, out.Quant = ir.Float32, nil
	case ir.Int8:
		in, out.Quant = ir.PerTensor(0.5, -7), ir.PerTensor(4, 3)
		bias = ir.Quantize(ir.Type{DType: ir.Int32, Shape: bias.Shape, Quant: ir.PerTensor(1, 0)}, biases)
	case ir.Int16:
		bias = ir.Quantize(ir.Type{DType: ir.Int64, Shape: bias.Shape, Quant: ir.PerTensor(1, 0)}, biases)
	}
	x, weights := drawTensor(random, dtype, in, xShape...), drawTensor(random, weightsType, ir.PerTensor(0.0234375, 0), weightsShape...)
	operands := []ir.Tensor{x, weights, bias}
	if c.kind == "TRANSPOSE_CONV" {
		size := []int32{int32(outShape[0]), int32(outShape[1]), int32(outShape[2]), int32(outShape[3])}
		operands = []ir.Tensor{ir.NewTensor(ir.Shape{4}, size), weights, x, bias}
	}
	got := compute(t, newNode(c.op(), constant, out, operands...))

	want, multiplier := c.plainSums(x.Ints(), weights.Ints(), int(x.ZeroPoint())), fixed.NewMultiplier(0.5*0.0234375/4)
	for i := range want {
		switch want[i] += int(biases[i%len(biases)]); dtype {
		case ir.Int8:
			want[i] = min(max(int(multiplier.Apply(int32(want[i])))+3, -128), 127)
		case ir.Int16:
			want[i] = min(max(int(multiplier.Apply64(int64(want[i]))), -32768), 32767)
		}
	}
	if !slices.Equal(got.Shape, outShape) || !slices.Equal(got.Ints(), want) {
		t.Errorf("%+v in %s, constant %t: the output of shape %v is wrong", c, dtype, constant, got.Shape)
	}
}

func TestConvolutionsMatchTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 450 {
		drawConv(random).check(t, random, []ir.DType{ir.Float32, ir.Int8, ir.Int16}[i%3], i%4 > 0)
	}
}

func TestLargeWeightsAreNotKept(t *testing.T) {
	random, one := rand.New(rand.NewPCG(3, 4)), [2]int{1, 1}
	for _, dtype := range []ir.DType{ir.Float32, ir.Int8, ir.Int16} {
		conv{"CONV_2D", 1, 1, 4100, 260, [2]int{3, 1}, [2]int{3, 1}, one, one, one, true}.check(t, random, dtype, true)
	}
	for _, test := range []struct{ rows, depth, kept int }{{7, 1024, 1}, {1, 1024, 0}, {7, 1025, 0}} {
		n := newNode(ir.Op{Kind: "FULLY_CONNECTED"}, true, ir.Type{},
			drawTensor(random, ir.Float32, nil, test.rows, test.depth), drawTensor(random, ir.Float32, nil, 512, test.depth))
		if _, err := prepare(n); err != nil || len(n.Host.(*host).shared) != test.kept {
			t.Errorf("%+v: %d copies of the weights were kept, with error %v", test, len(n.Host.(*host).shared), err)
		}
	}
}

func TestEmptySumsGiveTheBias(t *testing.T) {
	n := newNode(ir.Op{Kind: "FULLY_CONNECTED"}, true, ir.Type{},
		ir.NewTensor(ir.Shape{2, 0}, []float32{}), ir.NewTensor(ir.Shape{3, 0}, []float32{}), ir.NewTensor(ir.Shape{3}, []float32{1, 2, 3}))
	if got := compute(t, n).Floats(); !slices.Equal(got, []float32{1, 2, 3, 1, 2, 3}) {
		t.Errorf("got %v", got)
	}
	n = newNode(ir.Op{Kind: "BATCH_MATMUL"}, true, ir.Type{},
		ir.NewTensor(ir.Shape{3, 0}, []float32{}), ir.NewTensor(ir.Shape{2, 0, 1}, []float32{}))
	if got := compute(t, n).Floats(); !slices.Equal(got, make([]float32, 6)) {
		t.Errorf("batched, got %v", got)
	}
}

func TestProductsOfOneOpStayApart(t *testing.T) {
	n := newNode(ir.Op{Kind: "RNN"}, true, ir.Type{},
		ir.NewTensor(ir.Shape{1, 2}, []float32{1, 10}), ir.NewTensor(ir.Shape{1, 2}, []float32{-1, 0}))
	for operand, want := range [][]float32{{21, 43, 65}, {-1, -3, -5}} {
		product, err := NewProduct(n, operand, 3)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]float32, 3)
		if product(got, []float32{1, 2, 3, 4, 5, 6}); !slices.Equal(got, want) {
			t.Errorf("operand %d gave %v; want %v", operand, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	f := func(shape ...int) ir.Tensor { return drawTensor(random, ir.Float32, nil, shape...) }
	q := func(quant *ir.Quant, shape ...int) ir.Tensor { return drawTensor(random, ir.Int8, quant, shape...) }
	size := func(sizes ...int32) ir.Tensor { return ir.NewTensor(ir.Shape{len(sizes)}, sizes) }
	op := func(kind string, stride int) ir.Op {
		return ir.Op{Kind: kind, Options: ir.Options{"padding": "VALID", "stride_h": stride, "stride_w": stride}}
	}
	dense, unit := ir.Op{Kind: "FULLY_CONNECTED"}, ir.PerTensor(1, 0)
	columns := &ir.Quant{Scales: []float32{1, 1}, ZeroPoints: []int64{0, 0}, Axis: 1}
	blocks := &ir.Quant{Scales: []float32{1, 1}, ZeroPoints: []int64{0, 0}, BlockSize: 3}
	for i, test := range []struct {
		op       ir.Op
		operands []ir.Tensor
		want     string
	}{
		{op("CONV_2D", 1), []ir.Tensor{f(4, 4, 3), f(2, 1, 1, 3)}, "want rank 4"},
		{op("CONV_2D", 0), []ir.Tensor{f(1, 4, 4, 3), f(2, 1, 1, 3)}, "the stride is 0"},
		{op("CONV_2D", 1), []ir.Tensor{f(0, 1<<30, 1, 1), f(0, 1<<30, 1, 1)}, "not empty"},
		{op("CONV_2D", 1), []ir.Tensor{f(1, 4, 4, 3), f(2, 1, 1, 2)}, "whole groups"},
		{op("CONV_2D", 1), []ir.Tensor{f(1, 1, 4, 3), f(2, 3, 1, 3)}, "the kernel spans 3 and the input only 1"},
		{op("CONV_2D", 1), []ir.Tensor{f(1, 4, 4, 3), f(2, 1, 1, 3), f(3)}, "each of 2 output channels"},
		{op("DEPTHWISE_CONV_2D", 1), []ir.Tensor{f(1, 4, 4, 3), f(1, 1, 1, 4)}, "a multiple of"},
		{op("TRANSPOSE_CONV", 1), []ir.Tensor{size(1, 9, 4, 2), f(2, 1, 1, 3), f(1, 4, 4, 3)}, "the output shape is [1,9,4,2]"},
		{op("TRANSPOSE_CONV", 1), []ir.Tensor{size(1), f(2, 1, 1, 3), f(1, 4, 4, 3)}, "the output shape is [1]"},
		{op("TRANSPOSE_CONV", 1), []ir.Tensor{size(1, 4, 4, 2), f(2, 1, 1, 5), f(1, 4, 4, 3)}, "5 input channels"},
		{op("TRANSPOSE_CONV", 1<<20), []ir.Tensor{size(1, 1<<20, 1<<20, 1), f(1, 1, 1, 1), f(1, 1, 1, 1)}, "the strides multiply"},
		{ir.Op{Custom: "Convolution2DTransposeBias"}, []ir.Tensor{f(1, 1, 1, 1)}, "want three int32"},
		{dense, []ir.Tensor{f(2, 5), f(3, 4)}, "rows of 4 elements"},
		{dense, []ir.Tensor{f(1<<20, 0), f(1<<20, 0)}, "too large"},
		{dense, []ir.Tensor{f(1, 0), f(1<<30, 0)}, "1073741824 output channels"},
		{dense, []ir.Tensor{q(unit, 1, 2), f(3, 2)}, "no kernel"},
		{dense, []ir.Tensor{q(nil, 1, 2), q(unit, 3, 2)}, "want positive ones"},
		{dense, []ir.Tensor{q(unit, 1, 2), q(nil, 3, 2)}, "have no scale"},
		{dense, []ir.Tensor{q(unit, 1, 2), q(columns, 2, 2)}, "2 scales along axis 1"},
		{dense, []ir.Tensor{f(1, 3), q(blocks, 2, 3)}, "want an even size"},
		{ir.Op{Kind: "BATCH_MATMUL"}, []ir.Tensor{f(2, 1, 3), f(3, 3, 1)}, "batch axes that broadcast"},
	} {
		out := ir.Type{DType: test.operands[0].DType, Quant: unit}
		if _, err := prepare(newNode(test.op, true, out, test.operands...)); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("case %d: got %v; want an error with %q", i, err, test.want)
		}
	}
}
