// Package ops describes each builtin operator once. The codec, the text form, the verifier, the planner
// and the coverage table all read that description.
package ops

import "slices"

// Op is one row of the op table.
type Op struct {
	Name string
	Code int32
	// Operands describes the inputs. If the last one is variadic, it stands for all that follow.
	Operands []Operand
	// MinOutputs and MaxOutputs bound the number of outputs.
	MinOutputs, MaxOutputs int
	// Options is nil for an op that has no options.
	Options *Table
	// Traits holds what the op can do with quantized values.
	Traits Traits
	// WeightAxis is the axis of the Weights operand that may have a scale per index, under the PerChannel trait.
	WeightAxis int
	// Fixed, if not nil, holds the only output parameters that the integer kernels accept.
	Fixed *Fixed
	// Ratios bounds the scales that the integer kernels take.
	Ratios []Ratio
	// MostRank, where it is not 0, is the most dimensions that an integer form takes, in LiteRT or in TensorFlow 2.19.
	MostRank ByWidth[int]
	// MostExponentials, where it is not 0, is the sum of a row's exponentials, with the greatest as 1, at which
	// a kernel aborts or overflows.
	MostExponentials ByWidth[float64]
	// Saturation, if not nil, holds the least and greatest input beyond which the result changes by under half a step.
	Saturation *ByWidth[[2]float64]
	// Domain, if not nil, says which values an operand may not have.
	Domain *Domain
	// Versions holds the rules that raise the op's version above 1.
	Versions []Version
}

// Version is the least operator version for an op of which all the listed facts hold.
// Package tflite says what the facts are.
type Version struct {
	Facts  []string
	Number int
}

// Operand is one input of an op.
type Operand struct {
	Name               string
	Role               Role
	Optional, Variadic bool
}

// Role says how an operand takes part in its op's integer form.
type Role uint8

// The roles.
const (
	Data    Role = iota // has the op's activation type
	Weights             // symmetric, and narrower than the activations may be
	Bias                // wide, with the scale of the data times that of the weights
	Param               // an index, size, axis, condition or handle, which is never quantized
	State               // changed in place by a fused recurrent op
)

// Traits is a set of facts about an op.
type Traits uint32

// The traits. An integer form counts only if TensorFlow 2.19 and later LiteRT releases all run it.
const (
	Int8          Traits = 1 << iota // has a form with int8 activations
	Int16                            // has a form with int16 activations
	Hybrid                           // has a form with float activations and integer weights
	PerChannel                       // its weights may have a scale per channel
	SameScale                        // its Data operands and real-valued outputs share their parameters
	Moves                            // only copies, rearranges or converts values, so it is no float computation
	Effects                          // reads or changes state, or is random: never folded, merged or dropped
	Reshapes                         // changes a shape, and leaves the elements in their order
	Splits                           // gives parts of one operand
	Joins                            // lays its operands side by side
	Picks                            // looks rows up in a table, by ids that do not affect its output's shape
	Compares                         // gives a boolean for each pair of elements
	Selects                          // each element of its result is one of its operands', and would still be if those were clipped to its range
	Homogeneous                      // commutes with a positive factor for each channel of its first operand, if it keeps the channels
	Averages                         // commutes with an offset for each channel too
	Activates                        // is an activation function
	Clamps                           // is an activation with two bounds, which must fit 32 bits when counted in the output's steps
	NotNegative                      // gives no negative result, whatever its operands
	NeedsExtremes                    // its result depends on its operands' extremes, which no estimator may cut
	Combines                         // its functions say how it combines elements: they are not given its operands, and must stay as they are
)

// All lists the rows in the order of their codes.
func All() []*Op { return all }

// Named returns the row of an op, or nil if there is none.
func Named(name string) *Op { return byName[name] }

// Coded returns the row of the op with the given code, or nil if there is none.
func Coded(code int32) *Op { return byCode[code] }

// Kinds names the ops that have any of the given traits.
func Kinds(traits Traits) (names []string) {
	for _, op := range all {
		if op.Traits&traits != 0 {
			names = append(names, op.Name)
		}
	}
	return names
}

// Has reports whether the op has all the given traits.
func (op *Op) Has(traits Traits) bool { return op != nil && op.Traits&traits == traits }

// HasForm reports whether the op takes activations of the given width. All take those of 32 bits.
func (op *Op) HasForm(bits int) bool { return op.Has(map[int]Traits{8: Int8, 16: Int16}[bits]) }

// Role returns the role of operand i.
func (op *Op) Role(i int) Role {
	if len(op.Operands) == 0 {
		return Param
	}
	return op.Operands[min(i, len(op.Operands)-1)].Role
}

// Find returns the index of the first operand with the given role, or -1.
func (op *Op) Find(role Role) int {
	return slices.IndexFunc(op.Operands, func(operand Operand) bool { return operand.Role == role })
}

// Fields lists the op's options by slot.
func (op *Op) Fields() []Field {
	if op == nil || op.Options == nil {
		return nil
	}
	return op.Options.Fields
}

// Field returns the option with the given name, or nil. Options that name functions are not among them.
func (op *Op) Field(name string) *Field {
	fields := op.Fields()
	for i := range fields {
		if fields[i].Name == name && fields[i].Default != nil {
			return &fields[i]
		}
	}
	return nil
}

// Default returns the default of an option, or nil if the op has no such option.
func (op *Op) Default(option string) any {
	if field := op.Field(option); field != nil {
		return field.Default
	}
	return nil
}

// Calls is how many functions the op runs, unless it takes a list of any length.
func (op *Op) Calls() (n int, listed bool) {
	for _, field := range op.Fields() {
		if field.Wire == Call {
			n++
		}
		listed = listed || field.Wire == Calls
	}
	return n, listed
}
