package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Ops lists the ops of all functions, each function's in order.
func Ops(m *ir.Module) (all []*ir.Op) {
	for _, f := range m.Funcs {
		all = append(all, f.Ops...)
	}
	return all
}

// Called lists the ops that op runs, however indirectly.
func Called(op *ir.Op) []*ir.Op { return Ops(&ir.Module{Funcs: Reachable(op.Calls...)}) }

// Combining finds the functions that only say how an op combines elements. Runtimes know them by sight.
func Combining(m *ir.Module) map[*ir.Func]bool {
	var funcs []*ir.Func
	for _, op := range Ops(m) {
		if ops.Named(op.Kind).Has(ops.Combines) {
			funcs = append(funcs, op.Calls...)
		}
	}
	return lists.Set(funcs...)
}

// Downstream returns the given ops, those that read their results however indirectly, and all that any of them call.
func Downstream(m *ir.Module, from map[*ir.Op]bool) map[*ir.Op]bool {
	return reach(Ops(m), from, func(op *ir.Op) (near, far []*ir.Value) { return op.Inputs, op.Outputs })
}

// Upstream returns the given ops, those whose results they read however indirectly, and all that any of them call.
func Upstream(m *ir.Module, from map[*ir.Op]bool) map[*ir.Op]bool {
	backward := Ops(m)
	slices.Reverse(backward)
	return reach(backward, from, func(op *ir.Op) (near, far []*ir.Value) { return op.Outputs, op.Inputs })
}

func reach(order []*ir.Op, from map[*ir.Op]bool, sides func(*ir.Op) (near, far []*ir.Value)) map[*ir.Op]bool {
	found, values := map[*ir.Op]bool{}, map[*ir.Value]bool{}
	for _, op := range order {
		near, far := sides(op)
		if !from[op] && !slices.ContainsFunc(near, func(v *ir.Value) bool { return values[v] }) {
			continue
		}
		found[op] = true
		for _, v := range far {
			values[v] = v != nil
		}
		for _, called := range Called(op) {
			found[called] = true
		}
	}
	return found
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

// Roots lists the functions that an app can run, each once.
func Roots(m *ir.Module) []*ir.Func {
	funcs, listed := []*ir.Func{m.Funcs[0]}, map[*ir.Func]bool{m.Funcs[0]: true}
	for _, s := range m.Signatures {
		if !listed[s.Func] {
			funcs, listed[s.Func] = append(funcs, s.Func), true
		}
	}
	return funcs
}
