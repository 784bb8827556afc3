package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

func (v *Verdict) unmatchedRules(run Run) {
	for _, rule := range run.Final.Recipe.Rules {
		switch {
		case len(rule.Match(run.Final.Float)) > 0:
		case rule.IDs == nil && len(rule.Match(run.Final.Reference)) > 0:
			v.warn("the rule for %q matches only ops that were fused or rewritten before quantizing; --plan lists the ops that are left",
				cmp.Or(rule.Name, rule.From, rule.Through, rule.Op))
		default:
			v.warn("%s", whyUnmatched(rule, run.Final.Float))
		}
	}
}

// whyUnmatched blames the first test that no op passes.
func whyUnmatched(r recipe.Rule, m *ir.Module) string {
	var names, patterns []string
	for _, op := range graph.Ops(m) {
		names = append(names, op.Kind)
		for _, v := range op.Outputs {
			names = append(names, v.Name)
		}
	}
	for _, test := range []recipe.Rule{{Op: r.Op}, {Name: r.Name}, {From: r.From}, {Through: r.Through}} {
		pattern := test.Op + test.Name + test.From + test.Through
		if pattern == "" {
			continue
		}
		if patterns = append(patterns, pattern); len(test.Match(m)) == 0 {
			hint := cmp.Or(suggest.Hint(pattern, names), "; `qtool inspect --ir` shows the names")
			return fmt.Sprintf("the rule for %q matches no op%s", pattern, hint)
		}
	}
	if r.IDs != nil {
		return fmt.Sprintf("the rule for the ids %v matches no op; ids hold only for one model and one list of methods", r.IDs)
	}
	return fmt.Sprintf("the rule for %q matches no op, since none passes all of these tests", patterns)
}

// idleOptions tells of the user's rules and pinned ranges without which the file would be the same.
func (v *Verdict) idleOptions(run Run) {
	if run.Decoder != nil { // Its matrices had their integers before the plan was made.
		return
	}
	b, r := run.Final, run.Final.Recipe
	v.idlePins(b)
	planWith := func(rules []recipe.Rule) *plan.Plan {
		varied := r
		varied.Rules = rules
		return plan.Make(b.Float, b.Stats, b.PlanOptions(varied))
	}
	unruled := sync.OnceValue(func() *plan.Plan { return planWith(nil) })
	moved := func(op *ir.Op) bool { return b.Plan.Ops[op].Precision != unruled().Ops[op].Precision }
	for i, rule := range r.Rules {
		// Rules by number come from a search. Planning anew is slow, so it is left for the rules in doubt.
		matched := rule.Covered(b.Float)
		if rule.IDs != nil || len(matched) == 0 || slices.ContainsFunc(matched, moved) ||
			!storesAlike(b.Plan, planWith(slices.Concat(r.Rules[:i], r.Rules[i+1:]))) {
			continue
		}
		op, why := matched[0], "other rules or the scheme already treat it so"
		if reason := unruled().Ops[op].Reason; reason != "" {
			why = reason
		} else if _, ok := b.Plan.Ops[op]; !ok {
			why = "it works on no float values"
		}
		v.warn("the rule for %q changed nothing: %s is stored the same without it (%s); `qtool compare --layers` shows the ops that lose accuracy",
			cmp.Or(rule.Name, rule.From, rule.Through, rule.Op, "*"), op, why)
	}
}

func storesAlike(a, b *plan.Plan) bool {
	same := func(a, b plan.Format) bool {
		return a.DType == b.DType && a.Expanded == b.Expanded && a.Quant.Equal(b.Quant)
	}
	return maps.EqualFunc(a.Produced, b.Produced, same) && maps.EqualFunc(a.Consumed, b.Consumed, same)
}

func (v *Verdict) idlePins(b pipeline.Build) {
	unpinned, integer := b.Recipe, b.Recipe
	unpinned.InputRanges, unpinned.OutputRanges, integer.Input, integer.Output = nil, nil, ir.Int8, ir.Int8
	pins, _ := b.Recipe.Pins(b.Float)
	implied, _ := unpinned.Pins(b.Float)
	for _, port := range graph.Ports(b.Float) {
		if span, ok := pins[port.Value]; !ok || span == implied[port.Value] || b.Plan.Pins[port.Value] {
			continue
		}
		why, remedy := "the ops next to it run in float", "with --"+port.Side()+"-type int8 it is stored in that range"
		if format, ok := b.Plan.Produced[port.Value]; ok {
			why = "its scale is " + format.Reason
		}
		if !plan.Make(b.Float, b.Stats, b.PlanOptions(integer)).Pins[port.Value] {
			why, remedy = "cannot be rounded (--plan says why)", "leave the range out"
		}
		v.warn("--%s-range changed nothing, since %[1]s %q is float32 and %s; %s", port.Side(), port.Name, why, remedy)
	}
}
