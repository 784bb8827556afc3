package matrix

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
)

// conv2D takes weights [output channels, height, width, input channels / groups].
func conv2D(n *kernels.Node) (kernels.Eval, error) {
	l, err := newConv(n, 4, 0, 1, 2)
	if err != nil {
		return nil, err
	}
	inputs, outputs, depth := l.x.Shape[3], l.weights.Shape[0], l.weights.Shape[3]
	if inputs == 0 || inputs%depth != 0 || outputs%(inputs/depth) != 0 {
		return nil, l.mismatch("whole groups of channels")
	}
	l.groups, l.depth = inputs/depth, depth
	l.width, l.depthStride, l.widthStride = outputs/l.groups, 1, l.weights.Shape[1:].Elements()
	return l.convolve(1)
}

// depthwiseConv2D takes weights [1, height, width, output channels]. Like LiteRT, it ignores depth_multiplier.
func depthwiseConv2D(n *kernels.Node) (kernels.Eval, error) {
	l, err := newConv(n, 4, 0, 1, 2)
	if err != nil {
		return nil, err
	}
	inputs, outputs := l.x.Shape[3], l.weights.Shape[3]
	if l.weights.Shape[0] != 1 || inputs == 0 || outputs%inputs != 0 {
		return nil, l.mismatch("weights [1, height, width, a multiple of the input's channels]")
	}
	l.groups, l.depth, l.width, l.widthStride, l.channelAxis = inputs, 1, outputs/inputs, 1, 3
	return l.convolve(1)
}

// conv3D takes weights [depth, height, width, input channels, output channels].
func conv3D(n *kernels.Node) (kernels.Eval, error) {
	l, err := newConv(n, 5, 0, 1, 2)
	if err != nil {
		return nil, err
	}
	l.depth, l.width = l.weights.Shape[3], l.weights.Shape[4]
	l.depthStride, l.widthStride, l.channelAxis = l.width, 1, 4
	return l.convolve(0)
}

// newConv starts a layer from the positions of its operands.
func newConv(n *kernels.Node, rank, x, weights, bias int) (*layer, error) {
	l := &layer{Node: n, x: n.In[x], weights: n.In[weights], weightsAt: weights, biasAt: bias, groups: 1}
	if len(l.x.Shape) != rank || len(l.weights.Shape) != rank || l.weights.Shape.Elements() == 0 {
		return nil, l.mismatch(fmt.Sprintf("rank %d for both, and weights that are not empty", rank))
	}
	l.batches, l.xBatch, l.weightsBatch = l.x.Shape[0], l.x.Shape[1:].Elements(), l.weights.Shape.Elements()
	return l, nil
}

func (l *layer) mismatch(want string) error {
	return fmt.Errorf("an input of shape %v does not suit weights of shape %v; want %s", l.x.Shape, l.weights.Shape, want)
}

// checkedWindows is windows for a layer whose channels are known.
func (l *layer) checkedWindows(firstKernelAxis int, dilated bool) ([]window, error) {
	if l.x.Shape[len(l.x.Shape)-1] != l.groups*l.depth {
		return nil, l.mismatch(fmt.Sprint(l.groups*l.depth, " input channels"))
	}
	return l.windows(firstKernelAxis, dilated)
}

func (l *layer) convolve(firstKernelAxis int) (kernels.Eval, error) {
	windows, err := l.checkedWindows(firstKernelAxis, true)
	if err != nil {
		return nil, err
	}
	shape := slices.Clone(l.x.Shape)
	shape[len(shape)-1] = l.channels()
	sweep := make([]axis, len(windows))
	for i, w := range slices.Backward(windows) {
		sweep[i] = w.forward(l.x.Shape[i+1], shape[i+2:].Elements())
		if shape[i+1] = sweep[i].steps; shape[i+1] < 0 {
			return nil, fmt.Errorf("along axis %d the kernel spans %d and the input only %d; want a larger input, or SAME padding",
				i+1, w.span(), l.x.Shape[i+1])
		}
	}
	l.sweeps = [][]axis{sweep}
	return l.prepare(shape)
}

// plainKernel reports whether a two-dimensional convolution uses all of its kernel, without dilation.
func (l *layer) plainKernel() bool {
	for i, a := range l.sweeps[0] {
		if size := l.weights.Shape[i+1]; len(a.taps) != size || a.extent(1) != size {
			return false
		}
	}
	return true
}
