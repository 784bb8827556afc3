package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// IsComposite reports whether op is a STABLEHLO_COMPOSITE.
func IsComposite(op *ir.Op) bool { return op.Kind == ops.Composite }

// Inlined returns a clone of m that has no composites, and for each op of m its counterpart there.
func Inlined(m *ir.Module) (*ir.Module, map[*ir.Op]*ir.Op) {
	flat, twins := m.Clone(), map[*ir.Op]*ir.Op{}
	copies := graph.Ops(flat)
	for i, op := range graph.Ops(m) {
		twins[op] = copies[i]
	}
	inlineComposites(flat)
	return flat, twins
}

// WithComposites returns the canonical form of m, but for the composites that it keeps. An op there has the number
// that [Canonicalize] gives to the op that does its work, so saved rules mean the same in both forms. A composite has
// a number of its own, by which keep is asked, and which does not depend on what keep answers.
func WithComposites(m *ir.Module, keep func(number int) bool) (*ir.Module, error) {
	flat := m.Clone()
	copyFunctions(flat)
	kept := flat.Clone()
	from := origins{}
	from.note(flat)
	from.note(kept)
	if err := Canonicalize(flat); err != nil {
		return nil, err
	}
	last, numbers := 0, map[*ir.Op]int{}
	for _, v := range flat.Values() {
		last = max(last, v.ID)
	}
	for _, op := range slices.DeleteFunc(graph.Ops(kept), func(op *ir.Op) bool { return !IsComposite(op) }) {
		last++
		numbers[op] = last
	}
	inlineSome := Pass{Name: Canonical[0].Name, Run: Infallible(func(m *ir.Module) {
		inline(m, func(op *ir.Op) bool { return !keep(numbers[op]) })
	})}
	if err := Run(kept, append([]Pass{inlineSome}, Canonical[1:]...), nil); err != nil {
		return nil, err
	}
	for _, v := range kept.Values() {
		last++
		v.ID = last
	}
	for op, twin := range from.pair(kept, flat) {
		numbers[op] = twin.Outputs[0].ID
	}
	for _, op := range graph.Ops(kept) {
		if numbers[op] != 0 && len(op.Outputs) > 0 {
			op.Outputs[0].ID = numbers[op]
		}
	}
	return kept, nil
}

// origins numbers the values of equal modules alike, before passes make them differ. A value that is made later has 0.
type origins map[*ir.Value]int

// note gives the ports of a decomposition the numbers of the operands and results that inlining puts in their place.
func (o origins) note(m *ir.Module) {
	for i, v := range m.Values() {
		o[v] = i + 1
	}
	for _, op := range graph.Ops(&ir.Module{Funcs: graph.Reachable(graph.Roots(m)...)}) {
		if !IsComposite(op) {
			continue
		}
		outside := slices.Concat(op.Inputs, op.Outputs)
		for i, v := range slices.Backward(slices.Concat(op.Calls[0].Inputs, op.Calls[0].Outputs)) {
			o[v] = o[outside[i]]
		}
	}
}

// pair finds for the ops of kept their counterparts in flat. Most make the same value in the same way. One that was
// fused with an op across a composite's edge still reads the same weights, and one that was rewritten makes the same value.
func (o origins) pair(kept, flat *ir.Module) map[*ir.Op]*ir.Op {
	keys := []func(*ir.Op) (key string, known bool){
		func(op *ir.Op) (string, bool) { return fmt.Sprint(op.Kind, o[op.Outputs[0]]), o[op.Outputs[0]] != 0 },
		func(op *ir.Op) (string, bool) {
			at := ops.Named(op.Kind).Find(ops.Weights)
			weights := op.Input(max(at, 0))
			if at < 0 || weights == nil {
				return "", false
			}
			return fmt.Sprint(op.Kind, o[weights], weights.Shape), true
		},
		func(op *ir.Op) (string, bool) { return fmt.Sprint(o[op.Outputs[0]]), o[op.Outputs[0]] != 0 },
	}
	twins, paired := map[*ir.Op]*ir.Op{}, map[*ir.Op]bool{}
	unpaired := func(m *ir.Module) []*ir.Op {
		return slices.DeleteFunc(graph.Ops(m), func(op *ir.Op) bool { return paired[op] || len(op.Outputs) == 0 || IsComposite(op) })
	}
	for _, keyOf := range keys {
		waiting := map[string][]*ir.Op{}
		for _, op := range unpaired(flat) {
			if key, known := keyOf(op); known {
				waiting[key] = append(waiting[key], op)
			}
		}
		for _, op := range unpaired(kept) {
			if key, known := keyOf(op); known && len(waiting[key]) > 0 {
				twins[op], waiting[key] = waiting[key][0], waiting[key][1:]
				paired[op], paired[twins[op]] = true, true
			}
		}
	}
	return twins
}
