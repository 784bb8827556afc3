package quantize

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
	"github.com/qtool-dev/qtool/quantize/internal/verdict"
)

// step is a change of options that may mend a damaged result.
type step struct {
	// flags are what a user adds, and words what else they must do.
	flags, words string
	// widens says that the step goes with a budget, which may take every op to the target's widest type.
	widens bool
	// change reports false if the step does not apply.
	change func(r *Recipe) bool
	// effect ends the advice.
	effect string
}

// steps lists the least drastic first.
var steps = []step{
	{flags: "--split-outputs", change: splitting},
	{words: "without --input-range and --output-range", change: unpinning},
	{widens: true, change: func(*Recipe) bool { return true }},
	{flags: "--io int16", widens: true, change: widerPorts(ir.Int16)},
	{flags: "--split-outputs", widens: true, change: splitting},
	{flags: "--io float32", widens: true, change: widerPorts(ir.Float32)},
	{flags: "--scheme int16x8", change: func(r *Recipe) bool { return r.resolve().Activations == ir.Int8 && set(&r.Scheme, "int16x8") }},
	{words: "with no --target, --full-integer, --io or rules, for a runtime that has float", widens: true, change: func(r *Recipe) bool {
		*r = Recipe{Scheme: r.Scheme, WeightBits: r.WeightBits, BlockSize: r.BlockSize}
		return true
	}},
	{flags: "--scheme float16", words: "with no other options", change: func(r *Recipe) bool {
		*r = Recipe{Scheme: "float16"}
		return true
	}},
}

// set reports whether it changed the field.
func set[T comparable](field *T, to T) (changed bool) {
	changed, *field = *field != to, to
	return changed
}

func splitting(r *Recipe) bool {
	return r.resolve().Output != ir.Float32 && set(&r.SplitOutputs, true)
}

func unpinning(r *Recipe) bool {
	pinned := len(r.InputRanges)+len(r.OutputRanges) > 0
	r.InputRanges, r.OutputRanges = nil, nil
	return pinned
}

func widerPorts(to ir.DType) func(*Recipe) bool {
	return func(r *Recipe) bool {
		was := r.resolve()
		r.InputType, r.OutputType = to.String(), to.String()
		return min(was.Input.Bits(), was.Output.Bits()) < to.Bits() && slices.Contains(was.WiderTypes(), to)
	}
}

// adviser tries the steps on the samples that showed the damage.
type adviser struct {
	Options
	run    verdict.Run
	scored dataset.Data
}

// byTask reports whether the task's figure, and not SQNR, is what a budget should bound.
func (a adviser) byTask() bool {
	r := a.run.Accuracy
	judged := slices.ContainsFunc(r.Outputs, func(o compare.Output) bool { return o.ByTask })
	return a.MinSQNR == nil && (a.MaxDrop != nil || judged && (metric.TaskNamed(r.Task).Misleading || r.WorstSQNR() >= metric.SoundSQNR))
}

// goal is the quality to reach.
func (a adviser) goal() float64 {
	if a.MinSQNR == nil {
		return metric.SoundSQNR
	} else if a.run.Accuracy.Damage != "" {
		return max(*a.MinSQNR, metric.SoundSQNR)
	}
	return *a.MinSQNR
}

// quality is a report's soundness in dB, and no more than its SQNR where that is to be bounded.
func (a adviser) quality(r *compare.Report) float64 {
	switch {
	case !a.byTask():
		return min(r.Soundness(), r.WorstSQNR())
	case r.Shortfall(compare.Budget{MaxDrop: a.MaxDrop}) != "":
		return -metric.MaxSQNR
	}
	return r.Soundness()
}

// floatFrontEnd is the step that lets the search leave in float the head that it suspects, if there is one.
func (a adviser) floatFrontEnd() []step {
	if a.run.Suspect == nil || a.Stats != nil { // Stored statistics number the ops in another way than the trial would.
		return nil
	}
	words := map[bool]string{true: "without --full-integer"}[a.Recipe.FullInteger]
	return []step{{flags: "--io float32", words: words, effect: ", so that the front end stays float", change: func(r *Recipe) bool {
		r.InputType, r.OutputType, r.FullInteger, r.Rules = "float32", "float32", false, append([]Rule{Rule(*a.run.Suspect)}, r.Rules...)
		return true
	}}}
}

