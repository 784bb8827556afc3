package recipe

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// Rule has the fields of a quantize.Rule, which describes them.
type Rule struct {
	Op, Name, From, Through     string
	IDs                         []int
	Precision                   string
	WeightBits                  int
	Granularity, Ranges, Reason string
}

// Precisions holds the types that rules name.
var Precisions = map[string]ir.DType{"int8": ir.Int8, "int16": ir.Int16, "float": ir.Float32, "float32": ir.Float32, "dynamic": ir.Float32}

// AsksForIntegers reports whether a rule sets an integer precision.
func (r Recipe) AsksForIntegers() bool {
	return slices.ContainsFunc(r.Rules, func(rule Rule) bool { return Precisions[rule.Precision] != ir.Float32 })
}

// Choices applies the recipe's scheme and rules to the ops of m.
func (r Recipe) Choices(m *ir.Module) map[*ir.Op]plan.Choice {
	choices, spared := map[*ir.Op]plan.Choice{}, r.Dynamic && convolvesLittle(m)
	for _, op := range graph.Ops(m) {
		choices[op] = plan.Choice{
			Activations: r.Activations, Weights: r.Weights, Dynamic: r.Dynamic && (op.Kind != "CONV_2D" || !spared), BlockSize: r.BlockSize,
			Ranges: r.estimator(r.Ranges), PerTensor: op.Kind == "FULLY_CONNECTED" && r.Target.PerTensorDense,
		}
	}
	for _, rule := range r.Rules {
		for _, op := range rule.Covered(m) {
			choices[op] = r.Apply(rule, choices[op])
		}
	}
	for op, choice := range choices {
		if choice.Weights == ir.Int4 && r.Target.Embedded && !r.Target.Takes(op, PrecisionOf(choice)) {
			choice.Weights = ir.Int8
			choices[op] = choice
		}
	}
	return choices
}

// convolvesLittle is true of a model such as a transformer with a stem. A dynamic convolution rounds its whole input with one
// scale, where a dense layer has one a row, and there that loses much to save next to nothing.
func convolvesLittle(m *ir.Module) bool {
	const share = 0.05
	var convolved, all float64
	for _, op := range graph.Ops(m) {
		if all += float64(graph.MultiplyAdds(op)); op.Kind == "CONV_2D" {
			convolved += float64(graph.MultiplyAdds(op))
		}
	}
	return convolved < share*all
}

// PrecisionOf is a choice as a target sees it.
func PrecisionOf(c plan.Choice) target.Precision {
	return target.Precision{Activations: c.Activations, Weights: c.Weights, Expanded: !c.Dynamic, PerTensor: c.PerTensor}
}

// Apply returns what a rule makes of the choice for an op that it covers.
func (r Recipe) Apply(rule Rule, c plan.Choice) plan.Choice {
	if precision, ok := Precisions[rule.Precision]; ok {
		if c.Activations = precision; c.Weights == ir.Float32 {
			c.Weights = r.Weights
		}
		c.Reason, c.Dynamic = cmp.Or(rule.Reason, "a rule asks for it"), rule.Precision == "dynamic" || r.Dynamic && precision != ir.Float32
		switch {
		case rule.Precision != "dynamic" && precision == ir.Float32:
			c.Weights = ir.Float32
		case c.Weights == ir.Float16:
			c.Weights = ir.Int8
		}
	}
	if rule.WeightBits != 0 {
		c.Weights = map[int]ir.DType{4: ir.Int4, 8: ir.Int8, 16: ir.Float16}[rule.WeightBits]
	}
	if rule.Granularity != "" {
		c.PerTensor, c.BlockSize = rule.Granularity == "tensor", 0
	}
	if rule.Ranges != "" {
		c.Ranges = r.estimator(rule.Ranges)
	}
	return c
}
