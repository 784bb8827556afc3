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
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// Rule makes an exception for the ops that pass all of its tests.
//
// A pattern is a whole name if some value has it. Otherwise it may match any part of a name, and * and ? are wildcards.
type Rule struct {
	// Op is a kind of op, such as "SOFTMAX".
	Op string `yaml:"op,omitempty"`
	// Name is a pattern for an op's output.
	Name string `yaml:"name,omitempty"`
	// From and Through are patterns for values. They pass the ops that depend on these, and that these depend on.
	From    string `yaml:"from,omitempty"`
	Through string `yaml:"through,omitempty"`
	// IDs lists ops by the numbers of their outputs, which hold only for one model and one list of methods.
	IDs []int `yaml:"ids,omitempty,flow"`

	// Precision is "int8", "int16" or "float".
	Precision  string `yaml:"precision,omitempty"`
	WeightBits int    `yaml:"weight_bits,omitempty"`
	// Granularity is "channel" or "tensor": what shares a weight scale.
	Granularity string `yaml:"granularity,omitempty"`
	// Ranges names the estimator for the ops' outputs.
	Ranges string `yaml:"ranges,omitempty"`
	// Reason is what the verdict says of the ops.
	Reason string `yaml:"reason,omitempty"`
}

var precisions = map[string]ir.DType{"int8": ir.Int8, "int16": ir.Int16, "float": ir.Float32, "float32": ir.Float32}

func (r Rule) check() error {
	switch {
	case r.WeightBits != 0 && r.WeightBits != 4 && r.WeightBits != 8:
		return optionError("a rule's weight_bits are 8 or 4, not %d", r.WeightBits)
	case r.Precision+r.Granularity+r.Ranges == "" && r.WeightBits == 0:
		return optionError("a rule must set precision, weight_bits, granularity or ranges")
	}
	return cmp.Or(oneOf("a rule's precision", r.Precision, "int8", "int16", "float", "float32"),
		oneOf("a rule's granularity", r.Granularity, "channel", "tensor"), oneOf("a rule's ranges", r.Ranges, estimators...))
}

// choices applies the recipe's rules to the ops of m.
func (r Recipe) choices(m *ir.Module) map[*ir.Op]plan.Choice {
	choices := map[*ir.Op]plan.Choice{}
	for _, op := range graph.Ops(m) {
		choice := r.choice()
		choice.Ranges = r.estimator(r.Ranges)
		choice.PerTensor = op.Kind == "FULLY_CONNECTED" && r.target().PerTensorDense
		choices[op] = choice
	}
	for _, rule := range r.Rules {
		for _, op := range rule.match(m) {
			choices[op] = r.apply(rule, choices[op])
		}
	}
	for op, choice := range choices {
		if choice.Weights == ir.Int4 && !r.target().RunsInt4(op.Kind) {
			choice.Weights = ir.Int8
			choices[op] = choice
		}
	}
	return choices
}

func (r Recipe) apply(rule Rule, c plan.Choice) plan.Choice {
	if precision, ok := precisions[rule.Precision]; ok {
		if c.Activations = precision; c.Weights == ir.Float32 {
			c.Weights = r.choice().Weights
		}
		if c.Reason = cmp.Or(rule.Reason, "a rule asks for it"); precision == ir.Float32 {
			c.Weights = ir.Float32
		}
	}
	if rule.WeightBits != 0 {
		c.Weights = map[int]ir.DType{4: ir.Int4, 8: ir.Int8}[rule.WeightBits]
	}
	if rule.Granularity != "" {
		c.PerTensor, c.BlockSize = rule.Granularity == "tensor", 0
	}
	if rule.Ranges != "" {
		c.Ranges = r.estimator(rule.Ranges)
	}
	return c
}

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
