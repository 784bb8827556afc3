package recipe

import (
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// NamesComposites reports whether the rule is for that kind of op.
func (r Rule) NamesComposites() bool { return strings.EqualFold(r.Op, ops.Composite) }

// Covered lists the ops of m that the rule applies to. Its patterns see the model as if composites were inlined,
// and a composite that it names by kind or by number stands for the ops inside too.
func (r Rule) Covered(m *ir.Module) []*ir.Op {
	if !slices.ContainsFunc(graph.Ops(m), rewrite.IsComposite) {
		return r.Match(m)
	}
	byNumber, byPattern := Rule{IDs: r.IDs}, Rule{Op: r.Op, Name: r.Name, From: r.From, Through: r.Through}
	if r.NamesComposites() || r.Op+r.Name+r.From+r.Through == "" {
		return withInsides(r.Match(m))
	}
	flat, twins := rewrite.Inlined(m)
	passes := lists.Set(byPattern.Match(flat)...)
	return slices.DeleteFunc(withInsides(byNumber.Match(m)), func(op *ir.Op) bool { return !passes[twins[op]] })
}

func withInsides(outer []*ir.Op) []*ir.Op {
	all := outer
	for _, op := range outer {
		if rewrite.IsComposite(op) {
			all = append(all, graph.Called(op)...)
		}
	}
	return all
}

// Match lists the ops of m that pass the rule's tests.
func (r Rule) Match(m *ir.Module) []*ir.Op {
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
		ids := lists.Set(r.IDs...)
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
	for _, port := range graph.Ports(m) {
		if port.Name == pattern {
			whole[port.Value] = true
		}
	}
	if len(whole) > 0 {
		return whole
	}
	return parts
}
