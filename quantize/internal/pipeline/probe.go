package pipeline

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
	"github.com/qtool-dev/qtool/runtime"
)

// moments adds up the rows of a value.
type moments struct {
	rows          float64
	sums, squares []float64
	lo, hi        []float32
}

func newMoments(width int) *moments {
	infinity := float32(math.Inf(1))
	return &moments{0, make([]float64, width), make([]float64, width), slices.Repeat([]float32{infinity}, width), slices.Repeat([]float32{-infinity}, width)}
}

func (m *moments) observe(values []float32) {
	vec.WidenRanges(m.lo, m.hi, values)
	for row := range slices.Chunk(values, len(m.sums)) {
		m.rows++
		for c, x := range row {
			m.sums[c] += float64(x)
			m.squares[c] += float64(x) * float64(x)
		}
	}
}

func (m *moments) add(other *moments) {
	vec.WidenRanges(m.lo, m.hi, slices.Concat(other.lo, other.hi))
	m.rows += other.rows
	for c := range m.sums {
		m.sums[c], m.squares[c] = m.sums[c]+other.sums[c], m.squares[c]+other.squares[c]
	}
}

// channels reports false unless there were rows, and all were finite.
func (m *moments) channels() (c transform.Channels, ok bool) {
	c.Min, c.Max = m.lo, m.hi
	for i, sum := range m.sums {
		mean := sum / m.rows
		c.Mean, c.Deviation = append(c.Mean, float32(mean)), append(c.Deviation, float32(math.Sqrt(max(m.squares[i]/m.rows-mean*mean, 0))))
	}
	return c, graph.Finite(c.Mean...) && graph.Finite(c.Deviation...)
}

// probe measures each channel of some values of the float module, on as many samples as the budget of work allows.
func (b Build) probe(ctx context.Context, values []*ir.Value) (map[int]transform.Channels, error) {
	const passes, least, most = 8, 32, 256
	totals, found := map[int]*moments{}, map[int]transform.Channels{}
	for _, v := range values {
		if width := graph.Channels(v); width > 0 {
			totals[v.ID] = newMoments(width)
		}
	}
	if len(totals) == 0 {
		return found, nil
	}
	program, err := runtime.Compile(rewrite.CutUnknownTail(b.Float, b.Runtime.CanRun), b.Runtime)
	if err != nil {
		return nil, err
	}
	var bySample sync.Map // They are added in their order, so that the threads do not matter.
	job := drive.Job{Stage: "measuring channels", Start: func(instances []*runtime.Instance) func(drive.Result) error {
		sample := map[int]*moments{}
		instances[0].Observe(func(v *ir.Value, t ir.Tensor) {
			if total := totals[v.ID]; total != nil && len(t.Floats())%len(total.sums) == 0 {
				if sample[v.ID] == nil {
					sample[v.ID] = newMoments(len(total.sums))
				}
				sample[v.ID].observe(t.Floats())
			}
		})
		return func(r drive.Result) error {
			bySample.Store(r.Index, sample)
			sample = map[int]*moments{}
			return nil
		}
	}, Ordered: func(r drive.Result) error {
		sample, _ := bySample.LoadAndDelete(r.Index)
		for id, m := range sample.(map[int]*moments) {
			totals[id].add(m)
		}
		return nil
	}}
	for _, set := range drive.Spread(b.Samples, executor.Samples(executor.SizesOf(b.Float, b.Stats).Work(b.Float), passes, least, most)) {
		if err := drive.Run(ctx, set, []*runtime.Program{program}, job); err != nil {
			return nil, err
		}
	}
	for id, total := range totals {
		if c, ok := total.channels(); ok {
			found[id] = c
		}
	}
	return found, nil
}
