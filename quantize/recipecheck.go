package quantize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

func (r Recipe) check() error {
	if err := r.checkFields(); err != nil {
		return err
	}
	return r.checkTogether()
}

// checkFields checks each field by itself.
func (r Recipe) checkFields() error { return cmp.Or(r.checkWords(), r.checkNumbers()) }

func (r Recipe) checkWords() error {
	portTypes := []string{"float32", "int8", "uint8", "int16"}
	errs := []error{
		oneOf("scheme", r.Scheme, slices.Sorted(maps.Keys(recipe.Schemes))...),
		oneOf("target", r.Target, target.Names()...),
		oneOf("the input type", r.InputType, portTypes...),
		oneOf("the output type", r.OutputType, portTypes...),
		oneOf("ranges", r.Ranges, recipe.Estimators...),
	}
	for _, method := range *cmp.Or(r.Methods, &[]string{}) {
		errs = append(errs, oneOf("a method", method, recipe.MethodNames...))
	}
	for _, rule := range r.Rules {
		errs = append(errs, rule.check())
	}
	return cmp.Or(errs...)
}

func (r Recipe) checkNumbers() error {
	for _, ranges := range []map[string][2]float64{r.InputRanges, r.OutputRanges} {
		for _, name := range slices.Sorted(maps.Keys(ranges)) {
			if lo, hi := ranges[name][0], ranges[name][1]; !(lo <= 0 && hi >= 0 && hi-lo > 1e-15 && hi-lo < 1e30) {
				return optionError("a pinned range must be finite and include 0, as every quantized range does; got %v to %v", lo, hi)
			}
		}
	}
	switch {
	case r.WeightBits != 0 && r.WeightBits != 4 && r.WeightBits != 8:
		return optionError("weight bits are 8 or 4, not %d", r.WeightBits)
	case r.BlockSize < 0 || r.BlockSize%2 != 0:
		return optionError("the block size is an even number such as 32, not %d", r.BlockSize)
	case !(r.Equalization >= 0 && r.Equalization <= 1):
		return optionError("equalization is from 0 to 1, not %v", r.Equalization)
	case slices.ContainsFunc(r.FoldMean, func(mean float64) bool { return !finite(mean) }):
		return optionError("a mean to fold in must be finite; got %v", r.FoldMean)
	case slices.ContainsFunc(r.FoldStd, func(std float64) bool { return !(std > 0 && finite(std) && finite(1/std)) }):
		return optionError("a standard deviation to fold in must be positive and finite; got %v", r.FoldStd)
	}
	return nil
}

func (r Recipe) checkTogether() error {
	switch s := r.resolve(); {
	case !s.Calibrated() && s.AsksForIntegers():
		return optionError("the scheme %s keeps activations in float, so a rule's precision can only be float or dynamic; "+
			"set weight_bits, or use --scheme int8", s.SchemeName)
	case !s.Sized && (r.WeightBits != 0 || r.BlockSize != 0):
		return optionError("--weight-bits and --block-size serve the schemes dynamic and weight-only, not %s; "+
			"for 4-bit weights under int8 activations use --scheme int4", s.SchemeName)
	case !s.Calibrated() && (s.Input != ir.Float32 || s.Output != ir.Float32 || r.FullInteger || len(r.InputRanges)+len(r.OutputRanges) > 0):
		return optionError("the scheme %s keeps activations in float, so it has no integer inputs, outputs or ranges; "+
			"use --scheme int8", s.SchemeName)
	case s.Target.Embedded && !s.Calibrated():
		return optionError("the target %s has no float ops with smaller weights, which the scheme %s needs; use --scheme int8",
			s.Target.Name, s.SchemeName)
	case s.IntegerOnly() && slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.Precision == "dynamic" }):
		return optionError("the precision dynamic has float ops with integer weights, which embedded targets and --full-integer rule out; " +
			"give the rule int16")
	case !slices.Contains(s.Target.Activations, s.Activations), s.Weights == ir.Int4 && !s.Target.Int4:
		return optionError("the target %s does not run the scheme %s; use --scheme int8", s.Target.Name, s.SchemeName)
	}
	return nil
}

func (r Rule) check() error {
	switch {
	case r.WeightBits != 0 && r.WeightBits != 4 && r.WeightBits != 8 && (r.WeightBits != 16 || !strings.HasPrefix(r.Precision, "float")):
		return optionError("a rule's weight_bits are 8 or 4, or 16 beside the precision float, not %d", r.WeightBits)
	case r.Precision+r.Granularity+r.Ranges == "" && r.WeightBits == 0:
		return optionError("a rule must set precision, weight_bits, granularity or ranges")
	}
	return cmp.Or(oneOf("a rule's precision", r.Precision, "int8", "int16", "dynamic", "float", "float32"),
		oneOf("a rule's granularity", r.Granularity, "channel", "tensor"), oneOf("a rule's ranges", r.Ranges, recipe.Estimators...))
}
