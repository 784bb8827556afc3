package calibrate

import (
	"errors"
	"fmt"
	"slices"
)

// Merge joins two statistics of one model, and changes neither.
//
// Shards of one dataset may be joined in any order and grouping; once all are there, the result equals that of
// one run. Statistics of whole datasets are joined as if the samples of b followed those of a.
func Merge(a, b *Stats) (*Stats, error) {
	if err := mergeable(a, b); err != nil {
		return nil, err
	}
	sum := &Stats{model: a.model, rangesOnly: a.rangesOnly, sets: slices.Clone(a.sets), values: map[int]*ValueStats{}}
	if parts := slices.Concat(a.parts, b.parts); len(parts) < a.shards {
		slices.Sort(parts)
		sum.shards, sum.parts = a.shards, parts
	}
	for i, set := range b.sets {
		sum.sets[i].Samples += set.Samples
		if a.shards == 0 {
			sum.sets[i].Total += set.Total
		}
	}
	for id, v := range a.values {
		sum.add(id, v)
	}
	for id, v := range b.values {
		if a.shards == 0 {
			v = v.after(a.sets)
		}
		sum.add(id, v)
	}
	return sum, nil
}

func mergeable(a, b *Stats) error {
	switch {
	case a.model != b.model:
		return fmt.Errorf("the statistics are of different models (hashes %.12s and %.12s); calibrate one model with one version of qtool", a.model, b.model)
	case a.rangesOnly != b.rangesOnly:
		return errors.New("some of the statistics hold only ranges, and others histograms too; calibrate all in the same way")
	case a.shards != b.shards:
		return fmt.Errorf("%s cannot be joined with %s; give every --shard K/N the same N, and each shard once", a.extent(), b.extent())
	case a.greatestCount()+b.greatestCount() > maxCount:
		return errors.New("the statistics count more than a file can hold, so they are damaged; calibrate again")
	case !slices.EqualFunc(a.sets, b.sets, func(x, y setStats) bool { return x.Signature == y.Signature }):
		return errors.New("the statistics are of different signatures; give samples for the same ones")
	}
	for _, part := range b.parts {
		if slices.Contains(a.parts, part) {
			return fmt.Errorf("shard %d/%d is there twice; give each shard once", part, a.shards)
		}
	}
	for i, set := range b.sets {
		if a.shards > 0 && (set.Total != a.sets[i].Total || set.Samples+a.sets[i].Samples > set.Total) {
			return fmt.Errorf("the shards are of different datasets, with %d and %d samples; give every shard the same --data and --limit", a.sets[i].Total, set.Total)
		}
	}
	return nil
}

// greatestCount bounds every number that merging adds to another.
func (s *Stats) greatestCount() int64 {
	var greatest int64
	for _, set := range s.sets {
		greatest = max(greatest, int64(set.Total))
	}
	for _, v := range s.values {
		greatest = max(greatest, v.Count, v.NonFinite, v.peaks.Total(), v.Histogram.Total())
		for _, e := range slices.Concat(v.highest, v.lowest) {
			greatest = max(greatest, int64(e.sample.index))
		}
	}
	return greatest
}

func (s *Stats) extent() string {
	if s.shards == 0 {
		return "the statistics of a whole dataset"
	}
	return fmt.Sprintf("one of %d shards", s.shards)
}

// after returns v with its samples numbered after those of the earlier sets.
func (v *ValueStats) after(earlier []setStats) *ValueStats {
	moved := *v
	moved.highest, moved.lowest = slices.Clone(v.highest), slices.Clone(v.lowest)
	for _, r := range []ranking{moved.highest, moved.lowest} {
		for i := range r {
			r[i].sample.index += earlier[r[i].sample.set].Total
		}
	}
	return &moved
}
