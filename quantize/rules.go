package quantize

import (
	"cmp"

	"github.com/qtool-dev/qtool/internal/graph"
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
		for _, op := range rule.covered(m) {
			// A budget is not met by moving an op off the accelerator.
			if c := r.apply(rule, choices[op]); rule.Reason != widenedReason || !r.offloads(op, c) || r.offloads(op, choices[op]) {
				choices[op] = c
			}
		}
	}
	for op, choice := range choices {
		if choice.Weights == ir.Int4 && r.target().Embedded && !r.target().Takes(op, choice.Activations, ir.Int4) {
			choice.Weights = ir.Int8
			choices[op] = choice
		}
	}
	return choices
}

func (r Recipe) offloads(op *ir.Op, c plan.Choice) bool {
	return r.target().Offloads(op, c.Activations, ir.Int8)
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
