// Package graph has the means to query and edit a module, which passes share.
package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Replace makes every use of a key in f, outputs included, a use of its entry, following chains of entries.
func Replace(f *ir.Func, with map[*ir.Value]*ir.Value) {
	replace := func(values []*ir.Value) {
		for i := range values {
			for with[values[i]] != nil {
				values[i] = with[values[i]]
			}
		}
	}
	for _, op := range f.Ops {
		replace(op.Inputs)
	}
	replace(f.Outputs)
}

// Prune drops the ops of f that have no effect and whose outputs nothing needs.
func Prune(f *ir.Func) {
	live := lists.Set(f.Outputs...)
	var kept []*ir.Op
	for _, op := range slices.Backward(f.Ops) {
		if HasEffects(op) || slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return live[v] }) {
			kept = append(kept, op)
			for _, v := range op.Inputs {
				live[v] = true
			}
		}
	}
	slices.Reverse(kept)
	f.Ops = kept
}

// HasEffects reports whether running op matters beyond its outputs, or gives other outputs each time.
func HasEffects(op *ir.Op) bool {
	return ops.Named(op.Kind).Has(ops.Effects) ||
		slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return v != nil && v.State }) ||
		slices.ContainsFunc(op.Calls, func(f *ir.Func) bool { return slices.ContainsFunc(f.Ops, HasEffects) })
}

// Copy returns an op that makes to from an equal value, for the places that need a value of their own.
func Copy(from, to *ir.Value) *ir.Op {
	if slices.Contains(from.Dynamic, -1) {
		return &ir.Op{Kind: "CONCATENATION", Inputs: []*ir.Value{from}, Outputs: []*ir.Value{to}}
	}
	return &ir.Op{Kind: "RESHAPE", Inputs: []*ir.Value{from, Indices(to, "shape", from.Shape...)}, Outputs: []*ir.Value{to}}
}
