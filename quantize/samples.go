package quantize

import (
	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
)

// samples is calibration data, with the statistics taken on it so far.
type samples struct {
	data dataset.Data
	// fitted and heldOut, if not nil, divide the samples for the guard.
	fitted, heldOut *samples
	stats           map[measurement]*calibrate.Stats
	forms           map[string]form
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
