package respell

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// logSoftmax spells LOG_SOFTMAX, or the LOG of a SOFTMAX, as the logits less one number for each row. The int8 forms of
// those ops end at −16 and at −5.5, so they serve only to find that number, from the likeliest class.
func logSoftmax(links graph.Links, op *ir.Op, allowed graph.Allowed) (s graph.Replacement) {
	x, y := op.Inputs[0], op.Outputs[0]
	if op.Kind == "LOG" {
		softmax := links.Source(x, "SOFTMAX")
		if softmax == nil || softmax.Float("beta") != 1 {
			return nil
		}
		x = softmax.Inputs[0]
	}
	if len(x.Shape) == 0 {
		return nil
	}
	perRow := func(name string) *ir.Value {
		return graph.Reshaped(graph.Like(y, y, name), func(shape ir.Shape) ir.Shape { return append(shape[:len(shape)-1], 1) })
	}
	greatest := func(name string, v *ir.Value) *ir.Value {
		return s.Add(perRow(name), "REDUCE_MAX", ir.Options{"keep_dims": true}, v, graph.Indices(y, "axis", len(x.Shape)-1))
	}
	top := greatest("top", s.Add(graph.Like(y, y, "clipped"), "LOG_SOFTMAX", nil, x))
	if !allowed.All(s...) {
		s = nil
		likeliest := greatest("likeliest", s.Add(graph.Like(y, y, "probabilities"), "SOFTMAX", ir.Options{"beta": float32(1)}, x))
		top = s.Add(perRow("top"), "LOG", nil, likeliest)
	}
	s.Add(y, "SUB", nil, x, s.Add(perRow("total"), "SUB", nil, greatest("top_logit", x), top))
	return s
}
