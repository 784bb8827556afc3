// Package graph has the means to query and edit a module, which passes share.
package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Use is operand Index of Op or, if Op is nil, output Index of a function.
type Use struct {
	Op    *ir.Op
	Index int
}

// Links says where the values of a function come from and go. It is a snapshot, which edits do not update.
type Links struct {
	Producer map[*ir.Value]*ir.Op
	Uses     map[*ir.Value][]Use
}

// Link finds the producer and the uses of every value in the functions.
func Link(funcs ...*ir.Func) Links {
	links := Links{Producer: map[*ir.Value]*ir.Op{}, Uses: map[*ir.Value][]Use{}}
	use := func(op *ir.Op, values []*ir.Value) {
		for i, v := range values {
			if v != nil {
				links.Uses[v] = append(links.Uses[v], Use{op, i})
			}
		}
	}
	for _, f := range funcs {
		for _, op := range f.Ops {
			use(op, op.Inputs)
			for _, v := range op.Outputs {
				links.Producer[v] = op
			}
		}
		use(nil, f.Outputs)
	}
	return links
}

// OnlyUser returns the op that alone uses v, once, or nil. A function's output has none.
func (l Links) OnlyUser(v *ir.Value) *ir.Op {
	if len(l.Uses[v]) != 1 {
		return nil
	}
	return l.Uses[v][0].Op
}

// IsOutput reports whether v is an output of its function.
func (l Links) IsOutput(v *ir.Value) bool {
	return slices.ContainsFunc(l.Uses[v], func(use Use) bool { return use.Op == nil })
}

// Source returns the op that makes v if it is of one of the kinds, has no fused activation and may be run later
// than it is. Otherwise it returns nil.
func (l Links) Source(v *ir.Value, kinds ...string) *ir.Op {
	op := l.Producer[v]
	if op == nil || !slices.Contains(kinds, op.Kind) || Activation(op) != "" || HasEffects(op) {
		return nil
	}
	return op
}

// PrivateSource is like Source, but v must also have just one use.
func (l Links) PrivateSource(v *ir.Value, kinds ...string) *ir.Op {
	if l.OnlyUser(v) == nil {
		return nil
	}
	return l.Source(v, kinds...)
}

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
	live := map[*ir.Value]bool{}
	for _, v := range f.Outputs {
		live[v] = true
	}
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

// Reachable lists the given functions and those they call, each once and before the functions that it alone calls.
func Reachable(roots ...*ir.Func) []*ir.Func {
	var funcs []*ir.Func
	seen := map[*ir.Func]bool{}
	add := func(callees []*ir.Func) {
		for _, f := range callees {
			if !seen[f] {
				seen[f], funcs = true, append(funcs, f)
			}
		}
	}
	add(roots)
	for next := 0; next < len(funcs); next++ {
		for _, op := range funcs[next].Ops {
			add(op.Calls)
		}
	}
	return funcs
}

// Copy returns an op that makes to from an equal value, for the places that need a value of their own.
func Copy(from, to *ir.Value) *ir.Op {
	if slices.Contains(from.Dynamic, -1) {
		return &ir.Op{Kind: "CONCATENATION", Inputs: []*ir.Value{from}, Outputs: []*ir.Value{to}}
	}
	return &ir.Op{Kind: "RESHAPE", Inputs: []*ir.Value{from, Indices(to, "shape", from.Shape...)}, Outputs: []*ir.Value{to}}
}

// DropPortMetadata removes the metadata that describes inputs and outputs by position, once their number has changed.
func DropPortMetadata(m *ir.Module) {
	m.Metadata = slices.DeleteFunc(slices.Clone(m.Metadata), func(blob ir.Blob) bool { return blob.Name == "TFLITE_METADATA" })
}
