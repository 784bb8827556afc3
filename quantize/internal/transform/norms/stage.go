package norms

import (
	"maps"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

// Stage proposes two stages for each norm, at the same sites as [Fuse], and at its squares to size rows by their peak.
func Stage(m *ir.Module, stats *calibrate.Stats, opts transform.Options) transform.Proposal {
	const roundings = 2 // The rows are rounded after each stage.
	steps, byPeak := map[bool]float64{false: 255, true: 1 << 15}[opts.Stream == ir.Int16], map[int]bool{}
	sites := findSites(m, stats, steps, func(n *norm) float64 {
		byPeak[n.squares.ID] = !n.turned() && n.spiky(stats)
		return roundings * noise(step(stats.Of(n.result), steps))
	})
	maps.Copy(sites, byPeak)
	return transform.Proposal{Sites: sites, Apply: func(chosen map[int]bool) transform.Result {
		return transform.Result{Module: respell(m, chosen, func(e *graph.Editor, op *ir.Op, n *norm) bool {
			return e.Substitute(op, n.staged(stats, chosen[n.variance.ID], chosen[n.squares.ID]), opts.Allowed)
		})}
	}}
}

func (n *norm) turned() bool { return n.x.Origin != nil && n.x.Origin.Turned > 0 }

// spiky reports whether one element can be most of a row. Sized by its mean magnitude, such a row would fill the range of the squares.
func (n *norm) spiky(stats *calibrate.Stats) bool {
	const least, most = 6, 12 // Normal rows stay under the first, and the second is too much at any length.
	seen := stats.Of(n.result)
	return seen != nil && float64(max(seen.Max, -seen.Min)) > min(max(math.Sqrt(float64(graph.Channels(n.x))/2), least), most)
}

// staged first brings each row to about the same size, by a rough factor r. That does not change its norm if epsilon
// is scaled too, so the second stage cancels any error in r: x·r / √(mean((x·r)²) + epsilon·r²).
func (n *norm) staged(stats *calibrate.Stats, felt, byPeak bool) (s graph.Replacement) {
	// The factor spans no more than this, so that its least value is still a few steps.
	const widestRatio = 64
	y, last, largest, sizing := n.result, len(n.x.Shape)-1, math.Sqrt(float64(stats.Of(n.variance).Max)), "MEAN"
	if byPeak {
		largest, sizing = math.Sqrt(float64(stats.Of(n.squares).Max)), "REDUCE_MAX"
	}
	floor := max(largest/widestRatio, math.Sqrt(n.epsilon), 1e-9)
	rows := func(name, kind string, inputs ...*ir.Value) *ir.Value {
		return s.Add(graph.Like(n.x, y, name), kind, nil, inputs...)
	}
	each := func(name, kind string, inputs ...*ir.Value) *ir.Value {
		return s.Add(graph.Like(n.variance, y, name), kind, nil, inputs...)
	}
	reduce := func(name, kind string, x *ir.Value) *ir.Value {
		return s.Add(graph.Like(n.variance, y, name), kind, ir.Options{"keep_dims": true}, x, graph.Indices(y, name+"/axis", last))
	}
	number := func(name string, x float64) *ir.Value { return graph.Constant(y, name, nil, float32(x)) }

	size := each("size", "ADD", reduce("magnitude", sizing, rows("magnitudes", "ABS", n.x)), number("floor", floor))
	root := each("root", "RSQRT", size)
	factor := each("factor", "MUL", root, root)
	even := rows("even", "MUL", n.x, factor)
	epsilon := number("epsilon", max(n.epsilon/((largest+floor)*(largest+floor)), 1e-12))
	if felt {
		epsilon = each("scaled_epsilon", "MUL", each("factor_squared", "MUL", factor, factor), number("epsilon", n.epsilon))
	}
	variance := each("variance", "ADD", reduce("mean_square", "MEAN", rows("squares", "MUL", even, even)), epsilon)
	s.Add(y, "MUL", nil, even, each("rest", "RSQRT", variance))
	transform.Disown(even)
	return s
}

// HaveOutlierTokens reports whether a norm of m reads rows that are a few large elements, and some that are far larger than most.
func HaveOutlierTokens(m *ir.Module, stats *calibrate.Stats) bool {
	const outlierRatio = 8 // of variances
	links := graph.Link(m.Funcs...)
	return slices.ContainsFunc(graph.Ops(m), func(op *ir.Op) bool {
		n := match(links, op)
		if n == nil || !n.spiky(stats) {
			return false
		}
		seen := stats.Of(n.variance)
		return seen != nil && seen.Histogram.Total() > 0 && seen.Max > outlierRatio*seen.Histogram.Quantile(0.5)
	})
}
