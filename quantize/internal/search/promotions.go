package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/sensitivity"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// promotion gives the ops around one site a wider type. That to int8 is of their weights, from 4 bits.
type promotion struct {
	ids []int
	to  ir.DType
	// noise is what the promotion takes off the outputs, and worth that over its cost.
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
func rankPromotions(ctx context.Context, b pipeline.Build, task string) (promotions []promotion, err error) {
	r, sizes := b.Recipe, executor.SizesOf(b.Float, b.Stats)
	sites := plan.Sites(b.Float, b.Stats, b.PlanOptions(r))
	noises, err := measureNoises(ctx, b, task, sites, sizes)
	if err != nil {
		return nil, err
	}
	whole := usage(graph.Ops(b.Float), sizes)
	whole.Ops, whole.Work, whole.Weights = whole.Ops+1, whole.Work+1, whole.Weights+1
	for i, site := range sites {
		noise := noises[i]
		if site.Value.Const() && r.Uses(recipe.Fitting) {
			noise *= leftByFitting
		}
		for _, to := range widerThan(site, r) {
			worth := noise / r.Target.WideningCost(usage(site.Ops, sizes), whole, to)
			promotions, noise = append(promotions, promotion{promotable(site.Ops, to, r), to, noise, worth}), noise*leftByPromotion
		}
	}
	slices.SortStableFunc(promotions, func(a, b promotion) int { return cmp.Compare(b.worth, a.worth) })
	return promotions, nil
}

// Widest returns a build in which every op has the promotion to a type.
func Widest(b pipeline.Build, to ir.DType) pipeline.Build {
	return b.With(promoted(b.Recipe, []promotion{{ids: promotable(graph.Ops(b.Float), to, b.Recipe), to: to}}))
}

// promotable numbers those of the ops that may take a type: a budget is not met by moving an op off the accelerator.
func promotable(ops []*ir.Op, to ir.DType, r recipe.Recipe) (ids []int) {
	for _, op := range ops {
		if len(op.Outputs) > 0 && (!r.Target.Offloads(op, to, ir.Int8) || r.Target.Offloads(op, r.Activations, ir.Int8)) {
			ids = append(ids, op.Outputs[0].ID)
		}
	}
	return ids
}

func usage(ops []*ir.Op, sizes executor.Sizes) (u target.Usage) {
	for _, op := range ops {
		u.Ops, u.Work = u.Ops+1, u.Work+sizes.MultiplyAdds(op)+sizes.Elements(op)
		for _, v := range op.Inputs {
			if v.Const() {
				u.Weights += float64(v.Shape.Elements())
			}
		}
	}
	return u
}

// widerThan lists the steps up from a site that the target allows.
func widerThan(site plan.Site, r recipe.Recipe) (types []ir.DType) {
	if site.Format.DType == ir.Int4 {
		types = append(types, ir.Int8)
	}
	isWeights := site.Value.Const() && graph.MultiplyAdds(site.Ops[0]) > 0 || !r.Calibrated()
	if site.Format.DType.Bits() == 8 && !isWeights && slices.Contains(r.WiderTypes(), ir.Int16) {
		types = append(types, ir.Int16)
	}
	if slices.Contains(r.WiderTypes(), ir.Float32) {
		types = append(types, ir.Float32)
	}
	return types
}

// measureNoises gives, for each site, the power of the error that it alone causes in the worst output.
func measureNoises(ctx context.Context, b pipeline.Build, task string, sites []plan.Site, sizes executor.Sizes) ([]float64, error) {
	roundings := lists.Map(sites, rounding)
	m, noises := rewrite.CutUnknownTail(b.Float, b.Runtime.CanRun), make([]float64, len(sites))
	for _, set := range drive.Rebind(drive.Spread(b.Samples, sensitivity.Samples(m, sizes, len(sites))), m) {
		sqnrs, err := sensitivity.Measure(ctx, m, task, set, roundings, b.Runtime)
		if err != nil {
			return nil, err
		}
		for i, sqnr := range sqnrs {
			noises[i] = max(noises[i], math.Pow(10, -sqnr/10))
		}
	}
	return noises, nil
}

func rounding(site plan.Site) sensitivity.Site {
	v, stored := site.Value, ir.Type{DType: site.Format.DType, Quant: site.Format.Quant}
	if !v.Const() {
		return sensitivity.Site{ID: v.ID, Disturb: func(_, _ int, values []float32) {
			copy(values, metric.Reals(metric.Store(stored, ir.Shape{len(values)}, values)))
		}}
	}
	op := site.Ops[0]
	return sensitivity.Site{ID: op.Outputs[0].ID, Operand: slices.Index(op.Inputs, v), Constant: func() ir.Tensor {
		return ir.NewTensor(v.Shape, lower.Store(v, site.Format).Floats())
	}}
}
