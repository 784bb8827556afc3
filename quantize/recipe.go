package quantize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// Recipe holds all the choices that decide a quantized model's bytes. Each field may be left at zero.
type Recipe struct {
	// Scheme is "int8", "int16x8", "int4", "dynamic", "weight-only" or "float16".
	Scheme string `yaml:"scheme,omitempty"`
	// WeightBits, 8 or 4, and BlockSize, the number of weights that share a scale, serve "dynamic" and "weight-only".
	WeightBits int `yaml:"weight_bits,omitempty"`
	BlockSize  int `yaml:"block_size,omitempty"`
	// Target is "litert", "micro", "ethos-u" or "edgetpu".
	Target string `yaml:"target,omitempty"`
	// InputType and OutputType are "float32", "int8", "uint8" or "int16". They default to float32 for LiteRT,
	// and to the scheme's integer type for other targets and under FullInteger.
	InputType  string `yaml:"input_type,omitempty"`
	OutputType string `yaml:"output_type,omitempty"`
	// InputRanges and OutputRanges pin the least and greatest real value of ports, by name.
	InputRanges  map[string][2]float64 `yaml:"input_ranges,omitempty,flow"`
	OutputRanges map[string][2]float64 `yaml:"output_ranges,omitempty,flow"`
	// FoldMean and FoldStd move (pixel - mean) / std into the model, whose image input then takes values from 0 to 255.
	// Each has one number, or one for each channel.
	FoldMean []float64 `yaml:"fold_mean,omitempty,flow"`
	FoldStd  []float64 `yaml:"fold_std,omitempty,flow"`
	// FullInteger makes an op that would stay float an error.
	FullInteger bool `yaml:"full_integer,omitempty"`
	// SplitOutputs gives each part of an output that one scale cannot serve an output of its own.
	SplitOutputs bool `yaml:"split_outputs,omitempty"`
	// NoSaveRestore leaves out the signatures that save and restore resource variables.
	NoSaveRestore bool `yaml:"no_save_restore,omitempty"`
	// Ranges names the estimator: "auto", "minmax", "percentile", "mse" or "entropy".
	Ranges string `yaml:"ranges,omitempty"`
	// Methods, if not nil, lists the accuracy methods to use, so that no others are tried.
	Methods *[]string `yaml:"methods,omitempty,flow"`
	// Equalization is how far channels are equalized, from 0 to 1, if that method is listed.
	Equalization float64 `yaml:"equalization,omitempty"`
	// Rules make exceptions for some ops. A later rule overrides an earlier one.
	Rules []Rule `yaml:"rules,omitempty"`
}

// scheme is what a scheme wants of every op.
type scheme struct {
	activations, weights ir.DType
	dynamic              bool
	// sized says that weight bits and blocks can be chosen.
	sized bool
}

var schemes = map[string]scheme{
	"int8":        {activations: ir.Int8, weights: ir.Int8},
	"int16x8":     {activations: ir.Int16, weights: ir.Int8},
	"int4":        {activations: ir.Int8, weights: ir.Int4},
	"dynamic":     {activations: ir.Float32, weights: ir.Int8, sized: true, dynamic: true},
	"weight-only": {activations: ir.Float32, weights: ir.Int8, sized: true},
	"float16":     {activations: ir.Float32, weights: ir.Float16},
}

var (
	portTypes  = []string{"float32", "int8", "uint8", "int16"}
	estimators = []string{"auto", "minmax", "percentile", "mse", "entropy"}
)

func (r Recipe) schemeName() string { return cmp.Or(r.Scheme, "int8") }

func (r Recipe) scheme() scheme { return schemes[r.schemeName()] }

// calibrated reports whether activations are quantized, which takes samples or statistics.
func (r Recipe) calibrated() bool { return r.scheme().activations != ir.Float32 }

// integerOnly reports whether float is to be avoided wherever that is possible.
func (r Recipe) integerOnly() bool { return r.FullInteger || r.target().Embedded }

func (r Recipe) folds() bool { return len(r.FoldMean)+len(r.FoldStd) > 0 }

func (r Recipe) portType(name string) (dtype ir.DType) {
	if name == "" && r.integerOnly() {
		return r.scheme().activations
	}
	_ = dtype.UnmarshalText([]byte(name)) // No name leaves float32.
	return dtype
}

// choice is what the recipe wants of an op that no rule matches.
func (r Recipe) choice() plan.Choice {
	s := r.scheme()
	if r.WeightBits == 4 {
		s.weights = ir.Int4
	}
	return plan.Choice{Activations: s.activations, Weights: s.weights, Dynamic: s.dynamic, BlockSize: r.BlockSize}
}

func (r Recipe) check() error {
	if err := r.checkFields(); err != nil {
		return err
	}
	return cmp.Or(r.checkScheme(), r.checkTarget())
}

// checkFields checks each field by itself.
func (r Recipe) checkFields() error { return cmp.Or(r.checkWords(), r.checkNumbers()) }

func (r Recipe) checkWords() error {
	errs := []error{
		oneOf("scheme", r.Scheme, slices.Sorted(maps.Keys(schemes))...),
		oneOf("target", r.Target, target.Names()...),
		oneOf("the input type", r.InputType, portTypes...),
		oneOf("the output type", r.OutputType, portTypes...),
		oneOf("ranges", r.Ranges, estimators...),
	}
	for _, method := range r.methods() {
		errs = append(errs, oneOf("a method", method, allMethods...))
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

func (r Recipe) checkScheme() error {
	integerPorts := r.portType(r.InputType) != ir.Float32 || r.portType(r.OutputType) != ir.Float32
	asksForIntegers := func(rule Rule) bool { return rule.Precision != "" && precisions[rule.Precision] != ir.Float32 }
	switch {
	case !r.calibrated() && slices.ContainsFunc(r.Rules, asksForIntegers):
		return optionError("the scheme %s keeps activations in float, so a rule's precision can only be float; "+
			"set weight_bits, or use --scheme int8", r.schemeName())
	case !r.scheme().sized && (r.WeightBits != 0 || r.BlockSize != 0):
		return optionError("--weight-bits and --block-size serve the schemes dynamic and weight-only, not %s; "+
			"for 4-bit weights under int8 activations use --scheme int4", r.schemeName())
	case !r.calibrated() && (integerPorts || r.FullInteger || len(r.InputRanges)+len(r.OutputRanges) > 0):
		return optionError("the scheme %s keeps activations in float, so it has no integer inputs, outputs or ranges; "+
			"use --scheme int8", r.schemeName())
	}
	return nil
}
