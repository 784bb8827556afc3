// Package norms finds layer norms and RMS norms. [Center] gives them one spelling, and [Stage] and [Fuse] choose by
// statistics how that is best computed in int8.
//
// Spelled out, a norm rounds its squares and their mean to 8 bits, which ruins the rows that are small beside
// the largest. L2_NORMALIZATION sums the squares exactly, but its output has a fixed step, which is coarse for long rows,
// and GPUs and NPUs lack it. Two stages take more ops, which all of them have.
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

// norm is x / √(mean(x²) + epsilon), along the last axis.
type norm struct {
	x, squares, variance, result *ir.Value
	epsilon                      float64
}

// Fuse proposes L2_NORMALIZATION for each norm, at its result, and to keep the norm's epsilon, at its variance.
func Fuse(m *ir.Module, stats *calibrate.Stats, opts transform.Options) transform.Proposal {
	derived := map[*ir.Value]*calibrate.ValueStats{}
	fixedStep := func(n *norm) float64 { return noise(math.Sqrt(float64(graph.Channels(n.x))) / 128) }
	sites := findSites(m, stats, 255, fixedStep)
	return transform.Proposal{Sites: sites, Apply: func(chosen map[int]bool) transform.Result {
		fused := respell(m, chosen, func(e *graph.Editor, op *ir.Op, n *norm) bool {
			if stats.Of(n.x) == nil {
				return false
			}
			s, ranges := n.fused(stats, chosen[n.variance.ID])
			done := e.Substitute(op, s, opts.Allowed)
			if done {
				maps.Copy(derived, ranges)
			}
			return done
		})
		if fused == m {
			return transform.Result{Module: m, Stats: stats}
		}
		return transform.Result{Module: fused, Stats: stats.With(derived)}
	}}
}

// findSites tells, at each norm's result, whether a spelling with the given error pays, and at its variance, whether epsilon is felt.
func findSites(m *ir.Module, stats *calibrate.Stats, steps float64, respelled func(*norm) float64) map[int]bool {
	sites, links := map[int]bool{}, graph.Link(m.Funcs...)
	unmeasured := func(v *ir.Value) bool { return stats.Of(v) == nil }
	for _, op := range graph.Ops(m) {
		if n := match(links, op); n != nil && !slices.ContainsFunc([]*ir.Value{n.squares, n.variance, n.result}, unmeasured) {
			sites[n.result.ID] = clearly*respelled(n) < n.spelledError(stats, steps)
			sites[n.variance.ID] = sites[n.result.ID] && n.epsilon > feltEpsilon*float64(stats.Of(n.variance).Min)
		}
	}
	return sites
}

// respell returns a clone in which spell has been given each chosen norm, or m if that changed none.
func respell(m *ir.Module, chosen map[int]bool, spell func(*graph.Editor, *ir.Op, *norm) (changed bool)) *ir.Module {
	result, clone := m, m.Clone()
	for _, f := range clone.Funcs {
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if n := match(e.Links, op); n != nil && chosen[n.result.ID] && spell(e, op, n) {
				result = clone
			}
		})
	}
	graph.Number(clone)
	return result
}

// feltEpsilon is the share of the least variance below which epsilon moves no result by a fraction of an int16 step.
const feltEpsilon = 1e-5

func match(e graph.Links, op *ir.Op) *norm {
	at := slices.IndexFunc(op.Inputs, func(v *ir.Value) bool { return e.PrivateSource(v, "RSQRT") != nil })
	if op.Kind != "MUL" || at < 0 || graph.Activation(op) != "" {
		return nil
	}
	n := &norm{x: op.Inputs[1-at], variance: e.Producer[op.Inputs[at]].Inputs[0], result: op.Outputs[0]}
	// For int16 the sum has been clamped at 0.
	if add := e.Producer[n.variance]; add != nil && add.Kind == "ADD" && e.OnlyUser(n.variance) != nil && slices.Contains([]string{"", "RELU"}, graph.Activation(add)) {
		variance, constant, ok := graph.WithConstant(add)
		epsilon, uniform := graph.Uniform(constant)
		if !ok || !uniform || !graph.Fits(constant, variance) || epsilon < 0 {
			return nil
		}
		n.variance, n.epsilon = variance, float64(epsilon)
	}
	mean, rank := e.PrivateSource(n.variance, "MEAN"), len(n.x.Shape)
	if mean == nil || !mean.Bool("keep_dims") || rank > 4 || graph.Channels(n.x) == 0 {
		return nil
	}
	n.squares = mean.Inputs[0]
	if axes := graph.ConstantInts(mean.Inputs[1]); len(axes) != 1 || axes[0] != -1 && axes[0] != rank-1 || !squares(e, n.squares, n.x) {
		return nil
	}
	return n
}

