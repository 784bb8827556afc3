package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/transform/stream"
)

// ErrUntrained tells of a model with fake quantization in which some values must still be calibrated.
var ErrUntrained = errors.New("the model needs samples")

func makePlan(_ context.Context, b *Build) error {
	b.Plan = plan.Make(b.Float, b.Stats, b.PlanOptions(b.Recipe))
	if v := b.Plan.Calibrated(); v != nil && len(b.Samples) == 0 && b.Stored == nil {
		return fmt.Errorf("%w: training gave %q no range", ErrUntrained, v.Name)
	}
	return nil
}

// PlanOptions is what a recipe asks of the planner for the build's float module.
func (b Build) PlanOptions(r recipe.Recipe) plan.Options {
	r.Rules = slices.Concat(b.rulesForTransforms(r), b.rulesForTarget(), r.Rules)
	choices := r.Choices(b.Float)
	pins, _ := r.Pins(b.Float) // Adapting has checked the names.
	for _, v := range b.Float.Values() {
		if _, own := pins[v]; !own && b.trained[v.ID] != (plan.Span{}) && v.Origin == nil {
			pins[v] = b.trained[v.ID]
		}
	}
	return plan.Options{
		Choose: func(op *ir.Op) plan.Choice { return choices[op] }, Runs: r.Target.RunsOp, CanRun: b.Runtime.CanRun,
		Input: r.Input, Output: r.Output, IntegerOnly: r.IntegerOnly(), MayWiden: slices.Contains(r.Target.Activations, ir.Int16),
		Tight: r.Uses(recipe.TightRanges), SpareInputs: r.AutoRanges(), CentresProducts: !r.Target.Embedded,
		LooksUp: r.Target.LooksUp(), Trained: graph.FakeQuantized(b.Reference),
		Pinned: pins, FeedBack: append(FedBack(b.Float, b.Samples), sharedCaches(b.Float)...),
	}
}

// rulesForTransforms gives ops the types that transforms asked for, and a wide stream all but its branches.
func (b Build) rulesForTransforms(r recipe.Recipe) []recipe.Rule {
	ids := map[ir.DType][]int{}
	var branches map[*ir.Op]bool
	if r.Stream() != r.Activations {
		branches = stream.Branches(b.Float, b.precisions)
	}
	for _, op := range graph.Ops(b.Float) {
		if len(op.Outputs) == 0 {
			continue
		}
		id := op.Outputs[0].ID
		if dtype, asked := b.precisions[id]; asked && dtype != ir.Int16 {
			ids[dtype] = append(ids[dtype], id)
		} else if branches != nil && !branches[op] {
			ids[ir.Int16] = append(ids[ir.Int16], id)
		}
	}
	return slices.DeleteFunc([]recipe.Rule{
		{IDs: ids[ir.Int16], Precision: "int16", Reason: "outlier tokens need a wide residual stream"},
		{IDs: ids[ir.Int8], Precision: "int8", Reason: "its table has 8 bits, and a scale for each row"},
		{IDs: ids[ir.Float32], Precision: "float", Reason: "it gives the float logits their mean back"},
	}, func(rule recipe.Rule) bool { return rule.IDs == nil })
}

// rulesForTarget keeps in float the ops whose integer kernels would lose their state. A user's rule can undo that.
func (b Build) rulesForTarget() (rules []recipe.Rule) {
	streams := slices.ContainsFunc(b.Samples, func(set *dataset.Set) bool { return set.SequenceLength > 1 })
	for _, op := range graph.Ops(b.Float) {
		if b.Recipe.Target.ForgetsState(op, streams) {
			rules = append(rules, recipe.Rule{IDs: []int{op.Outputs[0].ID}, Precision: "float", Reason: "CMSIS-NN's integer LSTM forgets its state between calls"})
		}
	}
	return rules
}

func lowerPlan(_ context.Context, b *Build) (err error) {
	b.Quantized, err = lower.Run(b.Plan, b.Recipe.Target.Embedded, b.Watch)
	return err
}

func fitWeights(ctx context.Context, b *Build) error {
	r, rounded := b.Recipe, graph.Ops(b.Quantized)
	if len(b.Samples) == 0 || !r.Uses(recipe.Fitting) {
		return nil
	}
	b.Quantized, b.spared = b.Quantized.Clone(), slices.Concat(b.spared, b.trainedLayers())
	err := fit.Run(ctx, b.Float, b.Quantized, b.Samples, fit.Options{
		Methods: solve.Methods{CorrectBias: r.Uses(recipe.CorrectBias), Refit: r.Uses(recipe.Refit), GPTQ: r.Uses(recipe.GPTQ)},
		Rough:   b.Rough, Spared: b.spared, Sizes: executor.SizesOf(b.Float, b.Stats), Runtime: b.Runtime,
	})
	for i, op := range graph.Ops(b.Quantized) { // Fitting gives a layer a new constant.
		if w := integerWeights(op); w != nil && w.Quant == integerWeights(rounded[i]).Quant && !slices.Contains(b.spared, op.Outputs[0].ID) {
			b.Unfitted = append(b.Unfitted, op.Outputs[0].ID)
		}
	}
	return err
}

// integerWeights returns an op's first constant, quantized weights, or nil.
func integerWeights(op *ir.Op) *ir.Value {
	for i, v := range op.Inputs {
		weighs := op.Kind == "BATCH_MATMUL" || ops.Named(op.Kind).Role(i) == ops.Weights
		if weighs && v != nil && v.Const() && v.Quant != nil {
			return v
		}
	}
	return nil
}
