package matrix

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// layer is an op as a product: at each position of the output, each channel is a sum over taps and input channels.
// Positions in tensors are counted in elements, and channels are the last axis of the input and of the output.
type layer struct {
	*kernels.Node
	x, weights, out *ir.Tensor
	// weightsAt and biasAt are positions among the operands. The bias may be absent.
	weightsAt, biasAt int

	// The output is a series of batches. A batch is filled by one sweep or, in a transposed convolution, by several.
	// A sweep lists its axes, outermost first.
	batches int
	sweeps  [][]axis
	// xBatch and weightsBatch are the elements that a batch takes. sources, if not nil, says which ones, to broadcast.
	xBatch, weightsBatch int
	sources              func(batch int) (x, weights int)

	// Each group turns depth input channels into width output channels.
	groups, depth, width int
	// The weights of neighbouring input channels lie depthStride apart, and those of output channels widthStride.
	// One of the two is 1.
	depthStride, widthStride int
	// channelAxis is the axis of the weights that may have a scale for each index.
	channelAxis int
	// dense marks a layer whose positions are unrelated rows.
	dense bool
	// padding is the lane that stands for a real zero in the input.
	padding int8
}

// depthwise reports whether each channel depends on the same channel of the input alone.
func (l *layer) depthwise() bool { return l.groups > 1 && l.depth == 1 && l.width == 1 }

func (l *layer) channels() int { return l.groups * l.width }

// source returns the batches of the input and of the weights that make a batch of the output.
func (l *layer) source(batch int) (x, weights int) {
	if l.sources == nil {
		return batch, 0
	}
	return l.sources(batch)
}

func (l *layer) outSize() int { return l.out.DType.Bits() / 8 }

// threads is how many should share the layer, if each output costs so many multiply-adds.
func (l *layer) threads(depth int) int { return kernels.ThreadsFor(l, l.out.Shape.Elements()*depth) }

func (l *layer) bias() *ir.Tensor { return l.Optional(l.biasAt) }

func (l *layer) constant(operand int) bool { return l.Input(operand).Const() }

// prepare checks what all the ops have in common, and returns the computation for the operands' types.
func (l *layer) prepare(shape ir.Shape) (kernels.Eval, error) {
	l.out = l.Out[0]
	l.out.Shape = shape
	for _, t := range []*ir.Tensor{l.x, l.weights, l.out} {
		if err := checkSize(t.Shape); err != nil {
			return nil, err
		}
	}
	if l.channels() > maxChannels {
		return nil, fmt.Errorf("there are %d output channels; want at most %d", l.channels(), maxChannels)
	}
	if bias := l.bias(); bias != nil {
		if bias.Shape.Elements() != l.channels() {
			return nil, fmt.Errorf("the bias has shape %v; want one element for each of %d output channels", bias.Shape, l.channels())
		}
		if err := l.Depend(l.biasAt); err != nil {
			return nil, err
		}
	}
	if err := l.Reserve(l.channelTableBytes()); err != nil {
		return nil, err
	}
	switch {
	case shape.Elements() == 0:
		return func() error { return nil }, nil
	case l.x.DType == ir.Float32 && l.weights.DType == ir.Float32:
		return prepareFloat(l)
	case l.x.DType == ir.Float32:
		return prepareHybrid(l)
	}
	return prepareInteger(l)
}

// channelTableBytes bounds the biases, multipliers and panels that a form keeps. A group has at least one panel.
func (l *layer) channelTableBytes() int {
	const perChannel, perPanel = 64, 512
	if l.depthwise() {
		return perChannel * l.channels()
	}
	return perChannel*l.channels() + perPanel*l.groups
}

const (
	// maxElements keeps offsets within the 32 bits that tiles have for them.
	maxElements = math.MaxInt32
	// maxChannels bounds what prepare allocates for weights that are empty but claim many channels.
	maxChannels = 1 << 22
)

func checkSize(shape ir.Shape) error {
	elements := 1.0
	for _, size := range shape {
		elements *= float64(max(size, 1))
	}
	if elements > maxElements {
		return fmt.Errorf("shape %v is too large; want at most %d elements", shape, maxElements)
	}
	return nil
}

// floatBias returns a bias for each channel of a layer whose output is float.
func (l *layer) floatBias() ([]float32, error) {
	switch bias := l.bias(); {
	case l.out.DType != ir.Float32 || bias != nil && bias.DType != ir.Float32:
		return nil, l.Unsupported()
	case bias == nil:
		return make([]float32, l.channels()), nil
	default:
		return append([]float32{}, bias.Floats()...), nil
	}
}
