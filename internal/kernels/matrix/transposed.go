package matrix

import (
	"encoding/binary"
	"fmt"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// transposeConv takes weights [output channels, height, width, input channels].
func transposeConv(n *kernels.Node) (kernels.Eval, error) {
	l, err := newTransposeConv(n, 2, 1, 3)
	if err != nil {
		return nil, err
	}
	return l.transposeToOperand(1, false)
}

func newTransposeConv(n *kernels.Node, x, weights, bias int) (*layer, error) {
	l, err := newConv(n, 4, x, weights, bias)
	if err != nil {
		return nil, err
	}
	l.width, l.depth, l.depthStride, l.widthStride = l.weights.Shape[0], l.weights.Shape[3], 1, l.weights.Shape[1:].Elements()
	return l, nil
}

// conv3DTranspose takes weights [depth, height, width, output channels, input channels].
func conv3DTranspose(n *kernels.Node) (kernels.Eval, error) {
	l, err := newConv(n, 5, 2, 1, 3)
	if err != nil {
		return nil, err
	}
	l.width, l.depth = l.weights.Shape[3], l.weights.Shape[4]
	l.depthStride, l.widthStride, l.channelAxis = 1, l.depth, 3
	return l.transposeToOperand(0, true)
}

// transposeConvBias is MediaPipe's transposed convolution, which works out its own output shape.
// Its options are a C struct that starts with the padding (1 for SAME, 2 for VALID) and the strides, width first.
func transposeConvBias(n *kernels.Node) (kernels.Eval, error) {
	var options struct{ Padding, StrideW, StrideH int32 }
	_, err := binary.Decode(n.CustomOptions, binary.LittleEndian, &options)
	padding := map[int32]string{1: "SAME", 2: "VALID"}[options.Padding]
	if err != nil || padding == "" {
		return nil, fmt.Errorf("the options are %.12x; want three int32: a padding of 1 or 2, and two strides", n.CustomOptions)
	}
	if n.Optional(0) == nil || n.Optional(1) == nil || len(n.Out) != 1 {
		return nil, fmt.Errorf("there are %d inputs and %d outputs; want an input, weights and a bias, and one output", len(n.In), len(n.Out))
	}
	builtin := *n
	builtin.Op = &ir.Op{Kind: "TRANSPOSE_CONV", Inputs: n.Inputs, Options: ir.Options{
		"padding": padding, "stride_w": int(options.StrideW), "stride_h": int(options.StrideH),
	}}
	l, err := newTransposeConv(&builtin, 0, 1, 2)
	if err != nil {
		return nil, err
	}
	windows, err := l.checkedWindows(1, false)
	if err != nil {
		return nil, err
	}
	shape := ir.Shape{l.batches, 0, 0, l.width}
	for i, w := range windows {
		if shape[i+1] = l.x.Shape[i+1] * w.stride; !w.same {
			shape[i+1] += w.kernel - w.stride
		}
	}
	return l.transpose(windows, shape)
}

// transposeToOperand is transpose to the shape that the first operand holds.
func (l *layer) transposeToOperand(firstKernelAxis int, dilated bool) (kernels.Eval, error) {
	windows, err := l.checkedWindows(firstKernelAxis, dilated)
	if err != nil {
		return nil, err
	}
	shape, err := l.Indices(0)
	if err != nil {
		return nil, err
	}
	return l.transpose(windows, shape)
}

// transpose prepares the reverse of the convolution that takes a tensor of the given shape to the input's shape.
func (l *layer) transpose(windows []window, shape ir.Shape) (kernels.Eval, error) {
	suits := len(shape) == len(l.x.Shape) && shape[0] == l.batches && shape[len(shape)-1] == l.width
	sweeps := 1.0
	for i, w := range windows {
		suits = suits && shape[i+1] >= 0 && w.outputs(shape[i+1]) == l.x.Shape[i+1]
		sweeps *= float64(w.stride)
	}
	if !suits {
		return nil, fmt.Errorf("the output shape is %v; want one that a convolution by weights %v takes to the input's shape %v",
			shape, l.weights.Shape, l.x.Shape)
	}
	if sweeps > maxSweeps {
		return nil, fmt.Errorf("the strides multiply to %.0f; want at most %d", sweeps, maxSweeps)
	}
	phases := make([][]axis, len(windows))
	for i, w := range windows {
		phases[i] = w.transposed(l.x.Shape[i+1], shape[i+1], shape[i+2:].Elements())
	}
	l.sweeps = combine(phases)
	return l.prepare(shape)
}
