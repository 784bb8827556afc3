package pipeline

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/transform/idioms"
)

// PlainIdioms names the adaptation, and the decision by which a saved recipe says that its numbers allow for it.
const PlainIdioms = "plain-idioms"

func plainIdioms(_ context.Context, b *Build) error {
	r := b.Recipe
	if r.Calibrated() {
		if err := idioms.JoinPairs(b.Float); err != nil {
			return err
		}
	}
	if r.KeepsIdioms || r.Weights == ir.Float16 {
		return nil
	}
	var ranges map[*ir.Value][2]float64
	takeRanges := rewrite.Pass{Name: "take-ranges", Run: rewrite.Infallible(func(m *ir.Module) { ranges = idioms.TakeRanges(m, r.Activations) })}
	if r.Calibrated() && b.tryPass(takeRanges) {
		b.trained = map[int]plan.Span{}
		for v, span := range ranges {
			b.trained[v.ID] = plan.Span{Lo: span[0], Hi: span[1]}
		}
	}
	for _, pass := range idioms.Passes(idioms.Options{Allowed: r.Allows, Float: !r.Calibrated(), Tables: r.Target.LooksUp() && r.Activations == ir.Int8}) {
		b.tryPass(pass)
	}
	return nil
}

// tryPass keeps what a pass does, unless a user's rule would lose all its ops, or stored statistics would lack a value.
func (b *Build) tryPass(pass rewrite.Pass) (kept bool) {
	graph.Number(b.Float)
	m := b.Float.Clone()
	alike := func(a, b *ir.Op) bool { return a.Kind == b.Kind && len(a.Inputs) == len(b.Inputs) }
	if rewrite.Run(m, []rewrite.Pass{pass}, nil) != nil || slices.EqualFunc(graph.Ops(m), graph.Ops(b.Float), alike) {
		return false
	}
	orphaned := func(r recipe.Rule) bool { return r.IDs == nil && len(r.Match(m)) == 0 && len(r.Match(b.Float)) > 0 }
	stored, complete := carryOver(b.Stored, b.Float, m)
	if !complete || slices.ContainsFunc(b.Recipe.Rules, orphaned) {
		return false
	}
	*b.Float, b.Stored, b.Decided = *m, stored, map[string][]int{PlainIdioms: {}}
	return true
}

// carryOver gives the values that a rewrite added the statistics of those that hold the same numbers, and reports whether all have one.
func carryOver(stats *calibrate.Stats, before, after *ir.Module) (_ *calibrate.Stats, complete bool) {
	if stats == nil {
		return nil, true
	}
	known, links := idsOf(before), graph.Link(after.Funcs...)
	carried := map[*ir.Value]*calibrate.ValueStats{}
	statsOf := func(v *ir.Value) *calibrate.ValueStats {
		if known[v.ID] {
			return stats.Of(v)
		}
		return carried[v]
	}
	for _, op := range graph.Ops(after) {
		for _, v := range op.Outputs {
			if !graph.IsFloat(v) || known[v.ID] {
				continue
			}
			sources := slices.Compact(lists.Map(slices.DeleteFunc(slices.Clone(op.Inputs), func(v *ir.Value) bool { return v == nil || v.Const() }), statsOf))
			if user := links.OnlyUser(v); ops.Named(op.Kind).Has(ops.Selects) && len(sources) == 1 {
				carried[v] = sources[0]
			} else if user != nil && ops.Named(user.Kind).Has(ops.Reshapes) {
				carried[v] = statsOf(user.Outputs[0])
			}
			if carried[v] == nil {
				return nil, false
			}
		}
	}
	return stats.With(carried), true
}

func idsOf(m *ir.Module) map[int]bool {
	return lists.Set(lists.Map(m.Values(), func(v *ir.Value) int { return v.ID })...)
}
