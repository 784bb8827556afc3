package calibrate

import (
	"maps"

	"github.com/qtool-dev/qtool/ir"
)

// With returns a copy of s that has other statistics for some numbered values, such as those that a rewrite derived.
func (s *Stats) With(replaced map[*ir.Value]*ValueStats) *Stats {
	copied := *s
	copied.values = map[int]*ValueStats{}
	maps.Copy(copied.values, s.values)
	for v, stats := range replaced {
		copied.values[v.ID] = stats
	}
	return &copied
}
