package matrix

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// batchMatMul multiplies the last two axes of its operands, and broadcasts the others.
func batchMatMul(n *kernels.Node) (kernels.Eval, error) {
	x, weights := n.In[0], n.In[1]
	if len(x.Shape) < 2 || len(weights.Shape) < 2 {
		return nil, fmt.Errorf("the operands have shapes %v and %v; want rank 2 or more", x.Shape, weights.Shape)
	}
	rank := max(len(x.Shape), len(weights.Shape))
	xOuter, rows, depth := splitMatrices(x.Shape, rank, n.Bool("adj_x"))
	weightsOuter, weightsDepth, width := splitMatrices(weights.Shape, rank, n.Bool("adj_y"))
	outer, suits := slices.Clone(xOuter), depth == weightsDepth
	for i, size := range weightsOuter {
		if outer[i] == 1 {
			outer[i] = size
		}
		suits = suits && (size == 1 || size == outer[i])
	}
	if !suits {
		return nil, fmt.Errorf("the operands have shapes %v and %v; want equal inner sizes, and batch axes that broadcast",
			x.Shape, weights.Shape)
	}
	l := &layer{
		Node: n, x: x, weights: weights, weightsAt: 1, biasAt: len(n.In), dense: true,
		batches: outer.Elements(), sweeps: rowsAxis(rows, width), xBatch: rows * depth, weightsBatch: depth * width,
		sources: func(batch int) (int, int) { return source(batch, outer, xOuter), source(batch, outer, weightsOuter) },
		groups:  1, depth: depth, width: width, depthStride: width, widthStride: 1, channelAxis: len(weights.Shape) - 1,
	}
	if n.Bool("adj_y") {
		l.depthStride, l.widthStride, l.channelAxis = 1, depth, len(weights.Shape)-2
	}
	var transposed func() []byte
	if n.Bool("adj_x") {
		l.x, transposed = &ir.Tensor{Type: x.Type}, kernels.Scratch[byte](n, x.Bytes())
	}
	multiply, err := l.prepare(slices.Concat(outer, ir.Shape{rows, width}))
	if err != nil || l.x == x || l.out.Shape.Elements() == 0 {
		return multiply, err
	}
	transpose := transposers[x.DType.Bits()]
	return func() error {
		l.x.Data = transposed()
		transpose(l.x.Data, x.Data, depth, rows)
		return multiply()
	}, nil
}

// splitMatrices returns the batch axes of a shape that is raised to the given rank, and the size of its matrices.
func splitMatrices(shape ir.Shape, rank int, transposed bool) (outer ir.Shape, rows, columns int) {
	shape = slices.Concat(slices.Repeat(ir.Shape{1}, rank-len(shape)), shape)
	if transposed {
		return shape[:rank-2], shape[rank-1], shape[rank-2]
	}
	return shape[:rank-2], shape[rank-2], shape[rank-1]
}

// source returns the batch of an operand that broadcasting brings to the given batch of the output.
func source(batch int, outer, operand ir.Shape) int {
	index, stride := 0, 1
	for i, size := range slices.Backward(operand) {
		index += batch % outer[i] % size * stride
		batch, stride = batch/outer[i], stride*size
	}
	return index
}

var transposers = map[int]func(dst, src []byte, rows, columns int){
	8: transposeMatrices[int8], 16: transposeMatrices[int16], 32: transposeMatrices[int32],
}

func transposeMatrices[T ir.Element](dst, src []byte, rows, columns int) {
	to, from := ir.View[T](dst), ir.View[T](src)
	for ; len(from) > 0; to, from = to[rows*columns:], from[rows*columns:] {
		for r := range rows {
			for c, element := range from[r*columns:][:columns] {
				to[c*rows+r] = element
			}
		}
	}
}
