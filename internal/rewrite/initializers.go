package rewrite

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// mergeInitializers leaves at most one initializer, which the main function and every signature call first.
func mergeInitializers(m *ir.Module) {
	if len(initializerCalls(m)) > 0 {
		soleInitializer(m)
	}
}

// soleInitializer merges the initializers of m, if any, into one and returns it.
func soleInitializer(m *ir.Module) *ir.Func {
	sole, merged := &ir.Func{Name: "initialize"}, map[*ir.Func]bool{}
	entries := graph.Roots(m)
	needed := callees(m, func(op *ir.Op) bool { return !isInitializerCall(op) })
	for _, f := range entries {
		needed[f] = true
	}
	var inline func(ops []*ir.Op)
	inline = func(ops []*ir.Op) {
		for _, op := range ops {
			if !isInitializerCall(op) {
				sole.Ops = append(sole.Ops, op)
			} else if f := op.Calls[0]; !merged[f] {
				if merged[f] = true; needed[f] {
					f = graph.Duplicate(f, "")
				}
				inline(f.Ops)
			}
		}
	}
	inline(initializerCalls(m))
	m.Funcs = slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return merged[f] && !needed[f] })
	for _, f := range m.Funcs {
		f.Ops = slices.DeleteFunc(f.Ops, isInitializerCall)
	}
	for _, f := range entries {
		f.Ops = slices.Insert(f.Ops, 0, callOnce(sole))
	}
	m.Funcs = append(m.Funcs, sole)
	return sole
}

// SetInitialState makes a checkpoint the initial value of the variables. It holds real values, by variable name.
func SetInitialState(m *ir.Module, state map[string]ir.Tensor) error {
	variables := graph.Variables(m)
	names := lists.Map(variables, func(v *graph.Variable) string { return v.Name })
	if given := slices.Sorted(maps.Keys(state)); !slices.Equal(given, slices.Sorted(slices.Values(names))) {
		return fmt.Errorf("the checkpoint holds %q, but the model's variables are %q; "+
			"use one that \"qtool run --save-state\" wrote for this model", given, names)
	}
	var assignments []*ir.Op
	for _, v := range variables {
		initial, err := storedAs(v.Type(), state[v.Name])
		if err != nil {
			return fmt.Errorf("variable %q: %w", v.Name, err)
		}
		assignments = append(assignments, assignment(v, &ir.Value{Name: v.Name + "/initial", Tensor: initial})...)
	}
	if len(variables) == 0 {
		return nil
	}
	initializer := soleInitializer(m)
	dropAssignments(initializer)
	initializer.Ops = append(initializer.Ops, assignments...)
	return nil
}

// storedAs converts real values to the type of a variable.
func storedAs(want ir.Type, t ir.Tensor) (ir.Tensor, error) {
	want.Dynamic = nil
	isReal := t.DType == ir.Float32 || t.DType == ir.Float64
	switch {
	case !slices.Equal(t.Shape, want.Shape):
		return t, fmt.Errorf("the checkpoint has shape %s; want %s", t.Shape, want.Shape)
	case isReal && !graph.Finite(t.Floats()...):
		return t, errors.New("the checkpoint holds NaN or infinity; want finite values")
	case isReal && want.Quant != nil:
		return ir.Quantize(want, t.Floats()), nil
	case isReal && want.DType == ir.Float32:
		return ir.NewTensor(want.Shape, slices.Clone(t.Floats())), nil
	case want.Quant != nil:
		return t, fmt.Errorf("the checkpoint holds %s; want real values as float32", t.DType)
	case t.DType != want.DType:
		return t, fmt.Errorf("the checkpoint holds %s; want %s", t.DType, want.DType)
	}
	return t.Clone(), nil
}

// dropAssignments removes from an initializer what only serves to set variables.
func dropAssignments(f *ir.Func) {
	if slices.ContainsFunc(f.Ops, func(op *ir.Op) bool { return op.Kind == "READ_VARIABLE" || len(op.Calls) > 0 }) {
		return
	}
	f.Ops = slices.DeleteFunc(f.Ops, func(op *ir.Op) bool { return op.Kind == "ASSIGN_VARIABLE" || op.Kind == "VAR_HANDLE" })
	graph.Prune(f)
}
