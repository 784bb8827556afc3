package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/equalize"
	"github.com/qtool-dev/qtool/quantize/internal/fit"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/norms"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/streamline"
)

// form is the float module that a recipe quantizes, with its statistics.
type form struct {
	module *ir.Module
	stats  *calibrate.Stats
	// gates holds the IDs of the layers that equalization added.
	gates map[int]bool
}

// built is what a recipe makes of a form.
type built struct {
	form
	recipe    Recipe
	quantized *ir.Module
	// plan is of the quantized module's ops, and planText what it said before it was carried out.
	plan     *plan.Plan
	planText string
}

type watcher = func(pass string, m *ir.Module)

// build follows a recipe, and takes its statistics and fits its weights on the given samples.
func (j *job) build(r Recipe, on *samples, watch watcher) (*built, error) {
	f, err := j.form(r, on, watch)
	if err != nil {
		return nil, err
	}
	b := &built{form: f, recipe: r, quantized: f.module.Clone()}
	b.plan = j.plan(r, b.quantized, f.stats)
	b.planText = b.plan.String()
	if err := rewrite.Run(b.quantized, lower.Passes(b.plan, r.target().Embedded), watch); err != nil {
		return nil, err
	}
	if len(on.data) == 0 || !slices.ContainsFunc(layerwise, r.uses) {
		return b, j.ctx.Err()
	}
	fitter := fit.New(f.module, b.quantized, fit.Options{
		Bias: r.uses(correctBias), Refit: r.uses(refitting), Compensate: r.uses(compensating), 
Rough: on != j.samplesFor(r), Spared: f.gates, Runtime: j.Runtime,
	})
	return b, fitter.Run(j.ctx, on.some(fitter.Capacity()).data)
}

func (j *job) form(r Recipe, on *samples, watch watcher) (f form, err error) {
	if f, err = j.measuredForm(r, on); err != nil || !r.uses(equalizing) {
		return f, err
	}
	f.module, f.gates = f.module.Clone(), map[int]bool{}
	changed := equalize.Run(f.module, f.stats, equalize.Options{Strength: r.Equalization, SplitGates: true})
	for op := range changed.Gates {
		f.gates[op.Outputs[0].ID] = true
	}
	if watch != nil {
		watch(equalizing, f.module)
	}
	if f.stats = changed.Stats; j.Stats != nil {
		return f, nil
	}
	// Derived statistics have no histograms, which are worth about a decibel.
	measured, err := calibrate.Measure(j.ctx, f.module, on.data, calibrate.Options{Runtime: j.Runtime})
	if err == nil {
		f.stats = changed.Adopt(measured)
	}
	return f, err
}

// measuredForm is the form before equalization.
func (j *job) measuredForm(r Recipe, on *samples) (f form, err error) {
	if f.module = j.source; r.uses(simplifying) {
		if f.module, err = j.simplify(); err != nil {
			return f, err
		}
	}
	switch {
	case !r.calibrated():
	case j.Stats != nil && r.uses(dropOutliers):
		f.stats = j.Stats.WithoutOutliers()
	case j.Stats != nil:
		f.stats = j.Stats
	default:
		f.stats, err = j.measure(f.module, on, !r.needsHistograms())
	}
	lacks := func(kind string) bool { return !r.target().Has(kind, ir.Int8) }
	if err == nil && r.uses(simplifying) && r.scheme().activations == ir.Int8 && !slices.ContainsFunc([]string{"L2_NORMALIZATION", "PADV2", "SLICE"}, lacks) {
		f.module = f.module.Clone()
		f.stats = norms.Fuse(f.module, f.stats)
	}
	return f, err
}

// dropIdleEqualization takes equalization out of a recipe if it would change nothing.
func (j *job) dropIdleEqualization(r Recipe) (Recipe, error) {
	f, err := j.measuredForm(r, j.samplesFor(r).fitted)
	if err != nil || !r.uses(equalizing) {
		return r, err
	}
	m := f.module.Clone()
	if equalize.Run(m, f.stats, equalize.Options{Strength: r.Equalization, SplitGates: true}); !slices.ContainsFunc(m.Values(), func(v *ir.Value) bool {
		return v.Origin != nil && !slices.Contains(m.Funcs[0].Inputs, v)
	}) {
		r = r.without(equalizing)
	}
	return r, nil
}

func (j *job) simplify() (*ir.Module, error) {
	if j.simplified != nil {
		return j.simplified, nil
	}
	j.simplified = j.source.Clone()
	runs := func(kind string) bool { return j.Recipe.target().Runs(kind, j.Recipe.scheme().activations) }
	return j.simplified, rewrite.Run(j.simplified, streamline.Passes(streamline.Options{Remeasured: j.Stats == nil, Allowed: runs}), j.AfterPass)
}

func (j *job) plan(r Recipe, m *ir.Module, stats *calibrate.Stats) *plan.Plan {
	choices := r.choices(m)
	pins, _ := r.pins(m) // The names were checked at the start.
	return plan.Make(m, stats, plan.Options{
		Choose: func(op *ir.Op) plan.Choice { return choices[op] }, Runs: r.target().Runs,
		Input: r.portType(r.InputType), Output: r.portType(r.OutputType), IntegerOnly: r.integerOnly(),
		Tight: r.uses(tightRanges), SpareInputs: r.autoRanges(),
		Pinned: pins, FeedBack: fedBack(m, j.raw.data),
	})
}