// advise words the steps that help.
func (a adviser) advise(ctx context.Context) string {
	const worthSaying = 3 // dB
	if slices.ContainsFunc(a.run.Final.Recipe.Rules, func(rule recipe.Rule) bool { return rule.Reason == search.Narrowed }) {
		return "weights were narrowed to 4 bits for --max-flash, so raise that; `qtool sweep` shows what each size gives"
	}
	if report := a.Runtime.Progress; report != nil {
		a.Runtime.Progress = func(stage string, done, total int) { report("trying advice: "+stage, done, total) }
	}
	best, goal, advice := a.quality(a.run.Accuracy), a.goal(), []string{}
	for _, s := range slices.Concat(a.floatFrontEnd(), steps) {
		r := a.Recipe
		// A least SQNR does not see ids, and a limit to the drop that was missed has widened all that it could.
		idle := a.MaxDrop != nil && s.flags+s.words == "" || !a.byTask() && a.run.Accuracy.WorstSQNR() >= goal
		if !s.change(&r) || r.check() != nil || s.widens && idle {
			continue
		}
		switch reached, err := a.try(ctx, r.resolve(), s.widens); {
		case err != nil: // A step that fails is no advice.
		case reached >= goal:
			return strings.Join(append(advice, "to mend that, run again "+a.word(s, goal)), "; ")
		case reached >= best+worthSaying && !a.byTask():
			best, advice = reached, []string{fmt.Sprintf("for about %.0f dB, run again %s", reached, a.word(s, math.Floor(reached-1)))}
		}
	}
	return strings.Join(append(advice, "no option that qtool tried mends it; `qtool compare --layers` shows the ops to blame"), "; ")
}

func (a adviser) word(s step, goal float64) string {
	flags := []string{s.flags}
	if a.Effort == "fast" {
		flags = append(flags, "--effort standard")
	}
	switch budgeted, _ := a.run.Accuracy.Budgeted(); {
	case !s.widens || a.MaxDrop != nil && a.byTask():
	case a.byTask():
		flags = append(flags, fmt.Sprint("--max-drop ", cmp.Or(metric.Figures[budgeted.Name].Tolerated/2, 1)))
	case a.MinSQNR == nil || *a.MinSQNR != goal:
		flags = append(flags, fmt.Sprint("--min-sqnr ", goal))
	}
	var parts []string
	if added := strings.TrimSpace(strings.Join(flags, " ")); added != "" {
		parts = append(parts, "with `"+added+"`")
	}
	if s.widens && a.run.HasLimits() {
		parts = append(parts, "with a higher --max-ram or --max-flash if that needs it")
	}
	if s.widens && drive.Count(a.run.Data) < search.LeastToDivide {
		parts = append(parts, "with a hundred or more samples in --data")
	}
	return strings.Join(slices.DeleteFunc(append(parts, s.words), func(part string) bool { return part == "" }), ", and ") + s.effect
}

// try scores a quick build: of few samples, with no search and no fitting, and as wide as a budget could make it.
func (a adviser) try(ctx context.Context, r recipe.Recipe, widens bool) (float64, error) {
	if r = r.Only(0); r.Calibrated() {
		r = r.Only(recipe.Simplify | recipe.TightRanges | recipe.Respell)
		r.StagesNorms = r.Activations == ir.Int16
	}
	widest := r.WiderTypes()[len(r.WiderTypes())-1]
	if widens && r.Calibrated() && widest == ir.Int16 {
		r.Methods |= recipe.WideStream | recipe.SplitOutliers
	}
	if widens && widest == ir.Float32 && r.Input == widest && r.Output == widest && !r.AsksForIntegers() {
		return metric.MaxSQNR, nil // That is the float model.
	}
	const enough = 64
	reference, data := a.run.Final.Reference, drive.Spread(a.run.Final.Samples, enough)
	if len(data) == 0 {
		data = a.scored
	}
	b, err := pipeline.Start(reference, pipeline.Inputs{Recipe: r, Samples: data, Runtime: a.Runtime}).Until(ctx, pipeline.Plan)
	if err != nil {
		return 0, err
	} else if widens {
		b = search.Widest(b, widest)
	}
	if b, err = b.Until(ctx, pipeline.Finish); err != nil {
		return 0, err
	}
	report, err := compare.Run(ctx, reference, b.Quantized, a.scored, a.comparing())
	if err != nil {
		return 0, err
	}
	return a.quality(report), nil
}
