package quantize

import (
	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/streamline"
)

// form is the float module that a recipe quantizes, with its statistics.
type form struct {
	module *ir.Module
	stats  *calibrate.Stats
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
	if err := rewrite.Run(b.quantized, lower.Passes(b.plan, r.target().WidensDirectly), watch); err != nil {
		return nil, err
	}
	return b, j.ctx.Err()
}

func (j *job) form(r Recipe, on *samples, watch watcher) (f form, err error) {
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
	return f, err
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
		Tight: r.uses(tightRanges), SpareInputs: r.Ranges == "" || r.Ranges == "auto",
		Pinned: pins, FeedBack: fedBack(m, j.raw.data),
	})
}
