package quantize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/ir"
)

// samples is calibration data, with the statistics taken on it so far.
type samples struct {
	data dataset.Data
	// fitted and heldOut, if not nil, divide the samples for the guard.
	fitted, heldOut *samples
	stats           map[measurement]*calibrate.Stats
	forms           map[string]form
}

type measurement struct {
	module     *ir.Module
	rangesOnly bool
}

func (s *samples) count() (n int) {
	for _, set := range s.data {
		n += set.Len()
	}
	return n
}

// where returns the samples that keep passes, by their sets and positions. A set left empty is left out.
func (s *samples) where(keep func(set *dataset.Set, i int) bool) *samples {
	kept := &samples{}
	for _, set := range s.data {
		var indices []int
		for i := range set.Len() {
			if keep(set, i) {
				indices = append(indices, i)
			}
		}
		if len(indices) > 0 {
			kept.data = append(kept.data, set.Subset(indices))
		}
	}
	return kept
}

// some returns at most n samples of each set: the first of a stream, and otherwise an even spread.
func (s *samples) some(n int) *samples {
	return s.where(func(set *dataset.Set, i int) bool {
		if set.Ordered() {
			return i < n
		}
		return i*n%set.Len() < n
	})
}

// leastToDivide is the fewest samples of which some can be spared.
const leastToDivide = 8

// holdOut returns a test for whether a sample is among the one in every so many, but no more than most, that the
// guard keeps aside. Of a stream these are the last.
func holdOut(every, most int) func(*dataset.Set, int) bool {
	return func(set *dataset.Set, i int) bool {
		n := min(set.Len()/every, most)
		if set.Ordered() {
			return i >= set.Len()-n
		}
		// A multiplier that shares no factor with the length keeps the choice from following a period in the data.
		const prime = 1_000_003
		return set.Len() >= leastToDivide && (i+1)*prime%set.Len() < n
	}
}

func (s *samples) divide(held func(*dataset.Set, int) bool) {
	if heldOut := s.where(held); heldOut.count() >= 2 {
		s.heldOut, s.fitted = heldOut, s.where(func(set *dataset.Set, i int) bool { return !held(set, i) })
	}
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

// setOutliersAside fills j.clean. Min/max is still fitted on the outliers, as it would be without the guard.
func (j *job) setOutliersAside(held func(*dataset.Set, int) bool) error {
	outliers, err := j.outliers()
	if len(outliers) == 0 || err != nil {
		return err
	}
	var indices []string
	for _, outlier := range outliers {
		indices = append(indices, fmt.Sprint(outlier.Index))
	}
	j.warn("%s far outside the rest did not set the ranges: index %s; check the data, or pass --without %s if they are real",
		display.Count(len(outliers), "calibration sample"), strings.Join(indices, ", "), dropOutliers)
	isOutlier := func(set *dataset.Set, i int) bool {
		return slices.Contains(outliers, calibrate.Outlier{Signature: set.Signature.Key, Index: set.Index(i)})
	}
	j.clean = j.raw.where(func(set *dataset.Set, i int) bool { return !isOutlier(set, i) })
	if j.raw.fitted != nil {
		j.raw.divide(func(set *dataset.Set, i int) bool { return held(set, i) && !isOutlier(set, i) })
		j.clean.heldOut = j.raw.heldOut
		j.clean.fitted = j.raw.where(func(set *dataset.Set, i int) bool { return !held(set, i) && !isOutlier(set, i) })
	}
	return nil
}

func (j *job) outliers() ([]calibrate.Outlier, error) {
	if j.Stats != nil {
		if n := len(j.Stats.Outliers()); n > 0 {
			j.warn("%s far outside the rest did not set the ranges; `qtool calibrate` names them", display.Count(n, "sample"))
		}
		return nil, nil
	}
	stats, err := j.measure(j.source, j.raw, true)
	if err != nil || len(stats.Outliers()) == 0 {
		return nil, err
	}
	// Merged parts do not know the user's indices.
	if stats, err = j.measure(j.source, &samples{data: j.raw.data}, true); err != nil {
		return nil, err
	}
	return stats.Outliers(), nil
}

func (j *job) samplesFor(r Recipe) *samples {
	if j.clean != nil && r.uses(dropOutliers) {
		return j.clean
	}
	return j.raw
}
