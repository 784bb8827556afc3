package ir

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/ops"
)

// Op is one step of a function.
type Op struct {
	// Kind is a builtin operator's name, such as "CONV_2D", or "CUSTOM".
	Kind string
	// Inputs holds nil for an absent optional operand.
	Inputs, Outputs []*Value
	// Intermediates only carry the quantization of values inside a fused op.
	Intermediates []*Value
	Options       Options
	// Calls lists the functions that the op runs, in the order of the options that name them in a file:
	// condition and body for WHILE, then and else for IF.
	Calls []*Func
	// Custom is the name of a CUSTOM op, and CustomOptions its uninterpreted options.
	Custom        string
	CustomOptions []byte
	// CustomVersion is the version under which a runtime looks the op up, or 0 for the first.
	CustomVersion int
	// Bytecode is the NPU program of a DISPATCH_OP, which a file holds after its graph. Ops may share it.
	Bytecode []byte
}

// Options holds an op's options by name. One that is left out has its default.
// An entry is an int, float32, bool, string (also for enumerations, such as "SAME"), []int, []float32 or []byte.
type Options map[string]any

// Input returns operand i, or nil if it is absent or left off.
func (op *Op) Input(i int) *Value {
	if i >= len(op.Inputs) {
		return nil
	}
	return op.Inputs[i]
}

// String names the op for a message: its kind, and the name of its first output.
func (op *Op) String() string {
	kind := op.Kind
	if op.Custom != "" {
		kind = fmt.Sprintf("custom op %q", op.Custom)
	}
	if len(op.Outputs) == 0 || op.Outputs[0] == nil || op.Outputs[0].Name == "" {
		return kind
	}
	return fmt.Sprintf("%s %q", kind, op.Outputs[0].Name)
}

// Int returns an integer option.
func (op *Op) Int(name string) int { return option[int](op, name) }

// Float returns a real option.
func (op *Op) Float(name string) float32 { return option[float32](op, name) }

// Bool returns a boolean option.
func (op *Op) Bool(name string) bool { return option[bool](op, name) }

// Text returns a string or enumeration option.
func (op *Op) Text(name string) string { return option[string](op, name) }

// Ints returns an option that is a list of integers.
func (op *Op) Ints(name string) []int { return option[[]int](op, name) }

// option gives the zero value for an option that this kind of op lacks.
func option[T any](op *Op, name string) T {
	value, set := op.Options[name].(T)
	if !set {
		value, _ = ops.Named(op.Kind).Default(name).(T)
	}
	return value
}
