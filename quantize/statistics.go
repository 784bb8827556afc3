package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

type measurement struct {
	module     *ir.Module
	rangesOnly bool
}

// measure returns the statistics of m on the samples. It runs no sample twice, but for streams, whose state would
// break where they are divided.
func (j *job) measure(m *ir.Module, s *samples, rangesOnly bool) (*calibrate.Stats, error) {
	for _, key := range []measurement{{m, false}, {m, rangesOnly}} {
		if s.stats[key] != nil {
			return s.stats[key], nil
		}
	}
	var stats *calibrate.Stats
	var err error
	if s.fitted == nil || slices.ContainsFunc(s.data, (*dataset.Set).Ordered) {
		stats, err = calibrate.Measure(j.ctx, m, s.data, calibrate.Options{Runtime: j.Runtime, RangesOnly: rangesOnly})
	} else {
		stats, err = j.measureParts(m, s, rangesOnly)
	}
	if s.stats == nil {
		s.stats = map[measurement]*calibrate.Stats{}
	}
	s.stats[measurement{m, rangesOnly}] = stats
	return stats, err
}

func (j *job) measureParts(m *ir.Module, s *samples, rangesOnly bool) (*calibrate.Stats, error) {
	fitted, err := j.measure(m, s.fitted, rangesOnly)
	if err != nil {
		return nil, err
	}
	heldOut, err := j.measure(m, s.heldOut, fitted.RangesOnly())
	if err != nil {
		return nil, err
	}
	return calibrate.Merge(fitted, heldOut)
}
