package quantize

import (
	"cmp"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Recipe holds all the choices that decide a quantized model's bytes. Each field may be left at zero.
type Recipe struct {
	// Scheme is "int8", "int16x8", "int4", "dynamic", "weight-only" or "float16".
	Scheme string `yaml:"scheme,omitempty"`
	// WeightBits, 8 or 4, and BlockSize, the number of weights that share a scale, serve "dynamic" and "weight-only".
	WeightBits int `yaml:"weight_bits,omitempty"`
	BlockSize  int `yaml:"block_size,omitempty"`
	// Target is "litert", "gpu", "micro", "ethos-u", "ethos-u85" or "edgetpu".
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
	// Decisions holds, for each rewrite that rests on statistics, the numbers of the values at which it acts. A run fills
	// it in, so that its recipe gives the same graph again. A rewrite that is not listed decides by itself.
	Decisions map[string][]int `yaml:"decisions,omitempty,flow"`
}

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

	// Precision is "int8", "int16", "float", or "dynamic" for float activations that a layer rounds as it runs.
	Precision  string `yaml:"precision,omitempty"`
	WeightBits int    `yaml:"weight_bits,omitempty"`
	// Granularity is "channel" or "tensor": what shares a weight scale.
	Granularity string `yaml:"granularity,omitempty"`
	// Ranges names the estimator for the ops' outputs.
	Ranges string `yaml:"ranges,omitempty"`
	// Reason is what the verdict says of the ops.
	Reason string `yaml:"reason,omitempty"`
}

// resolve takes a recipe whose fields have been checked.
func (r Recipe) resolve() recipe.Recipe {
	resolved := recipe.Recipe{
		SchemeName: cmp.Or(r.Scheme, "int8"), BlockSize: r.BlockSize, Target: target.Named(cmp.Or(r.Target, "litert")),
		InputRanges: r.InputRanges, OutputRanges: r.OutputRanges, FoldMean: r.FoldMean, FoldStd: r.FoldStd,
		FullInteger: r.FullInteger, SplitOutputs: r.SplitOutputs, NoSaveRestore: r.NoSaveRestore,
		Ranges: r.Ranges, Equalization: r.Equalization, Decisions: r.Decisions,
	}
	if resolved.Scheme = recipe.Schemes[resolved.SchemeName]; r.WeightBits == 4 {
		resolved.Weights = ir.Int4
	}
	portType := func(name string) (dtype ir.DType) {
		if name == "" && resolved.IntegerOnly() {
			return resolved.Activations
		}
		_ = dtype.UnmarshalText([]byte(name)) // No name leaves float32.
		return dtype
	}
	resolved.Input, resolved.Output = portType(r.InputType), portType(r.OutputType)
	_, resolved.StagesNorms = r.Decisions[pipeline.StageNorms]
	if r.Methods != nil {
		resolved.Methods = recipe.MethodsNamed(*r.Methods)
	}
	resolved.Rules = lists.Map(r.Rules, func(rule Rule) recipe.Rule { return recipe.Rule(rule) })
	_, plain := r.Decisions[pipeline.PlainIdioms]
	resolved.KeepsIdioms = r.Methods != nil && resolved.Numbered() && !plain
	return resolved
}

// settledBy returns the recipe with all that a build added to it and decided.
func (r Recipe) settledBy(b pipeline.Build) Recipe {
	chosen := b.Recipe
	if chosen.SchemeName != cmp.Or(r.Scheme, "int8") {
		r.Scheme = chosen.SchemeName
	}
	if chosen.Output != r.resolve().Output {
		r.OutputType = chosen.Output.String()
	}
	r.FoldMean, r.FoldStd, r.Ranges, r.Equalization = chosen.FoldMean, chosen.FoldStd, chosen.Ranges, chosen.Equalization
	r.Methods, r.Rules, r.Decisions = new(chosen.Methods.Names()), nil, b.Decided
	for _, rule := range chosen.Rules {
		r.Rules = append(r.Rules, Rule(rule))
	}
	return r
}
