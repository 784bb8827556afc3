package plan

import (
	"math"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/ir"
)

// alignGates gives a gated value the steps of the value that it gates, where that lowers its error.
// What passes a wide open gate is then not rounded a second time, and the rest is rounded more coarsely.
func (p *planner) alignGates() {
	for _, s := range p.steps {
		if !p.Tight || s.precision != ir.Int8 {
			continue
		}
		for i, in := range s.ins {
			gain, open := p.opening(s, i)
			if open == 0 {
				continue
			}
			out := p.group(s.outs[0], s.precision)
			own, aligned := p.scale(out), gain*p.scale(p.groupAt[in.Use])
			// The open share counts double: a channel that holds its gate open lies far from zero, and varies by few steps.
			if aligned > own && (1-open)*aligned*aligned < (1+open)*own*own {
				out.leastScale, out.reason = aligned, "in step with what its gate lets through"
			}
		}
	}
}

// opening returns the factor by which a step passes its operand i on when it is wide open, and how often it is so,
// of the times that it is not shut.
func (p *planner) opening(s *step, i int) (gain, share float64) {
	switch {
	case s.kind == "HARD_SWISH":
		return 1, shareFrom(p.stats.Of(s.ins[i].value), 3, -3)
	case s.kind == "MUL" && len(s.ins) == 2:
		gate := s.ins[1-i]
		if stats := p.stats.Of(gate.value); stats != nil && stats.Min >= 0 && stats.Max > 0 {
			step := p.scale(p.groupAt[gate.Use])
			return math.Round(float64(stats.Max)/step) * step, shareFrom(stats, stats.Max, 0)
		}
	}
	return 0, 0
}

// shareFrom returns the share of the values over floor that reach level, to the width of a bin.
func shareFrom(stats *calibrate.ValueStats, level, floor float32) float64 {
	var reaching, all int64
	if stats != nil {
		for bin := range stats.Histogram.Bins() {
			if bin.Hi > floor {
				all += bin.Count
			}
			if bin.Hi > level {
				reaching += bin.Count
			}
		}
	}
	return float64(reaching) / float64(max(all, 1))
}
