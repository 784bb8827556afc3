// Package executor runs ranges of a function's ops over activations that it keeps between them, so that no op runs
// twice, and says how many samples an analysis can afford.
package executor

import (
	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// work bounds the multiply-adds of one analysis, over all its passes: some seconds on one core.
	work = 1.92e11
	// CacheBytes bounds what one analysis keeps: half for activations, and half for what it has measured of them.
	CacheBytes = 512 << 20
)

// Samples is how many samples, from least to most, an analysis can afford that runs each so many times.
func Samples(workPerSample float64, passes, least, most int) int {
	return int(min(max(work/max(float64(passes)*workPerSample, 1), float64(least)), float64(most)))
}

// Cached is how many samples half the cache holds. It is at least 1.
func Cached(bytesPerSample float64) int { return int(max(CacheBytes/2/max(bytesPerSample, 1), 1)) }

// Sizes tells, by ID, how many times its declared size a value had in one sample. Files often declare a mere 1 for each
// dimension that may change, and a loop makes its values many times.
type Sizes map[int]float64

// SizesOf reads the sizes off statistics. With none, all values have their declared sizes.
func SizesOf(m *ir.Module, stats *calibrate.Stats) Sizes {
	if stats == nil {
		return nil
	}
	sizes := Sizes{}
	for _, v := range m.Values() {
		if s := stats.Of(v); s != nil {
			sizes[v.ID] = float64(s.Count) / float64(max(stats.Samples()*v.Shape.Elements(), 1))
		}
	}
	return sizes
}

// Growth is at least 1.
func (s Sizes) Growth(v *ir.Value) float64 { return max(s[v.ID], 1) }

// Elements counts what an op makes in one sample.
func (s Sizes) Elements(op *ir.Op) (count float64) {
	return lists.Sum(op.Outputs, func(v *ir.Value) float64 { return s.Growth(v) * float64(v.Shape.Elements()) })
}

// MultiplyAdds counts an op's products in one sample.
func (s Sizes) MultiplyAdds(op *ir.Op) float64 {
	if len(op.Outputs) == 0 {
		return 0
	}
	return s.Growth(op.Outputs[0]) * float64(graph.MultiplyAdds(op))
}

// Work is what one sample costs the interpreter, in multiply-adds.
func (s Sizes) Work(m *ir.Module) (total float64) {
	// Making a value takes about as long as elementWork products, and starting an op as making overhead values.
	const elementWork, overhead = 20, 128
	for _, op := range graph.Ops(m) {
		total += s.MultiplyAdds(op) + elementWork*(s.Elements(op)+overhead)
	}
	return total
}
