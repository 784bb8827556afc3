package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Between lists, in order, the ops of f that compute the values to when the values from are given.
// Where those ops use a variable or a table, it includes the ops that initialize and update it.
func Between(f *ir.Func, from, to []*ir.Value) []*ir.Op {
	producer := Link(f).Producer
	for _, v := range from {
		delete(producer, v)
	}
	updates := map[string][]*ir.Op{}
	for _, op := range f.Ops {
		if handle := producer[op.Input(0)]; handle != nil && op.Kind == "ASSIGN_VARIABLE" {
			updates[variableKey(handle)] = append(updates[variableKey(handle)], op)
		}
	}
	needed, initialized := map[*ir.Op]bool{nil: true}, false
	var need func(ops ...*ir.Op)
	need = func(ops ...*ir.Op) {
		for _, op := range ops {
			if needed[op] {
				continue
			}
			needed[op] = true
			for _, v := range op.Inputs {
				need(producer[v])
			}
			if op.Kind == "VAR_HANDLE" {
				assignments := updates[variableKey(op)]
				delete(updates, variableKey(op))
				need(assignments...)
			}
			initialized = initialized || HasEffects(op) && op.Kind != "CUSTOM"
		}
	}
	for _, v := range to {
		need(producer[v])
	}
	return slices.DeleteFunc(slices.Clone(f.Ops), func(op *ir.Op) bool { return !needed[op] && (op.Kind != "CALL_ONCE" || !initialized) })
}

func variableKey(handle *ir.Op) string {
	return handle.Text("container") + "\x00" + handle.Text("shared_name")
}

// Outline returns a module whose main function runs copies of ops, which come in order from one function.
// Its inputs are copies of the given ones and then of any others that the ops need, and it returns the originals
// of them all. Copies keep their names and IDs, and share their constants' bytes.
func Outline(ops []*ir.Op, inputs, outputs []*ir.Value) (*ir.Module, []*ir.Value) {
	f := &ir.Func{Name: "main", Inputs: slices.Clone(inputs), Outputs: outputs}
	defined := map[*ir.Value]bool{nil: true}
	for _, v := range inputs {
		defined[v] = true
	}
	require := func(values []*ir.Value) {
		for _, v := range values {
			if !defined[v] && !v.Const() && !v.State {
				defined[v], f.Inputs = true, append(f.Inputs, v)
			}
		}
	}
	for _, op := range ops {
		require(op.Inputs)
		copied := *op
		copied.Outputs = slices.Clone(op.Outputs)
		for i, v := range op.Outputs {
			if defined[v] { // It is given, and only its siblings are wanted.
				copied.Outputs[i] = Like(v, v, "unused")
			}
			defined[v] = true
		}
		f.Ops = append(f.Ops, &copied)
	}
	require(outputs)
	return (&ir.Module{Funcs: Reachable(f)}).Clone(), f.Inputs
}
