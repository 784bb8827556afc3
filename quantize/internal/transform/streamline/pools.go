package streamline

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// A pool becomes a convolution if its window is wide enough to narrow the range, and its weights stay few.
const minWindow, maxWindow, maxPoolChannels = 16, 64, 1 << 14

// untiePool frees an average from the scale of its input, whose range is far wider. A pool over the whole image
// becomes MEAN. Where the image's size may change, a depthwise convolution is what computes the same.
func (o Options) untiePool(e *graph.Editor, op *ir.Op) {
	if op.Kind != "AVERAGE_POOL_2D" || !graph.IsFloat(op.Inputs[0]) || len(op.Inputs[0].Shape) != 4 || graph.Activation(op) != "" {
		return
	}
	x, y := op.Inputs[0], op.Outputs[0]
	window := ir.Shape{op.Int("filter_height"), op.Int("filter_width")}
	stride := ir.Shape{op.Int("stride_h"), op.Int("stride_w")}
	sized := e.Fixed(x) || x.Dynamic != nil && !slices.Contains(x.Dynamic[1:3], -1)
	channels, cells := graph.Channels(x), window.Elements()
	var s graph.Replacement
	switch {
	case cells == 1 && stride.Elements() == 1:
		e.Bypass(op, x)
	case sized && slices.Equal(x.Shape[1:3], window) && len(y.Shape) == 4 && y.Shape[1:3].Elements() == 1:
		s.Add(y, "MEAN", ir.Options{"keep_dims": true}, x, graph.Indices(y, "axes", 1, 2))
	case op.Text("padding") == "VALID" && window[0] > 0 && cells >= minWindow && cells <= maxWindow && channels > 0 && channels <= maxPoolChannels:
		options := ir.Options{"padding": "VALID", "stride_h": stride[0], "stride_w": stride[1], "depth_multiplier": 1}
		weights := slices.Repeat([]float32{1 / float32(cells)}, cells*channels)
		s.Add(y, "DEPTHWISE_CONV_2D", options, x,
			graph.Constant(y, "weights", ir.Shape{1, window[0], window[1], channels}, weights...),
			graph.Constant(y, "bias", ir.Shape{channels}, make([]float32, channels)...))
	}
	if s != nil {
		e.Substitute(op, s, o.Allowed)
	}
}
