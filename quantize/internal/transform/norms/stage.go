package norms

import (
	"math"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

// Stage proposes two stages for each norm, at the same sites as [Fuse]. Its result must be measured.
func Stage(m *ir.Module, stats *calibrate.Stats, opts transform.Options) transform.Proposal {
	const roundings = 2 // The rows are rounded after each stage.
	sites := findSites(m, stats, func(n *norm) float64 { return roundings * noise(step(stats.Of(n.result))) })
	return transform.Proposal{Sites: sites, Apply: func(chosen map[int]bool) transform.Result {
		result := transform.Result{Stats: stats}
		result.Module = respell(m, chosen, func(e *graph.Editor, op *ir.Op, n *norm) bool {
			return e.Substitute(op, n.staged(stats, chosen[n.variance.ID]), opts.Allowed)
		})
		if result.Module != m {
			result.Adopt = func(measured *calibrate.Stats) *calibrate.Stats { return measured }
		}
		return result
	}}
}

// staged first brings each row to about the same size, by a rough factor r. That does not change its norm if epsilon
// is scaled too, so the second stage cancels any error in r: x·r / √(mean((x·r)²) + epsilon·r²).
func (n *norm) staged(stats *calibrate.Stats, felt bool) (s graph.Replacement) {
	// The factor spans no more than this, so that its least value is still a few steps.
	const widestRatio = 64
	y, last, largest := n.result, len(n.x.Shape)-1, math.Sqrt(float64(stats.Of(n.variance).Max))
	floor := max(largest/widestRatio, math.Sqrt(n.epsilon), 1e-9)
	rows := func(name, kind string, inputs ...*ir.Value) *ir.Value {
		return s.Add(graph.Like(n.x, y, name), kind, nil, inputs...)
	}
	each := func(name, kind string, inputs ...*ir.Value) *ir.Value {
		return s.Add(graph.Like(n.variance, y, name), kind, nil, inputs...)
	}
	mean := func(name string, x *ir.Value) *ir.Value {
		return s.Add(graph.Like(n.variance, y, name), "MEAN", ir.Options{"keep_dims": true}, x, graph.Indices(y, name+"/axis", last))
	}
	number := func(name string, x float64) *ir.Value { return graph.Constant(y, name, nil, float32(x)) }

	size := each("size", "ADD", mean("magnitude", rows("magnitudes", "ABS", n.x)), number("floor", floor))
	root := each("root", "RSQRT", size)
	factor := each("factor", "MUL", root, root)
	even := rows("even", "MUL", n.x, factor)
	epsilon := number("epsilon", max(n.epsilon/((largest+floor)*(largest+floor)), 1e-12))
	if felt {
		epsilon = each("scaled_epsilon", "MUL", each("factor_squared", "MUL", factor, factor), number("epsilon", n.epsilon))
	}
	variance := each("variance", "ADD", mean("mean_square", rows("squares", "MUL", even, even)), epsilon)
	s.Add(y, "MUL", nil, even, each("rest", "RSQRT", variance))
	return s
}
