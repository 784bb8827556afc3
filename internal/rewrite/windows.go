package rewrite

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/ir"
)

// mostSlices bounds the cells along one axis of a window that is spelled as slices.
const mostSlices = 16

func spellPaddedWindow(s *spelling, op *ir.Op) *ir.Value {
	combination, _ := hlo.Combination(op)
	w, err := hlo.ReduceWindow(op, len(op.Inputs[0].Shape))
	if err != nil {
		return nil
	}
	return s.window(op.Inputs[0], op.Inputs[1], w, combination)
}

func spellPlainWindow(s *spelling, op *ir.Op) *ir.Value {
	w, err := hlo.PlainWindow(len(op.Inputs[0].Shape), graph.ConstantInts(op.Inputs[2]), graph.ConstantInts(op.Inputs[3]), graph.ConstantInts(op.Inputs[4]))
	if err != nil {
		return nil
	}
	return s.window(op.Inputs[0], op.Inputs[1], w, op.Text("reduce_function"))
}

// window reduces along one or two neighbouring axes at a time, which it views as those of an image.
func (s *spelling) window(x, initial *ir.Value, w hlo.Window, combination string) *ir.Value {
	start, known := graph.Uniform(initial)
	neutral, supported := map[string]bool{
		"ADD": start == 0, "MUL": start == 1, "MAXIMUM": start <= -math.MaxFloat32, "MINIMUM": start >= math.MaxFloat32,
	}[combination]
	neutral = neutral && known
	// Only an extreme is the same however often the initial value takes part.
	recurs := slices.Max(slices.Concat(w.Low, w.High, []int{0})) > 0 || slices.Max(slices.Concat(w.Steps, []int{1})) > 1
	if !supported || !graph.IsFloat(x) || !graph.IsFloat(initial) || !neutral && recurs && (combination == "ADD" || combination == "MUL") {
		return nil
	}
	shape := slices.Clone(graph.Pattern(x))
	for first := 0; first < len(shape) && !s.failed; first++ {
		if w.Skips(first) {
			continue
		}
		axes := []int{-1, first, -1, -1}
		end := first + 1
		if end < len(shape) && !w.Skips(end) {
			axes[2], end = end, end+1
		}
		sides := append(slices.Clone(shape[first:end]), 1)[:2]
		if !s.require(!slices.Contains(shape[first:], -1)) {
			break
		}
		image := s.reshape(x, elements(shape[:first]), sides[0], sides[1], shape[end:].Elements())
		x = s.imageWindow(image, initial, w.Along(axes...), combination, neutral)
		copy(shape[first:end], x.Shape[1:])
		first = end - 1
	}
	if x = s.reshape(x, shape...); !neutral && s.require(initial.Shape.Elements() == 1) {
		return s.apply(combination, x, s.reshape(initial))
	}
	return x
}

// imageWindow uses a convolution for a sum, since an average pool would round it to the steps of its input.
func (s *spelling) imageWindow(x, initial *ir.Value, w hlo.Window, combination string, neutral bool) *ir.Value {
	padded, err := w.Around(x.Shape)
	if !s.require(err == nil) {
		return x
	}
	shape := ir.Shape{graph.Pattern(x)[0], w.Places(1, padded[1]), w.Places(2, padded[2]), x.Shape[3]}
	pools := combination == "MAXIMUM" && slices.Max(w.Dilations) == 1
	options := ir.Options{"padding": "SAME", "stride_h": w.Strides[1], "stride_w": w.Strides[2]}
	if !s.require(!slices.Contains(shape, 0)) {
		return x
	}
	if !neutral || !pools && combination != "ADD" || !padsAsSame(w, x.Shape, shape) {
		x, options["padding"] = s.pad(x, initial, w.Padding), "VALID"
	}
	switch filter := (ir.Shape{1, w.Sizes[1], w.Sizes[2], shape[3]}); {
	case pools:
		options["filter_height"], options["filter_width"] = filter[1], filter[2]
		return s.add(x.DType, shape, "MAX_POOL_2D", options, x)
	case combination == "ADD" && s.afford(filter[:3].Elements()) && s.afford(filter.Elements()):
		options["dilation_h_factor"], options["dilation_w_factor"], options["depth_multiplier"] = w.Dilations[1], w.Dilations[2], 1
		ones := graph.Constant(s.owner, "ones", filter, slices.Repeat([]float32{1}, filter.Elements())...)
		return s.add(x.DType, shape, "DEPTHWISE_CONV_2D", options, x, ones)
	}
	for axis := 1; axis <= 2 && s.require(w.Sizes[axis] <= mostSlices); axis++ {
		whole, part := x, slices.Clone(graph.Pattern(x))
		begin, steps := make([]int, 4), []int{1, 1, 1, 1}
		part[axis], steps[axis] = shape[axis], w.Strides[axis]
		x = s.slice(whole, begin, steps, part)
		for range w.Sizes[axis] - 1 {
			begin[axis] += w.Dilations[axis]
			x = s.apply(combination, x, s.slice(whole, begin, steps, part))
		}
	}
	return x
}

// padsAsSame reports whether a window takes an image from one shape to another as the padding SAME would.
func padsAsSame(w hlo.Window, from, to ir.Shape) bool {
	for axis := 1; axis <= 2; axis++ {
		beyond := (to[axis]-1)*w.Strides[axis] + (w.Sizes[axis]-1)*w.Dilations[axis] + 1 - from[axis]
		if w.Steps[axis] != 1 || w.High[axis] < 0 || to[axis] != (from[axis]-1)/w.Strides[axis]+1 || w.Low[axis] != max(beyond, 0)/2 {
			return false
		}
	}
	return true
}
