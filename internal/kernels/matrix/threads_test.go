package matrix

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

func TestThreadsChangeNoBit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	f := func(shape ...int) ir.Tensor {
		return ir.NewTensor(shape, normalFloats(random, ir.Shape(shape).Elements()))
	}
	q := func(dtype ir.DType, shape ...int) ir.Tensor {
		return drawTensor(random, dtype, ir.PerTensor(0.02, 0), shape...)
	}
	dense, product := ir.Op{Kind: "FULLY_CONNECTED"}, ir.Op{Kind: "BATCH_MATMUL"}
	convolution := func(kind string, stride int) ir.Op {
		return ir.Op{Kind: kind, Options: ir.Options{"padding": "SAME", "stride_h": stride, "stride_w": stride}}
	}
	for i, test := range []struct {
		op       ir.Op
		operands []ir.Tensor
	}{
		{dense, []ir.Tensor{f(40, 2000), f(107, 2000)}},
		{dense, []ir.Tensor{f(40, 2000), q(ir.Int8, 107, 2000)}},
		{dense, []ir.Tensor{q(ir.Int16, 40, 2000), q(ir.Int8, 107, 2000)}},
		{dense, []ir.Tensor{f(2, 1001), f(1103, 1001), f(1103)}},
		{dense, []ir.Tensor{f(2, 1001), q(ir.Int8, 1103, 1001)}},
		{dense, []ir.Tensor{q(ir.Int8, 2, 1001), q(ir.Int8, 1103, 1001), q(ir.Int32, 1103)}},
		{product, []ir.Tensor{q(ir.Int8, 3, 120, 200), q(ir.Int8, 3, 200, 120)}},
		{convolution("CONV_2D", 1), []ir.Tensor{f(2, 35, 33, 32), f(29, 3, 3, 32)}},
		{convolution("CONV_2D", 2), []ir.Tensor{f(1, 70, 70, 32), f(29, 3, 3, 32)}},
		{convolution("DEPTHWISE_CONV_2D", 1), []ir.Tensor{f(1, 60, 60, 100), f(1, 5, 5, 100)}},
		{convolution("TRANSPOSE_CONV", 2), []ir.Tensor{
			ir.NewTensor(ir.Shape{4}, []int32{1, 80, 80, 5}), f(5, 4, 4, 70), f(1, 40, 40, 70)}},
	} {
		out := test.operands[0].Type
		if test.op.Kind == "TRANSPOSE_CONV" {
			out = ir.Type{}
		}
		var results [2][]byte
		for k, threads := range []int{1, 3} {
			n := newNode(test.op, test.op.Kind != product.Kind, out, test.operands...)
			h := n.Host.(*host)
			h.threads = threads
			eval, err := prepare(n)
			if err != nil || !h.asked {
				t.Fatalf("case %d: asked for threads: %t, with error %v", i, h.asked, err)
			}
			n.Out[0].Data = bytes.Repeat([]byte{byte(k)}, n.Out[0].Bytes())
			if results[k] = n.Out[0].Data; eval() != nil {
				t.Fatalf("case %d failed", i)
			}
		}
		if !bytes.Equal(results[0], results[1]) {
			t.Errorf("case %d: the results differ", i)
		}
	}
}
