package quantize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
	"github.com/qtool-dev/qtool/runtime"
)

// Options steers [Run]. The zero value gives an int8 model for LiteRT with float inputs and outputs.
type Options struct {
	Recipe Recipe
	// Effort is "standard" (the default), "fast" or "thorough". It does not matter if the recipe lists its methods.
	Effort string
	// Without names the methods that must not be used.
	Without []string
	// MinSQNR, in dB, and MaxDrop, in points of the task's figure, are budgets that ops are widened to meet.
	MinSQNR, MaxDrop *float64
	// MaxRAM and MaxFlash, if not 0, bound the arena and the file in bytes. Methods are dropped and weights narrowed to fit.
	MaxRAM, MaxFlash int
	// Task and Metric are as in [compare.Options]. MaxDrop bounds the metric, if there is one.
	Task   string
	Metric func() compare.Accumulator
	// Stats, if not nil, takes the place of calibration.
	Stats *calibrate.Stats
	// Eval holds samples to report on.
	Eval dataset.Data
	// Layers also measures each layer of the result, and draws findings from that.
	Layers bool
	// InitialState holds real values, by name, at which resource variables are to start.
	InitialState map[string]ir.Tensor
	Runtime      runtime.Options
	// AfterPass, if not nil, is shown the module that each pass leaves on the way to the result.
	AfterPass func(pass string, m *ir.Module)

	// sweep is not nil for the runs of a sweep, which share their statistics and try no advice.
	sweep pipeline.Memo
}

// OptionError tells of options that are unknown or do not go together.
type OptionError string

func (e OptionError) Error() string { return string(e) }

func optionError(format string, args ...any) error { return OptionError(fmt.Sprintf(format, args...)) }

// oneOf accepts an empty word too.
func oneOf(what, word string, words ...string) error {
	if word == "" || slices.Contains(words, word) {
		return nil
	}
	return optionError("%s is one of %s, not %q%s", what, strings.Join(words, ", "), word, suggest.Hint(word, words))
}

func (o Options) check(model *ir.Module, data dataset.Data) error {
	errs := []error{oneOf("effort", o.Effort, "standard", "fast", "thorough"), oneOf("the task", o.Task, compare.Tasks()...), o.Recipe.check()}
	for _, method := range o.Without {
		errs = append(errs, oneOf("a method", method, recipe.MethodNames...))
	}
	if o.MaxDrop != nil && !(*o.MaxDrop >= 0) {
		errs = append(errs, optionError("--max-drop is a number of points from 0 up, not %v", *o.MaxDrop))
	}
	if o.MinSQNR != nil && !finite(*o.MinSQNR) {
		errs = append(errs, optionError("--min-sqnr is a finite number of decibels, not %v", *o.MinSQNR))
	}
	if least := min(o.MaxRAM, o.MaxFlash); least < 0 {
		errs = append(errs, optionError("--max-ram and --max-flash are numbers of bytes, not %d", least))
	}
	if err := cmp.Or(cmp.Or(errs...), graph.RequireFloat(model)); err != nil {
		return err
	}
	switch r := o.Recipe.resolve(); {
	case len(data) == 0 && o.Stats == nil && r.Calibrated() && !graph.FakeQuantized(model):
		return optionError("the scheme %s needs samples: give --data or --stats, or use --scheme dynamic", r.SchemeName)
	case len(data) == 0 && o.search().HasBudget():
		return optionError("a budget needs calibration samples to search on: give --data")
	case len(data) == 0 && r.SplitOutputs:
		return optionError("--split-outputs needs samples: give --data")
	}
	return nil
}

// checkTask finds, before any work, a task that the outputs do not suit, and labels that are needed but fit no task.
func (o Options) checkTask(ctx context.Context, model *ir.Module, data dataset.Data) error {
	const enough = 2
	if o.MaxDrop == nil && o.Task == "" {
		data = nil
	}
	for _, samples := range []dataset.Data{data, o.Eval} {
		if len(samples) == 0 || o.Task == "" && (o.Metric != nil || !slices.ContainsFunc(samples, hasLabels)) {
			continue
		}
		report, err := compare.Run(ctx, model, model, drive.Spread(samples, enough), compare.Options{Runtime: o.Runtime, Task: o.Task})
		if err != nil {
			return err
		} else if report.UnfitLabels != "" && o.Metric == nil {
			return errors.New(report.UnfitLabels)
		}
	}
	return nil
}

func hasLabels(set *dataset.Set) bool {
	var first dataset.Sample
	return set.Labelled() || set.Read(0, &first) == nil && (first.Target.Data != nil || first.Boxes != nil)
}

func (o Options) comparing() compare.Options {
	return compare.Options{Runtime: o.Runtime, Effort: cmp.Or(o.Effort, "standard"), Task: o.Task, Metric: o.Metric}
}

func (o Options) search() search.Options {
	return search.Options{
		Settled: o.Recipe.Methods != nil, AnyScheme: o.Recipe.Scheme == "", AnyOutput: o.Recipe.OutputType == "",
		Effort: o.Effort, Without: recipe.MethodsNamed(o.Without),
		Budget: compare.Budget{MaxDrop: o.MaxDrop, MinSQNR: o.MinSQNR}, Comparing: o.comparing(),
		Limits: search.Limits{MaxRAM: o.MaxRAM, MaxFlash: o.MaxFlash},
	}
}

// startingState returns the model with its variables starting where the options say.
func (o Options) startingState(model *ir.Module) (*ir.Module, error) {
	if model = model.Clone(); o.InitialState == nil {
		return model, nil
	}
	if err := rewrite.SetInitialState(model, o.InitialState); err != nil || o.Stats == nil {
		return model, err
	}
	if canonical := model.Clone(); rewrite.Run(canonical, rewrite.CanonicalFor(o.Runtime), nil) == nil && o.Stats.Check(canonical) != nil {
		return nil, errors.New("the statistics are not of this model as --restore-state starts it; give --data in place of --stats")
	}
	return model, nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat32 }
