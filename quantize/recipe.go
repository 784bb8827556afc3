package quantize

import (
	"cmp"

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
