package ir

import (
	"cmp"
	"maps"
	"slices"
)

// Clone returns a module that can be edited without changing m. Constants share their bytes.
func (m *Module) Clone() *Module {
	clone := *m
	clone.Metadata, clone.Files, clone.Lost = slices.Clone(m.Metadata), slices.Clone(m.Files), slices.Clone(m.Lost)
	funcs := map[*Func]*Func{}
	for _, f := range m.Funcs {
		funcs[f] = f.clone()
	}
	clone.Funcs = translate(m.Funcs, funcs)
	for _, f := range clone.Funcs {
		for _, op := range f.Ops {
			op.Calls = translate(op.Calls, funcs)
		}
	}
	clone.Signatures = slices.Clone(m.Signatures)
	for i := range clone.Signatures {
		s := &clone.Signatures[i]
		s.Func, s.Inputs, s.Outputs = funcs[s.Func], slices.Clone(s.Inputs), slices.Clone(s.Outputs)
	}
	return &clone
}

// clone returns a function with ops and values of its own, which calls the same functions as f.
func (f *Func) clone() *Func {
	originals := f.Values()
	values := make(map[*Value]*Value, len(originals))
	for _, v := range originals {
		values[v] = new(*v)
	}
	clone := &Func{Name: f.Name, Inputs: translate(f.Inputs, values), Outputs: translate(f.Outputs, values)}
	for _, original := range f.Ops {
		op := *original
		op.Inputs, op.Outputs = translate(op.Inputs, values), translate(op.Outputs, values)
		op.Intermediates = translate(op.Intermediates, values)
		op.Options, op.Calls = maps.Clone(op.Options), slices.Clone(op.Calls)
		clone.Ops = append(clone.Ops, &op)
	}
	return clone
}

// translate returns a list of the items' counterparts, in which an item without one stands for itself.
func translate[T any](items []*T, to map[*T]*T) []*T {
	result := slices.Clone(items)
	for i, item := range result {
		result[i] = cmp.Or(to[item], item)
	}
	return result
}
