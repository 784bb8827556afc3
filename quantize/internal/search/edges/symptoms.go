package edges

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// starvedColumns is the share of the columns that vary, and would do so by less than some steps.
func starvedColumns(s *calibrate.ValueStats, steps float32) float64 {
	starved, width := 0, max(s.Max, 0)-min(s.Min, 0)
	for c, lo := range s.ChannelMin {
		if span := s.ChannelMax[c] - lo; span > 0 && span < steps/255*width {
			starved++
		}
	}
	return float64(starved) / float64(max(len(s.ChannelMin), 1))
}

// shareNearZero is the share of the values that would be stored as less than two steps.
func shareNearZero(s *calibrate.ValueStats) float64 {
	var count int64
	for bin := range s.Histogram.Bins() {
		if bin.Hi < s.Max*2/255 {
			count += bin.Count
		}
	}
	return float64(count) / float64(max(s.Count, 1))
}

// measureDepths counts the activation functions on the longest way to each op, and on from it.
// They tell a trained network from signal processing.
func (f finder) measureDepths(fn *ir.Func) {
	own := func(op *ir.Op) int {
		if graph.Activation(op) != "" || ops.Named(op.Kind).Has(ops.Activates) || len(op.Calls) > 0 {
			return 1
		}
		return 0
	}
	for _, op := range fn.Ops {
		for _, v := range op.Inputs {
			if producer := f.Producer[v]; producer != nil {
				f.depthBefore[op] = max(f.depthBefore[op], f.depthBefore[producer]+own(producer))
			}
		}
	}
	for _, op := range slices.Backward(fn.Ops) {
		for _, v := range op.Inputs {
			if producer := f.Producer[v]; producer != nil {
				f.depthAfter[producer] = max(f.depthAfter[producer], f.depthAfter[op]+own(op))
			}
		}
	}
}
