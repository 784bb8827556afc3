// Package recipe holds a checked recipe in the types that the pipeline works with, and applies its rules to ops.
package recipe

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
)

// Scheme is what a scheme wants of every op.
type Scheme struct {
	Activations, Weights ir.DType
	Dynamic              bool
	// Sized says that weight bits and blocks can be chosen.
	Sized bool
}

// Schemes holds the schemes by name.
var Schemes = map[string]Scheme{
	"int8":        {Activations: ir.Int8, Weights: ir.Int8},
	"int16x8":     {Activations: ir.Int16, Weights: ir.Int8},
	"int4":        {Activations: ir.Int8, Weights: ir.Int4},
	"dynamic":     {Activations: ir.Float32, Weights: ir.Int8, Sized: true, Dynamic: true},
	"weight-only": {Activations: ir.Float32, Weights: ir.Int8, Sized: true},
	"float16":     {Activations: ir.Float32, Weights: ir.Float16},
}

// Calibrated reports whether activations are quantized, which takes samples or statistics.
func (s Scheme) Calibrated() bool { return s.Activations != ir.Float32 }

// Recipe is a quantize.Recipe, which describes the fields, with its names looked up and its defaults filled in.
type Recipe struct {
	SchemeName string
	Scheme
	BlockSize                                int
	Target                                   *target.Target
	Input, Output                            ir.DType
	InputRanges, OutputRanges                map[string][2]float64
	FoldMean, FoldStd                        []float64
	FullInteger, SplitOutputs, NoSaveRestore bool
	Ranges                                   string
	Methods                                  Methods
	Equalization                             float64
	Rules                                    []Rule
	// StagesNorms has simplifying compute norms in two stages, in place of L2_NORMALIZATION.
	StagesNorms bool
	// KeepsIdioms says that the rules know ops by the numbers which they have while exporters' idioms are left as they are.
	KeepsIdioms bool
	// Decisions holds, by the name of a transform, the sites at which it is to act. One that is absent decides by itself.
	Decisions map[string][]int
}

// IntegerOnly reports whether float is to be avoided wherever that is possible.
func (r Recipe) IntegerOnly() bool { return r.FullInteger || r.Target.Embedded }

// Folds reports whether the model is to normalize its own input.
func (r Recipe) Folds() bool { return len(r.FoldMean)+len(r.FoldStd) > 0 }

// Numbered reports whether a rule knows ops by their numbers, which any added value would shift.
func (r Recipe) Numbered() bool {
	return slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.IDs != nil })
}

// Allows reports whether a rewrite for accuracy's sake may write an op: the target itself must run it.
func (r Recipe) Allows(op *ir.Op) bool {
	return r.Target.Takes(op, target.Precision{Activations: r.Activations, Weights: ir.Int8})
}

// WiderTypes lists the types that a budget may use, from the narrowest up.
func (r Recipe) WiderTypes() []ir.DType {
	return slices.DeleteFunc(slices.Clone(r.Target.Activations), func(t ir.DType) bool { return t == ir.Float32 && r.FullInteger })
}

// Stream is the type of the ops outside the branches of a transformer.
func (r Recipe) Stream() ir.DType {
	if r.Uses(WideStream) && r.Activations == ir.Int8 && slices.Contains(r.Target.Activations, ir.Int16) {
		return ir.Int16
	}
	return r.Activations
}

// Multiplies is the type in which layers take their inputs.
func (r Recipe) Multiplies() ir.DType {
	if r.Dynamic {
		return ir.Int8
	}
	return r.Activations
}
