package quantize

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
)

// step is a change of options that may mend a damaged result.
type step struct {
	// flags are what a user adds, and words what else they must do.
	flags, words string
	// widens says that the step goes with a budget, which may take every op to the target's widest type.
	widens bool
	// change reports false if the step does not apply.
	change func(r *Recipe) bool
}

// steps lists the least drastic first.
var steps = []step{
	{"--split-outputs", "", false, splitting},
	{"", "without --input-range and --output-range", false, unpinning},
	{"", "", true, func(*Recipe) bool { return true }},
	{"--io int16", "", true, widerPorts(ir.Int16)},
	{"--split-outputs", "", true, splitting},
	{"--io float32", "", true, widerPorts(ir.Float32)},
	{"--scheme int16x8", "", false, func(r *Recipe) bool { return r.scheme().activations == ir.Int8 && set(&r.Scheme, "int16x8") }},
	{"", "with no --target, --full-integer, --io or rules, for a runtime that has float", true, func(r *Recipe) bool {
		*r = Recipe{Scheme: r.Scheme, WeightBits: r.WeightBits, BlockSize: r.BlockSize}
		return true
	}},
	{"--scheme float16", "with no other options", false, func(r *Recipe) bool {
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
	return r.portType(r.OutputType) != ir.Float32 && set(&r.SplitOutputs, true)
}

func unpinning(r *Recipe) bool {
	pinned := len(r.InputRanges)+len(r.OutputRanges) > 0
	r.InputRanges, r.OutputRanges = nil, nil
	return pinned
}

func widerPorts(to ir.DType) func(*Recipe) bool {
	return func(r *Recipe) bool {
		narrowest := min(r.portType(r.InputType).Bits(), r.portType(r.OutputType).Bits())
		r.InputType, r.OutputType = to.String(), to.String()
		return narrowest < to.Bits() && slices.Contains(r.widerTypes(), to)
	}
}

// widerTypes lists the types that a budget may use, from the narrowest up.
func (r Recipe) widerTypes() []ir.DType {
	return slices.DeleteFunc(slices.Clone(r.target().Activations), func(t ir.DType) bool { return t == ir.Float32 && r.FullInteger })
}

// soundness is the worst SQNR, where ids that are right nine times in ten count as [soundSQNR].
func soundness(o compare.Output) float64 {
	if o.ShareEqual != nil {
		return min(soundSQNR-10-10*math.Log10(1-*o.ShareEqual), metric.MaxSQNR)
	}
	return o.WorstSQNR()
}

func leastSoundness(r *compare.Report) float64 {
	least := r.WorstSQNR()
	for _, o := range r.Outputs {
		least = min(least, soundness(o))
	}
	return least
}

// advise tries the steps on the samples that showed the damage, and words those that help toward a goal in dB.
func (j *job) advise(scored *samples, goal float64) string {
	const worthSaying = 3 // dB
	j.stage = "trying advice: "
	defer func() { j.stage = "" }()
	best, advice := leastSoundness(j.result.Accuracy), []string{}
	for _, s := range steps {
		r := j.Recipe
		// A budget does not see ids.
		if !s.change(&r) || r.check() != nil || s.widens && j.result.Accuracy.WorstSQNR() >= goal {
			continue
		}
		switch reached, err := j.tryStep(r, s.widens, scored); {
		case err != nil: // A step that fails is no advice.
		case reached >= goal:
			return strings.Join(append(advice, "to mend that, run again "+j.word(s, goal)), "; ")
		case reached >= best+worthSaying:
			best, advice = reached, []string{fmt.Sprintf("for about %.0f dB, run again %s", reached, j.word(s, math.Floor(reached-1)))}
		}
	}
	return strings.Join(append(advice, "no option that qtool tried mends it; `qtool compare --layers` shows the ops to blame"), "; ")
}

func (j *job) word(s step, goal float64) string {
	flags := []string{s.flags}
	if j.Effort == "fast" {
		flags = append(flags, "--effort standard")
	}
	if s.widens && (j.MinSQNR == nil || *j.MinSQNR != goal) {
		flags = append(flags, fmt.Sprint("--min-sqnr ", goal))
	}
	var parts []string
	if added := strings.TrimSpace(strings.Join(flags, " ")); added != "" {
		parts = append(parts, "with `"+added+"`")
	}
	if s.widens && j.raw.count() < leastToDivide {
		parts = append(parts, "with a hundred or more samples in --data")
	}
	return strings.Join(slices.DeleteFunc(append(parts, s.words), func(part string) bool { return part == "" }), ", and ")
}

// tryStep scores a quick build: of few samples, with no search and no fitting, and as wide as a budget could make it.
func (j *job) tryStep(r Recipe, widens bool, scored *samples) (float64, error) {
	if r = r.with(); r.calibrated() {
		r = r.with(simplifying, tightRanges)
	}
	if widens {
		widest := r.widerTypes()[len(r.widerTypes())-1]
		integerRule := slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.Precision != "" && precisions[rule.Precision] != ir.Float32 })
		if widest == ir.Float32 && r.portType(r.InputType) == widest && r.portType(r.OutputType) == widest && !integerRule {
			return metric.MaxSQNR, nil // That is the float model.
		}
		r.Rules = slices.Concat([]Rule{{Precision: widest.String(), Reason: widenedReason}}, r.Rules)
	}
	data := scored.data
	if len(j.raw.data) > 0 {
		data = j.samplesFor(j.result.Recipe).some(64).data
	}
	trial := &job{ctx: j.ctx, Options: Options{Recipe: r, Runtime: j.Runtime}, result: &Result{}}
	if err := trial.prepare(j.reference, data); err != nil {
		return 0, err
	}
	b, err := trial.build(r, trial.raw, nil)
	if err != nil {
		return 0, err
	}
	report, err := compare.Run(j.ctx, j.reference, b.quantized, scored.data, compare.Options{Runtime: j.Runtime})
	if err != nil {
		return 0, err
	}
	return leastSoundness(report), nil
}
