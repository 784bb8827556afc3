package matrix

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// maxKeptBytes bounds the packed copy of one layer's weights. Larger ones are packed a panel at a time, as they
// are used, so that a big model is not held twice. They outgrow the caches, and packing costs little beside fetching.
const maxKeptBytes = 2 << 20

// panel is some neighbouring output channels.
type panel struct {
	// channel is the first of them, and input the first input channel that they read.
	channel, input int
	// Of the panel's width, count channels are real.
	width, count int
}

// planPanels covers the output channels. The last panel of a group moves back over the one before it,
// so only a group of less than a narrow panel has channels to spare.
func planPanels(l *layer) []panel {
	groups, channels := l.groups, l.width
	if l.depthwise() {
		groups, channels = 1, l.groups
	}
	var panels []panel
	for group := range groups {
		for start := 0; start < channels; start += panels[len(panels)-1].width {
			p := panel{width: simd.WidePanel, input: group * l.depth}
			if channels-start <= simd.NarrowPanel || channels < simd.WidePanel {
				p.width = simd.NarrowPanel
			}
			p.count = min(p.width, channels)
			p.channel = group*channels + min(start, channels-p.count)
			if l.depthwise() {
				p.input = p.channel
			}
			panels = append(panels, p)
		}
	}
	return panels
}

func lanesOf(panels []panel) (lanes int) {
	for _, p := range panels {
		lanes += p.width
	}
	return lanes
}

// keptBytes is the size of the layer's weights if they are packed once and for all, and otherwise 0.
func (r *runner[T]) keptBytes() int {
	if bytes := r.weights.Shape.Elements() / r.channels() * lanesOf(r.panels) * 4 / simd.Group[T](); r.constant(r.weightsAt) && bytes <= maxKeptBytes {
		return bytes
	}
	return 0
}

// keep returns all the panels of a sweep, for each batch of the weights in turn.
func (r *runner[T]) keep(s *sweep) [][]T {
	return r.Shared(fmt.Sprint(simd.Group[T](), s.depth, s.runs), func() any {
		var kept [][]T
		rows := make([]T, s.depth*simd.WidePanel)
		for start := 0; start < r.weights.Shape.Elements(); start += r.weightsBatch {
			for _, p := range r.panels {
				kept = append(kept, r.pack(make([]T, s.depth*p.width), rows, s, p, start))
			}
		}
		return kept
	}).([][]T)
}

// pack makes a panel in dst from the batch of weights at start. It works in rows, which has room for a panel.
func (r *runner[T]) pack(dst, rows []T, s *sweep, p panel, start int) []T {
	dst, start = dst[:s.depth*p.width], start+p.channel*r.widthStride
	if r.widthStride == 1 {
		r.packAcross(dst, rows[:p.count], s, p.width, start)
		return dst
	}
	if !s.consecutive || s.runs[0].count < s.depth || p.count < p.width {
		clear(rows[:len(dst)])
	} else if r.weights.DType == ir.Float32 && r.widthStride == s.depth { // The rows lie as they are needed.
		simd.Interleave(dst, ir.View[T](r.weights.Data)[start:], p.width)
		return dst
	}
	for c := range p.count {
		for _, run := range s.runs {
			r.form.ReadWeights(rows[c*s.depth+run.lane:][:run.count], start+c*r.widthStride+run.weight)
		}
	}
	simd.Interleave(dst, rows, p.width)
	return dst
}

// packAcross is pack for weights whose neighbours belong to neighbouring channels.
func (r *runner[T]) packAcross(dst, across []T, s *sweep, width, start int) {
	clear(dst)
	group := simd.Group[T]()
	for _, run := range s.runs {
		for i := range run.count {
			lane, from := run.lane+i, start+run.weight+i*r.depthStride
			to := dst[lane/group*group*width+lane%group:]
			if group == 1 {
				r.form.ReadWeights(to[:len(across)], from)
				continue
			}
			r.form.ReadWeights(across, from)
			for c, w := range across {
				to[c*group] = w
			}
		}
	}
}
