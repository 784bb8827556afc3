package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Replacement is a run of new ops that could take the place of an old one. The last makes the old one's output.
type Replacement []*ir.Op

// Add appends an op with one output, and returns that output.
func (s *Replacement) Add(output *ir.Value, kind string, options ir.Options, inputs ...*ir.Value) *ir.Value {
	*s = append(*s, &ir.Op{Kind: kind, Options: options, Inputs: inputs, Outputs: []*ir.Value{output}})
	return output
}

// Allowed says whether a rewrite may write an op. Nil allows all.
type Allowed func(*ir.Op) bool

// All reports whether each of the ops is allowed.
func (a Allowed) All(ops ...*ir.Op) bool {
	return a == nil || !slices.ContainsFunc(ops, func(op *ir.Op) bool { return !a(op) })
}

// Substitute puts s in the place of op if all of it is allowed, and reports whether it did.
func (e *Editor) Substitute(op *ir.Op, s Replacement, allowed Allowed) bool {
	if !allowed.All(s...) {
		return false
	}
	last := s[len(s)-1]
	for _, earlier := range s[:len(s)-1] {
		e.Insert(earlier)
	}
	e.Become(op, last.Kind, last.Options, last.Inputs...)
	return true
}
