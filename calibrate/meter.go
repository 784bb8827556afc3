package calibrate

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// maxChannels is the longest last axis whose ranges are kept. Longer ones are time or a vocabulary.
const maxChannels = 1 << 14

// meter gathers the statistics of one worker.
type meter struct {
	rangesOnly bool
	// gauges goes by value ID. It holds nil for a value that is wanted, and has not been seen.
	gauges map[int]*gauge
	// touched lists the gauges with finite values in the current sample.
	touched []*gauge
	lanes   lanes
}

type gauge struct {
	ValueStats
	// lo and hi are the extremes of the current sample.
	lo, hi float32
	bins   *tally
}

var infinity = float32(math.Inf(1))

func newMeter(values []*ir.Value, rangesOnly bool) *meter {
	m := &meter{rangesOnly: rangesOnly, gauges: map[int]*gauge{}}
	for _, v := range values {
		m.gauges[v.ID] = nil
	}
	return m
}

func (m *meter) observe(v *ir.Value, t ir.Tensor) {
	g, wanted := m.gauges[v.ID]
	if !wanted || t.DType != ir.Float32 {
		return
	}
	x := ir.View[float32](t.Data)
	if g == nil {
		g = &gauge{lo: infinity, hi: -infinity}
		m.gauges[v.ID] = g
	}
	if len(x) == 0 {
		return
	}
	lo, hi, nonFinite := vec.FiniteRange(x)
	if lo <= hi && g.lo > g.hi {
		m.touched = append(m.touched, g)
	}
	if !m.rangesOnly {
		g.widenChannels(x, t.Shape)
		if g.bins == nil {
			g.bins = new(tally)
		}
		if bits := ir.View[uint32](t.Data); nonFinite == 0 && suitLanes(len(x)) {
			m.lanes.count(g.bins, bits, max(hi, -lo))
		} else {
			g.bins.addEach(bits)
		}
	}
	g.lo, g.hi = min(g.lo, lo), max(g.hi, hi)
	g.Count += int64(len(x) - nonFinite)
	g.NonFinite += int64(nonFinite)
}

func (g *gauge) widenChannels(x []float32, shape ir.Shape) {
	channels := 1
	if len(shape) > 0 {
		channels = shape[len(shape)-1]
	}
	if g.empty() && channels <= maxChannels {
		g.ChannelMin = slices.Repeat([]float32{math.MaxFloat32}, channels)
		g.ChannelMax = slices.Repeat([]float32{-math.MaxFloat32}, channels)
	}
	if len(g.ChannelMin) == channels {
		vec.WidenRanges(g.ChannelMin, g.ChannelMax, x)
	} else {
		g.ChannelMin, g.ChannelMax = nil, nil
	}
}

func (m *meter) endSample(id sampleID) {
	for _, g := range m.touched {
		g.highest = g.highest.with(extreme{g.hi, id})
		g.lowest = g.lowest.with(extreme{0 - g.lo, id}) // Unlike negation, this never gives -0.
		g.peaks.count(max(g.hi, -g.lo))
		g.lo, g.hi = infinity, -infinity
	}
	m.touched = m.touched[:0]
}

func (m *meter) addTo(stats *Stats) {
	for id, g := range m.gauges {
		if g == nil {
			continue
		}
		if g.bins != nil {
			g.Histogram, g.bins = g.bins.histogram(), nil
		}
		stats.add(id, &g.ValueStats)
	}
}
