package search

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// rung is a place on the ladder.
type rung int

const (
	toEightBits rung = iota // of weights, from 4
	toDynamic
	toInt16
	toExpanded // float, with the weights stored in 8 bits
	toFloat
)

// ladder holds the rule of each rung, the least accurate first.
var ladder = []recipe.Rule{
	toEightBits: {WeightBits: 8}, toDynamic: {Precision: "dynamic"}, toInt16: {Precision: "int16"},
	toExpanded: {Precision: "float", WeightBits: 8}, toFloat: {Precision: "float"},
}

// promotion takes the ops around one site to a rung.
type promotion struct {
	ids []int
	to  rung
	// noise is what the promotion takes off the outputs, and worth that over its price.
	noise, worth float64
}

// The shares of a site's noise that are taken to be left. They only set the order in which promotions are tried.
const (
	// Fitting gains about one bit. To measure that would take a fit for each site.
	leftByFitting = 1.0 / 4
	// A promotion gains at least four bits. That to int16 has eight, but does not mend a range, so float must stay in reach.
	leftByPromotion = 1.0 / 256
)

// rankPromotions measures the sensitivity of the outputs to each site, and lists the promotions, the best buy first.
func rankPromotions(ctx context.Context, start *Candidate) (promotions []promotion, err error) {
	b := start.Build
	r, sizes := b.Recipe, executor.SizesOf(b.Float, b.Stats)
	sites := slices.DeleteFunc(plan.Sites(b.Float, b.Stats, b.PlanOptions(r)), func(site plan.Site) bool {
		return len(noiseLeft(site, noise{1, 1}, r)) == 0
	})
	noises, err := measureNoises(ctx, b, start.Report.Task, sites, sizes)
	if err != nil {
		return nil, err
	}
	prices := newPricer(start, sizes)
	for i, site := range sites {
		if site.Value.Const() && r.Uses(recipe.Fitting) {
			noises[i].whole *= leftByFitting
		}
		// From each rung the next is the best buy among those above it, so one that is dearer than a wider one is passed over.
		noise, paid, left := noises[i].whole, 0.0, noiseLeft(site, noises[i], r)
		for rungs := slices.Sorted(maps.Keys(left)); len(rungs) > 0; {
			offers := lists.Map(rungs, func(to rung) promotion {
				gain := noise - left[to]
				return promotion{promotable(site.Ops, to, r), to, gain, gain / max(prices.of(site.Ops, to)-paid, prices.least)}
			})
			next := slices.MaxFunc(offers, func(a, b promotion) int { return cmp.Compare(a.worth, b.worth) })
			noise, paid, promotions = left[next.to], prices.of(site.Ops, next.to), append(promotions, next)
			rungs = slices.DeleteFunc(rungs, func(to rung) bool { return to <= next.to || left[to] > noise })
		}
	}
	slices.SortStableFunc(promotions, func(a, b promotion) int { return cmp.Compare(b.worth, a.worth) })
	return promotions, nil
}

// noiseLeft holds the rungs above a site that the recipe and the target allow, each with the noise that it leaves.
func noiseLeft(site plan.Site, n noise, r recipe.Recipe) map[rung]float64 {
	left := map[rung]float64{toFloat: 0}
	switch isWeights := site.Value.Const() && graph.MultiplyAdds(site.Ops[0]) > 0 || !r.Calibrated(); {
	case site.Format.DType == ir.Int4:
		left[toEightBits] = n.whole * leftByPromotion
	case isWeights:
	case site.Value.Const() || r.IntegerOnly():
		left[toInt16] = n.whole * leftByPromotion
	default:
		left = map[rung]float64{toDynamic: n.dynamic, toInt16: n.whole * leftByPromotion, toExpanded: 0}
		if n.dynamic == 0 {
			delete(left, toExpanded)
		}
	}
	maps.DeleteFunc(left, func(to rung, _ float64) bool {
		wider := recipe.Precisions[ladder[to].Precision]
		return to != toEightBits && (!slices.Contains(r.WiderTypes(), wider) || to == toInt16 && site.Format.DType.Bits() != 8) ||
			len(promotable(site.Ops, to, r)) == 0
	})
	return left
}

// Widest returns a build in which every op has the promotion to a type.
func Widest(b pipeline.Build, dtype ir.DType) pipeline.Build {
	to := map[ir.DType]rung{ir.Int8: toEightBits, ir.Int16: toInt16, ir.Float32: toFloat}[dtype]
	return b.With(promoted(b.Recipe, []promotion{{ids: promotable(graph.Ops(b.Float), to, b.Recipe), to: to}}, Widened))
}

// promotable numbers those of the ops that may take a rung: a budget is not met by moving an op off the accelerator.
func promotable(ops []*ir.Op, to rung, r recipe.Recipe) (ids []int) {
	for _, op := range ops {
		if len(op.Outputs) > 0 && (!r.Target.Offloads(op, precisionAt(op, ladder[to], r)) || r.Target.Offloads(op, precisionAt(op, recipe.Rule{}, r))) {
			ids = append(ids, op.Outputs[0].ID)
		}
	}
	return ids
}

// precisionAt is what an op would run in under the scheme and one rule.
func precisionAt(op *ir.Op, rule recipe.Rule, r recipe.Recipe) target.Precision {
	p := recipe.PrecisionOf(r.Apply(rule, plan.Choice{Activations: r.Activations, Weights: r.Weights, Dynamic: r.Dynamic}))
	if p.Activations == ir.Int16 {
		p.Weights = ir.Int8
	}
	if !r.Target.Runs(op.Kind, p.Activations) && p.Activations != ir.Float32 {
		p = target.Precision{}
	}
	return p
}
