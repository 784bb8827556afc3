package quantize

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
)

// match lists the ops of m that pass the rule's tests.
func (r Rule) match(m *ir.Module) []*ir.Op {
	matched := graph.Ops(m)
	keep := func(test func(*ir.Op) bool) {
		matched = slices.DeleteFunc(matched, func(op *ir.Op) bool { return !test(op) })
	}
	makes, reads := func(op *ir.Op) []*ir.Value { return op.Outputs }, func(op *ir.Op) []*ir.Value { return op.Inputs }
	within := func(set map[*ir.Op]bool) { keep(func(op *ir.Op) bool { return set[op] }) }
	if r.Op != "" {
		keep(func(op *ir.Op) bool { return strings.EqualFold(op.Kind, r.Op) })
	}
	if r.Name != "" {
		within(touching(m, r.Name, makes))
	}
	if r.From != "" {
		within(graph.Downstream(m, touching(m, r.From, reads)))
	}
	if r.Through != "" {
		within(graph.Upstream(m, touching(m, r.Through, makes)))
	}
	if r.IDs != nil {
		ids := map[int]bool{}
		for _, id := range r.IDs {
			ids[id] = true
		}
		keep(func(op *ir.Op) bool { return len(op.Outputs) > 0 && ids[op.Outputs[0].ID] })
	}
	return matched
}

// touching returns the ops that have a value that matches the pattern on the given side.
func touching(m *ir.Module, pattern string, side func(*ir.Op) []*ir.Value) map[*ir.Op]bool {
	values, found := named(m, pattern), map[*ir.Op]bool{}
	for _, op := range graph.Ops(m) {
		if slices.ContainsFunc(side(op), func(v *ir.Value) bool { return values[v] }) {
			found[op] = true
		}
	}
	return found
}

// named returns the values that a pattern stands for. A port's name stands for its value.
func named(m *ir.Module, pattern string) map[*ir.Value]bool {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?")))
	partial := regexp.MustCompile("(?s)" + wildcards)
	whole, parts := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	for _, v := range m.Values() {
		if v.Const() {
			continue
		}
		if v.Name == pattern {
			whole[v] = true
		} else if partial.MatchString(v.Name) {
			parts[v] = true
		}
	}
	for _, port := range ports(m) {
		if port.Name == pattern {
			whole[port.value] = true
		}
	}
	if len(whole) > 0 {
		return whole
	}
	return parts
}

// unmatched warns of each rule that matches nothing in m, which was rewritten from original.
func (r Recipe) unmatched(m, original *ir.Module) (warnings []string) {
	for _, rule := range r.Rules {
		if len(rule.match(m)) > 0 {
			continue
		}
		if rule.IDs == nil && len(rule.match(original)) > 0 {
			warnings = append(warnings, fmt.Sprintf("the rule for %q matches only ops that were fused or respelled before "+
				"quantizing; --plan lists the ops that are left", cmp.Or(rule.Name, rule.From, rule.Through, rule.Op)))
		} else {
			warnings = append(warnings, rule.whyUnmatched(m))
		}
	}
	return warnings
}

// whyUnmatched blames the first test that no op passes.
func (r Rule) whyUnmatched(m *ir.Module) string {
	var names, patterns []string
	for _, op := range graph.Ops(m) {
		names = append(names, op.Kind)
		for _, v := range op.Outputs {
			names = append(names, v.Name)
		}
	}
	for _, test := range []Rule{{Op: r.Op}, {Name: r.Name}, {From: r.From}, {Through: r.Through}} {
		pattern := test.Op + test.Name + test.From + test.Through
		if pattern == "" {
			continue
		}
		if patterns = append(patterns, pattern); len(test.match(m)) == 0 {
			hint := cmp.Or(suggest.Hint(pattern, names), "; `qtool inspect --ir` shows the names")
			return fmt.Sprintf("the rule for %q matches no op%s", pattern, hint)
		}
	}
	if r.IDs != nil {
		return fmt.Sprintf("the rule for the ids %v matches no op; ids hold only for one model and one list of methods", r.IDs)
	}
	return fmt.Sprintf("the rule for %q matches no op, since none passes all of these tests", patterns)
}
