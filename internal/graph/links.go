package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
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
	returned map[*ir.Value]bool
}

// Link finds the producer and the uses of every value in the functions.
func Link(funcs ...*ir.Func) Links {
	count := lists.Sum(funcs, func(f *ir.Func) int { return len(f.Ops) })
	links := Links{Producer: make(map[*ir.Value]*ir.Op, count), Uses: make(map[*ir.Value][]Use, 2*count), returned: map[*ir.Value]bool{}}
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
		for _, v := range f.Outputs {
			links.returned[v] = true
		}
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
func (l Links) IsOutput(v *ir.Value) bool { return l.returned[v] }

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
