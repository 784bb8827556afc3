package rewrite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// CutUnknownTail returns m itself or, if a signature ends in ops that cannot run, a clone that ends at their inputs.
// Values keep their IDs. A new output is named for the op that read it, so that it has the same name in a float
// model and in its quantized form.
func CutUnknownTail(m *ir.Module, canRun func(*ir.Op) bool) *ir.Module {
	if !slices.ContainsFunc(m.Entries(), func(s ir.Signature) bool { return len(unknownTail(s.Func, canRun)) > 0 }) {
		return m
	}
	m = m.Clone()
	combining := graph.Combining(m)
	for _, entry := range m.Entries() {
		cutTail(m, entry.Func, unknownTail(entry.Func, canRun))
	}
	reached := graph.Reachable(slices.DeleteFunc(slices.Clone(m.Funcs), func(f *ir.Func) bool { return combining[f] })...)
	m.Funcs = slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return combining[f] && !slices.Contains(reached, f) })
	return m
}

// unknownTail finds the ops that cannot run and after which values are only moved, and the ops that move them.
// A compiled op is the body of a model, and so no tail. A list is no result that could be compared.
func unknownTail(f *ir.Func, hasKernel func(*ir.Op) bool) map[*ir.Op]bool {
	isList := func(v *ir.Value) bool { return v.DType == ir.Variant }
	returnsList := slices.ContainsFunc(f.Outputs, isList)
	canRun := func(op *ir.Op) bool {
		return hasKernel(op) && (!returnsList || !slices.ContainsFunc(op.Outputs, isList))
	}
	computedOn := map[*ir.Value]bool{}
	last := map[*ir.Op]bool{}
	for _, op := range slices.Backward(f.Ops) {
		last[op] = (!canRun(op) || ops.Named(op.Kind).Has(ops.Moves)) && graph.CompiledFor(op) == "" &&
			!slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return computedOn[v] })
		for _, v := range op.Inputs {
			computedOn[v] = computedOn[v] || !last[op]
		}
	}
	tail, producer := map[*ir.Op]bool{}, graph.Link(f).Producer
	for _, op := range f.Ops {
		if last[op] && (!canRun(op) || slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return tail[producer[v]] })) {
			tail[op] = true
		}
	}
	return tail
}

func cutTail(m *ir.Module, f *ir.Func, tail map[*ir.Op]bool) {
	producer, before := graph.Link(f).Producer, f.Outputs
	f.Outputs = slices.DeleteFunc(slices.Clone(before), func(v *ir.Value) bool { return tail[producer[v]] })
	position := map[*ir.Value]int{}
	for i, v := range slices.Backward(f.Outputs) {
		position[v] = i
	}
	var added []ir.Port
	for _, op := range f.Ops {
		for _, v := range op.Inputs {
			if _, returned := position[v]; returned || !tail[op] || v == nil || v.Const() || tail[producer[v]] {
				continue
			}
			port := ir.Port{Name: fmt.Sprintf("%s:input_%d", cmp.Or(op.Custom, op.Kind), len(added)), Index: len(f.Outputs)}
			if producer[v] != nil {
				v.Name = port.Name
			}
			added, f.Outputs, position[v] = append(added, port), append(f.Outputs, v), port.Index
		}
	}
	f.Ops = slices.DeleteFunc(f.Ops, func(op *ir.Op) bool { return tail[op] })
	for i, s := range m.Signatures {
		if s.Func != f {
			continue
		}
		var kept []ir.Port
		for _, port := range s.Outputs {
			if index, returned := position[before[port.Index]]; returned {
				kept = append(kept, ir.Port{Name: port.Name, Index: index})
			}
		}
		m.Signatures[i].Outputs = append(kept, added...)
	}
}
