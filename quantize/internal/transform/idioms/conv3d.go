package idioms

import (
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// flattenConv3D spells a CONV_3D, which has no integer kernel, with one CONV_2D. The frames that the filter spans are laid
// side by side as channels, and the frames of the result make the batch. So the sum is still rounded only once.
func (o Options) flattenConv3D(e *graph.Editor, op *ir.Op) {
	if op.Kind != "CONV_3D" {
		return
	}
	x, filter, y := op.Inputs[0], op.Inputs[1], op.Outputs[0]
	s := spellerFor(e, x, y)
	if s == nil || !graph.IsFloat(x) || !graph.IsFloatConstant(filter) || len(x.Shape) != 5 || len(filter.Shape) != 5 || len(y.Shape) != 5 {
		return
	}
	n, frames, h, w, c := x.Shape[0], x.Shape[1], x.Shape[2], x.Shape[3], x.Shape[4]
	span, kh, kw, out := filter.Shape[0], filter.Shape[1], filter.Shape[2], filter.Shape[4]
	stride, dilation, made := op.Int("stride_d"), op.Int("dilation_d_factor"), y.Shape[1]
	reach := (made-1)*stride + (span-1)*dilation + 1
	if filter.Shape[3] != c || min(stride, dilation, made) < 1 || reach > frames+(span-1)*dilation {
		return
	}
	options := graph.Activated(ir.Options{"padding": op.Text("padding")}, graph.Activation(op))
	var operand, result *ir.Value
	var weights ir.Shape
	if kh*kw*op.Int("stride_h")*op.Int("stride_w") == 1 { // Along time alone, a whole frame can be a row.
		options["stride_h"], options["stride_w"], options["dilation_h_factor"] = stride, 1, dilation
		operand, result = s.reshape(x, s.value("rows", n, frames, h*w, c)), s.value("convolved", n, made, h*w, out)
		weights = ir.Shape{out, span, 1, c}
	} else {
		for _, name := range []string{"stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor"} {
			options[name] = op.Int(name)
		}
		if span*stride > 1 {
			missing := max(reach-frames, 0)
			x = s.stack(s.pad(s.reshape(x, s.value("rows", n, frames, h*w, c)), missing/2, missing-missing/2), made, span, stride, dilation)
		}
		operand, result = s.reshape(x, s.value("frames", n*made, h, w, span*c)), s.value("convolved", n*made, y.Shape[2], y.Shape[3], out)
		weights = ir.Shape{out, kh, kw, span * c}
	}
	bias := op.Input(2)
	if bias == nil {
		bias = graph.Constant(y, "bias", ir.Shape{out}, make([]float32, out)...)
	}
	s.reshape(s.Add(result, "CONV_2D", options, operand, graph.Constant(filter, "flat", weights, flatFilter(filter)...), bias), y)
	e.Substitute(op, s.Replacement, o.Allowed)
}

// stack gives each of count frames the channels of all those that its window spans.
func (s *speller) stack(x *ir.Value, count, span, stride, dilation int) *ir.Value {
	n, pixels, c := x.Shape[0], x.Shape[2], x.Shape[3]
	var taps []*ir.Value
	for i := range span {
		const allButFrames = 0b1101
		tap, first := s.value("tap_"+strconv.Itoa(i), n, count, pixels, c), i*dilation
		taps = append(taps, s.Add(tap, "STRIDED_SLICE", ir.Options{"begin_mask": allButFrames, "end_mask": allButFrames}, x,
			graph.Indices(tap, "begin", 0, first, 0, 0), graph.Indices(tap, "end", n, first+(count-1)*stride+1, pixels, c),
			graph.Indices(tap, "strides", 1, stride, 1, 1)))
	}
	if span == 1 {
		return taps[0]
	}
	return s.Add(s.value("taps", n, count, pixels, span*c), "CONCATENATION", ir.Options{"axis": 3}, taps...)
}

// flatFilter turns [frames, height, width, in, out] into [out, height, width, frames, in].
func flatFilter(filter *ir.Value) []float32 {
	span, area, in, out := filter.Shape[0], filter.Shape[1:3].Elements(), filter.Shape[3], filter.Shape[4]
	flat := slices.Clone(filter.Floats())
	for i, weight := range filter.Floats() {
		frame, place, channel := i/(out*in*area), i/(out*in)%area, i/out%in
		flat[((i%out*area+place)*span+frame)*in+channel] = weight
	}
	return flat
}