// squares reports whether v is the square of x.
func squares(e graph.Links, v, x *ir.Value) bool {
	if product := e.PrivateSource(v, "MUL"); product != nil {
		root, difference := product.Inputs[0], e.Source(x, "SUB")
		same := e.Source(root, "SUB")
		return root == product.Inputs[1] && (root == x || same != nil && difference != nil && slices.Equal(same.Inputs, difference.Inputs))
	}
	square, difference := e.PrivateSource(v, "SQUARED_DIFFERENCE"), e.Source(x, "SUB")
	return square != nil && difference != nil && slices.Equal(square.Inputs, difference.Inputs)
}

// Recipes of version 1 store no decisions, so the numbers in their rules hold only while these stay as they are.
const (
	// Most squares lie near zero, so rounding takes roundingBias · step^1.5 / √variance off the mean square of a normal row.
	// It is ∫ (t − round(t)) / √(2πt) dt, to one digit.
	roundingBias = 0.05
	// The estimate is rough, so fusing must halve the error.
	clearly = 2
)

func step(s *calibrate.ValueStats, steps float64) float64 {
	return float64(max(s.Max, 0)-min(s.Min, 0)) / steps
}

func noise(step float64) float64 { return step * step / 12 }

// spelledError estimates the mean squared error of the result, with the norm spelled out. It is 0 without histograms.
func (n *norm) spelledError(stats *calibrate.Stats, steps float64) float64 {
	squares, variance, result := stats.Of(n.squares), stats.Of(n.variance), stats.Of(n.result)
	if variance.Histogram.Total() == 0 {
		return 0
	}
	length := float64(graph.Channels(n.x))
	spelled := noise(step(result, steps))
	for bin := range variance.Histogram.Bins() {
		v := float64(bin.Lo+bin.Hi) / 2
		if v <= 0 {
			continue
		}
		bias := min(roundingBias*step(squares, steps)*math.Sqrt(step(squares, steps)/v), v)
		relative := (bias*bias + noise(step(squares, steps))/length + noise(step(variance, steps))) / ((v + n.epsilon) * (v + n.epsilon))
		spelled += min(relative/4, 1) * float64(bin.Count) / float64(variance.Histogram.Total())
	}
	return spelled
}

// fused spells √length · L2_NORMALIZATION(x). If it is padded, epsilon enters as one more element of each row.
func (n *norm) fused(stats *calibrate.Stats, padded bool) (s graph.Replacement, derived map[*ir.Value]*calibrate.ValueStats) {
	derived = map[*ir.Value]*calibrate.ValueStats{}
	x, y, last, length := n.x, n.result, len(n.x.Shape)-1, graph.Channels(n.x)
	root, seen := float32(math.Sqrt(float64(length))), stats.Of(x)
	ranged := func(v *ir.Value, lo, hi float32) *ir.Value {
		derived[v] = &calibrate.ValueStats{Count: seen.Count, Min: lo, Max: hi}
		return v
	}
	unit := func(v *ir.Value) *ir.Value { return ranged(v, -1, 127.0/128) }
	if padded {
		extra, amounts := root*float32(math.Sqrt(n.epsilon)), make([]int32, 2*last+2)
		amounts[2*last+1] = 1
		longer := graph.Reshaped(graph.Like(x, y, "padded"), func(s ir.Shape) ir.Shape { return append(s[:last], length+1) })
		x = s.Add(ranged(longer, seen.Min, max(seen.Max, extra)), "PADV2", nil,
			x, graph.Constant(y, "amounts", ir.Shape{last + 1, 2}, amounts...), graph.Constant(y, "epsilon", nil, extra))
	}
	x = s.Add(unit(graph.Like(x, y, "unit")), "L2_NORMALIZATION", nil, x)
	if padded {
		size := append(slices.Repeat([]int{-1}, last), length)
		x = s.Add(unit(graph.Like(y, y, "cut")), "SLICE", nil,
			x, graph.Indices(y, "begin", make([]int, last+1)...), graph.Indices(y, "size", size...))
	}
	// With this range the product has the steps of its operand, and so does not round again.
	ranged(y, -root, root*127/128)
	s.Add(y, "MUL", nil, x, graph.Constant(y, "root", nil, root))
	return s, derived
}
