package calibrate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Stats holds what samples showed of a module's values. It is stored as JSON; see [Stats.Write] and [Read].
type Stats struct {
	model      string
	rangesOnly bool
	// parts lists which of the shards are here. Both are zero if none is missing.
	shards int
	parts  []int
	sets   []setStats
	values map[int]*ValueStats
}

// setStats describes the samples of one signature.
type setStats struct {
	Signature string `json:"signature"`
	// Samples were measured, of Total in all shards.
	Samples int `json:"samples"`
	Total   int `json:"total"`
	// Inputs holds the IDs of the signature's float inputs.
	Inputs []int `json:"inputs"`
}

// ValueStats describes one value over all samples. It must not be changed.
type ValueStats struct {
	// Count is the number of finite elements, and NonFinite that of the others.
	Count, NonFinite int64
	// Min and Max are 0 if there was no finite element.
	Min, Max float32
	// ChannelMin and ChannelMax go by the last axis. They are nil under [Options.RangesOnly], and if that axis
	// varies or is longer than 16,384. A channel that had no finite element has its minimum above its maximum.
	ChannelMin, ChannelMax []float32
	// Histogram is empty under [Options.RangesOnly].
	Histogram Histogram

	// highest ranks samples by their greatest element, and lowest by the negative of their least.
	highest, lowest ranking
	// peaks counts samples by their greatest magnitude.
	peaks Histogram
}

// LeastPeak is the greatest magnitude in the sample where that is least, to within a bin of a [Histogram].
func (v *ValueStats) LeastPeak() float32 {
	if v.peaks.Total() == 0 { // Statistics that a rewrite derived know only of all samples together.
		return max(v.Max, -v.Min)
	}
	return v.peaks.Quantile(0)
}

// Of returns the statistics of a value of the module that [Measure] was given, or of a clone of that.
// It returns nil unless v is a float32 value that a sample reached.
func (s *Stats) Of(v *ir.Value) *ValueStats { return s.values[v.ID] }

// With returns a copy of s that has other statistics for some values, such as those that a rewrite derived.
func (s *Stats) With(replaced map[*ir.Value]*ValueStats) *Stats {
	copied := *s
	copied.values = map[int]*ValueStats{}
	maps.Copy(copied.values, s.values)
	for v, stats := range replaced {
		copied.values[v.ID] = stats
	}
	return &copied
}

// WithoutHistograms returns what [Options.RangesOnly] would have measured.
func (s *Stats) WithoutHistograms() *Stats {
	ranges := *s
	ranges.rangesOnly, ranges.values = true, map[int]*ValueStats{}
	for id, v := range s.values {
		v = new(*v)
		v.ChannelMin, v.ChannelMax, v.Histogram, ranges.values[id] = nil, nil, Histogram{}, v
	}
	return &ranges
}

// Samples is the number of samples measured, over all signatures.
func (s *Stats) Samples() int {
	samples := 0
	for _, set := range s.sets {
		samples += set.Samples
	}
	return samples
}

// Values is the number of values that have statistics.
func (s *Stats) Values() int { return len(s.values) }

// RangesOnly reports whether the statistics were made under [Options.RangesOnly].
func (s *Stats) RangesOnly() bool { return s.rangesOnly }

// Shards gives the numbers of the shards that s holds, and how many there are in all. If none is missing,
// it gives nil and 0.
func (s *Stats) Shards() (present []int, of int) { return slices.Clone(s.parts), s.shards }

// Check reports an error unless s was measured on exactly this module, and lacks no shard.
func (s *Stats) Check(m *ir.Module) error {
	if want := hash(m); s.model != want {
		return fmt.Errorf("the statistics are of another model, or from another version of qtool (hash %.12s; want %.12s); run `qtool calibrate` on this one", s.model, want)
	}
	if s.shards > 0 {
		return fmt.Errorf("the statistics hold only %d of %d shards; join them all with `qtool merge`", len(s.parts), s.shards)
	}
	return nil
}

func (v *ValueStats) empty() bool { return v.Count == 0 && v.NonFinite == 0 }

// add merges v into the statistics of a value, and changes neither of the two.
func (s *Stats) add(id int, v *ValueStats) {
	sum := *v
	if old := s.values[id]; old != nil && v.empty() {
		sum = *old
	} else if old != nil && !old.empty() {
		sum = ValueStats{
			Count: old.Count + v.Count, NonFinite: old.NonFinite + v.NonFinite,
			Histogram: old.Histogram.plus(v.Histogram), peaks: old.peaks.plus(v.peaks),
			highest: old.highest.plus(v.highest), lowest: old.lowest.plus(v.lowest),
		}
		if len(old.ChannelMin) == len(v.ChannelMin) {
			for c := range v.ChannelMin {
				sum.ChannelMin = append(sum.ChannelMin, min(old.ChannelMin[c], v.ChannelMin[c]))
				sum.ChannelMax = append(sum.ChannelMax, max(old.ChannelMax[c], v.ChannelMax[c]))
			}
		}
	}
	sum.findRange()
	s.values[id] = &sum
}

func (v *ValueStats) findRange() {
	if len(v.highest) > 0 && len(v.lowest) > 0 {
		v.Min, v.Max = 0-v.lowest[0].value, v.highest[0].value
	}
}
