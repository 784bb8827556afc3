package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// built is what a recipe makes of a form.
type built struct {
	form
	recipe    Recipe
	quantized *ir.Module
	// plan is of the quantized module's ops, and planText what it said before it was carried out.
	plan     *plan.Plan
	planText string
	// outputs holds what the first output of each op was before lowering, which may put a stand-in in its place.
	outputs map[*ir.Op]identity
	// unfitted lists the integer layers that fitting left as they were.
	unfitted []*ir.Op
}

type identity struct {
	id   int
	name string
}

type watcher = func(pass string, m *ir.Module)

// build follows a recipe, and takes its statistics and fits its weights on the given samples.
func (j *job) build(r Recipe, on *samples, watch watcher) (*built, error) {
	f, err := j.form(r, on, watch)
	if err != nil {
		return nil, err
	}
	b := &built{form: f, recipe: r, quantized: f.module.Clone(), outputs: map[*ir.Op]identity{}}
	for _, op := range graph.Ops(b.quantized) {
		if len(op.Outputs) > 0 {
			b.outputs[op] = identity{op.Outputs[0].ID, op.Outputs[0].Name}
		}
	}
	b.plan = j.plan(r, b.quantized, f.stats)
	lower.InsertGuards(b.plan)
	b.planText = b.plan.String()
	if err := rewrite.Run(b.quantized, lower.Passes(b.plan, r.target().Embedded), watch); err != nil {
		return nil, err
	}
	if len(on.data) == 0 || !r.fitsWeights() {
		return b, j.ctx.Err()
	}
	return b, j.fitWeights(b, on)
}

func (j *job) plan(r Recipe, m *ir.Module, stats *calibrate.Stats) *plan.Plan {
	r.Rules = append(j.rulesForTarget(m), r.Rules...)
	choices := r.choices(m)
	pins, _ := r.pins(m) // The names were checked at the start.
	return plan.Make(m, stats, plan.Options{
		Choose: func(op *ir.Op) plan.Choice { return choices[op] }, Runs: r.target().Runs,
		Input: r.portType(r.InputType), Output: r.portType(r.OutputType), IntegerOnly: r.integerOnly(),
		MayWiden: slices.Contains(r.target().Activations, ir.Int16),
		Tight:    r.uses(tightRanges), SpareInputs: r.autoRanges(),
		Pinned: pins, FeedBack: fedBack(m, j.raw.data),
	})
}

func (j *job) fitWeights(b *built, on *samples) error {
	r, rounded := b.recipe, map[*ir.Op]*ir.Value{}
	for _, op := range graph.Ops(b.quantized) {
		if !b.gates[b.outputs[op].id] {
			rounded[op] = integerWeights(op)
		}
	}
	err := fit.Run(j.ctx, b.module, b.quantized, on.data, fit.Options{
		Methods: solve.Methods{CorrectBias: r.uses(correctBias), Refit: r.uses(refitting), GPTQ: r.uses(compensating)},
		Rough:   on != j.samplesFor(r), Spared: b.gates, Sizes: executor.SizesOf(b.module, b.stats), Runtime: j.Runtime,
	})
	if err != nil {
		return err
	}
	// Fitting gives a layer a new constant.
	b.unfitted = slices.DeleteFunc(graph.Ops(b.quantized), func(op *ir.Op) bool {
		return rounded[op] == nil || rounded[op] != integerWeights(op)
	})
	return nil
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
