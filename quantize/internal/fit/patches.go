package fit

import (
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// patches lists the recorded results of a layer, and the inputs that each was computed from.
type patches struct {
	rows []patch
	// A patch has taps, each of channels values, which groups of outputs divide among them.
	taps, channels, groups int
}

type patch struct {
	input *ir.Tensor
	// starts holds the index in input of each tap's first value, or -1 where the tap is in the padding.
	starts []int
	result []float32
}

func (p *patches) count() int { return len(p.rows) }

func (p *patches) depth() int { return p.taps * p.channels / p.groups }

func (l *layer) patches(calls []*call) *patches {
	shape := l.weights().Shape
	p := &patches{taps: 1, channels: l.depth(), groups: 1}
	for _, c := range calls {
		input, target := c.values[l.input()], c.targets[l]
		if len(shape) == 4 {
			p.taps, p.channels = shape[1]*shape[2], input.Shape[3]
			p.groups = p.channels * p.taps / l.depth()
		}
		starts, window := make([]int, len(target.positions)*p.taps), l.window(input.Shape, target.shape)
		for i, position := range target.positions {
			row := patch{&input, starts[i*p.taps:][:p.taps], target.rows[i*l.outputs():][:l.outputs()]}
			// Shapes that depend on values can differ between the two models.
			if window(row.starts, position) {
				p.rows = append(p.rows, row)
			}
		}
	}
	return p
}

// window returns a function that finds the taps of an output position, and reports whether the input has them.
func (l *layer) window(input, output ir.Shape) func(starts []int, position int) bool {
	if l.Kind == "FULLY_CONNECTED" {
		return func(starts []int, position int) bool {
			starts[0] = position * l.depth()
			return starts[0]+l.depth() <= input.Elements()
		}
	}
	rows, columns := l.axis(1, "h", input, output), l.axis(2, "w", input, output)
	width := l.weights().Shape[2]
	return func(starts []int, position int) bool {
		batch, y, x := position/output[2]/output[1], position/output[2]%output[1], position%output[2]
		for tap := range starts {
			starts[tap] = -1
			if row, column := rows(y, tap/width), columns(x, tap%width); row >= 0 && column >= 0 {
				starts[tap] = ((batch*input[1]+row)*input[2] + column) * input[3]
			}
		}
		return batch < input[0]
	}
}

// axis returns a function from an output index and a tap to the input index, which is negative in the padding.
func (l *layer) axis(axis int, letter string, input, output ir.Shape) func(at, tap int) int {
	stride, dilation := l.Int("stride_"+letter), max(l.Int("dilation_"+letter+"_factor"), 1)
	size, reach := input[axis], (l.weights().Shape[axis]-1)*dilation+1
	inside := func(i int) int {
		if i >= size {
			return -1
		}
		return i
	}
	if l.Kind != "TRANSPOSE_CONV" {
		padding := max((output[axis]-1)*stride+reach-size, 0) / 2
		return func(at, tap int) int { return inside(at*stride - padding + tap*dilation) }
	}
	padding := max((size-1)*stride+reach-output[axis], 0) / 2
	return func(at, tap int) int {
		if (at+padding-tap)%stride != 0 {
			return -1
		}
		return inside((at + padding - tap) / stride)
	}
}

// gather returns the real inputs of a group, from column start up to end, for every patch.
func (p *patches) gather(group, start, end int) []float32 {
	x, run := make([]float32, len(p.rows)*(end-start)), p.channels/p.groups
	for tap := start / run; tap*run < end; tap++ {
		first, last := max(start, tap*run), min(end, (tap+1)*run)
		offset, scale, zero := group*run+first-tap*run, p.rows[0].input.Scale(), p.rows[0].input.ZeroPoint()
		for i, row := range p.rows {
			to, at := x[i*(end-start)+first-start:][:last-first], row.starts[tap]+offset
			switch {
			case row.starts[tap] < 0:
			case row.input.DType == ir.Int16:
				vec.Dequantize(to, ir.View[int16](row.input.Data)[at:], scale, zero)
			case len(to) == 1:
				to[0] = float32(int32(int8(row.input.Data[at]))-zero) * scale
			default:
				vec.Dequantize(to, ir.View[int8](row.input.Data)[at:], scale, zero)
			}
		}
	}
	return x
}
