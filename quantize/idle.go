package quantize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// warnOfIdleOptions tells of the user's rules and pinned ranges without which the file would be the same.
func (j *job) warnOfIdleOptions(final *built) {
	r, m := final.recipe, final.module
	byNumbers := func(rule Rule) bool { return rule.IDs != nil } // Such rules come from a search.
	if len(slices.DeleteFunc(slices.Clone(r.Rules), byNumbers))+len(r.InputRanges)+len(r.OutputRanges) == 0 {
		return
	}
	planWith := func(rules []Rule) *plan.Plan {
		varied := r
		varied.Rules = rules
		return j.plan(varied, m, final.stats)
	}
	planned, unruled := planWith(r.Rules), planWith(nil)
	j.warnOfIdlePins(final, planned)
	moved := func(op *ir.Op) bool { return planned.Ops[op].Precision != unruled.Ops[op].Precision }
	for i, rule := range r.Rules {
		// Planning anew is slow, so it is left for the rules in doubt.
		matched := rule.covered(m)
		if byNumbers(rule) || len(matched) == 0 || slices.ContainsFunc(matched, moved) ||
			!storesAlike(planned, planWith(slices.Concat(r.Rules[:i], r.Rules[i+1:]))) {
			continue
		}
		op, why := matched[0], "other rules or the scheme already treat it so"
		if reason := unruled.Ops[op].Reason; reason != "" {
			why = reason
		} else if _, ok := planned.Ops[op]; !ok {
			why = "it works on no float values"
		}
		j.warn("the rule for %q changed nothing: %s is stored the same without it (%s); `qtool compare --layers` shows the ops that lose accuracy",
			cmp.Or(rule.Name, rule.From, rule.Through, rule.Op, "*"), op, why)
	}
}

func storesAlike(a, b *plan.Plan) bool {
	same := func(a, b plan.Format) bool {
		return a.DType == b.DType && a.Expanded == b.Expanded && a.Quant.Equal(b.Quant)
	}
	return maps.EqualFunc(a.Produced, b.Produced, same) && maps.EqualFunc(a.Consumed, b.Consumed, same)
}

func (j *job) warnOfIdlePins(final *built, planned *plan.Plan) {
	m, unpinned, integer := final.module, final.recipe, final.recipe
	unpinned.InputRanges, unpinned.OutputRanges, integer.InputType, integer.OutputType = nil, nil, "int8", "int8"
	pins, _ := final.recipe.pins(m)
	implied, _ := unpinned.pins(m)
	for _, port := range ports(m) {
		if span, ok := pins[port.value]; !ok || span == implied[port.value] || planned.Pins[port.value] {
			continue
		}
		why, remedy := "the ops next to it run in float", "with --"+port.side()+"-type int8 it is stored in that range"
		if made, ok := planned.Produced[port.value]; ok {
			why = "its scale is " + made.Reason
		}
		if !j.plan(integer, m, final.stats).Pins[port.value] {
			why, remedy = "cannot be rounded (--plan says why)", "leave the range out"
		}
		j.warn("--%s-range changed nothing, since %[1]s %q is float32 and %s; %s", port.side(), port.Name, why, remedy)
	}
}
