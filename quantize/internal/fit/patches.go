package fit

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// patches lists the recorded results of a layer, and the inputs that each was computed from.
type patches struct {
	rows []patch
	// A patch has taps, each of channels values, which groups of outputs divide among them.
	taps, channels, groups int
	// stored is the type of the inputs.
	stored ir.Type
}

type patch struct {
	input []byte
	// starts holds the index in input of each tap's first value, or -1 where the tap is in the padding.
	starts []int
	result []float32
}

func (p *patches) count() int { return len(p.rows) }

// patches lists the positions whose results were recorded.
func (l *layer) patches(calls []*call) *patches {
	return l.patchesAt(calls, func(t target) ([]int, []float32) { return t.positions, t.rows })
}

// manyPatches lists about so many positions, with no results.
func (l *layer) manyPatches(calls []*call, count int) *patches {
	return l.patchesAt(calls, func(t target) ([]int, []float32) {
		total := t.shape.Elements() / l.outputs()
		return stratified(total, count/len(calls)+1, t.seed+1), nil
	})
}

func (l *layer) patchesAt(calls []*call, choose func(target) (positions []int, results []float32)) *patches {
	shape := l.weights().Shape
	p := &patches{taps: 1, channels: l.depth(), groups: 1, stored: l.input().Type}
	for k, c := range calls {
		input, target := c.values[l.input()], c.targets[l]
		if len(shape) == 4 {
			p.taps, p.channels = shape[1]*shape[2], input.Shape[3]
			p.groups = p.channels * p.taps / l.depth()
		} else if l.dynamic() {
			input = roundedByRow(input, l.depth())
		}
		positions, results := choose(target)
		p.rows = slices.Grow(p.rows, len(positions)*(len(calls)-k))
		starts, window := make([]int, len(positions)*p.taps), l.window(input.Shape, target.shape)
		for i, position := range positions {
			row := patch{input: input.Data, starts: starts[i*p.taps:][:p.taps]}
			if results != nil {
				row.result = results[i*l.outputs():][:l.outputs()]
			}
			// Shapes that depend on values can differ between the two models.
			if window(row.starts, position) {
				p.rows = append(p.rows, row)
			}
		}
	}
	return p
}

// roundedByRow gives a float input the noise that a dynamic layer will, so that no fit relies on finer detail.
func roundedByRow(t ir.Tensor, length int) ir.Tensor {
	t, steps := t.Clone(), make([]int16, length)
	for row := range slices.Chunk(t.Floats(), length) {
		if lo, hi, nonFinite := vec.FiniteRange(row); nonFinite == 0 && len(row) == length && max(hi, -lo) > 0x1p-100 {
			step := (max(hi, 0) - min(lo, 0)) / 255
			vec.Quantize(steps, row, step, 0)
			vec.Dequantize(row, steps, step, 0)
		}
	}
	return t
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
