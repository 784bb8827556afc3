package graph

import "github.com/qtool-dev/qtool/ir"

// Number gives an unused ID to each value that has none, in the order of [ir.Module.Values].
func Number(m *ir.Module) {
	values, last := m.Values(), 0
	for _, v := range values {
		last = max(last, v.ID)
	}
	for _, v := range values {
		if v.ID == 0 {
			last++
			v.ID = last
		}
	}
}

// Duplicate returns a function like f that calls the same functions. Its values are new, so they have no IDs yet,
// and every name ends in the suffix.
func Duplicate(f *ir.Func, suffix string) *ir.Func {
	f = (&ir.Module{Funcs: []*ir.Func{f}}).Clone().Funcs[0]
	f.Name += suffix
	for _, v := range f.Values() {
		v.Name, v.ID = v.Name+suffix, 0
	}
	return f
}
