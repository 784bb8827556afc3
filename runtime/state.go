package runtime

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// State returns a copy of each resource variable that has a value, by name. Quantized ones are given as float32.
// Initializers that have not run yet run first.
func (in *Instance) State(ctx context.Context) (map[string]ir.Tensor, error) {
	if err := in.initializeAll(ctx); err != nil {
		return nil, err
	}
	state := map[string]ir.Tensor{}
	for _, v := range in.variables {
		switch {
		case !v.assigned:
		case v.Quant != nil:
			state[v.name] = ir.NewTensor(slices.Clone(v.Shape), v.Floats()).Clone()
		default:
			state[v.name] = v.Clone()
		}
	}
	return state, nil
}

// SetState gives the resource variables the values that [Instance.State] returned, for this model or for one
// that differs from it only in quantization. It changes none unless all fit.
func (in *Instance) SetState(ctx context.Context, state map[string]ir.Tensor) error {
	if err := in.initializeAll(ctx); err != nil {
		return err
	}
	types := in.variableTypes()
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if _, known := types[name]; !known {
			return fmt.Errorf("the state has a variable %q, which the model lacks; the model has %q", name, slices.Sorted(maps.Keys(types)))
		}
	}
	stored := map[string]ir.Tensor{}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		t, given := state[name]
		if !given && in.variables[in.declare(name)].assigned {
			return fmt.Errorf("the state lacks the model's variable %q; it has %q", name, slices.Sorted(maps.Keys(state)))
		}
		if given {
			var err error
			if stored[name], err = store(t, types[name]); err != nil {
				return fmt.Errorf("the state's variable %q %w", name, err)
			}
		}
	}
	for name, t := range stored {
		in.variables[in.declare(name)].assign(&t)
	}
	return nil
}

// store converts real values to a variable's type.
func store(t ir.Tensor, as ir.Type) (ir.Tensor, error) {
	if err := checkContents(t); err != nil {
		return t, err
	}
	want, shape := as.DType, as.Shape
	if as.Quant != nil {
		want = ir.Float32
	}
	if as.Dynamic != nil {
		shape = as.Dynamic
	}
	if t.DType != want || !slices.EqualFunc(t.Shape, shape, func(size, want int) bool { return size == want || want < 0 }) {
		return t, fmt.Errorf("is %s%v; the model wants %s%v", t.DType, t.Shape, want, shape)
	}
	stored := ir.Type{DType: as.DType, Shape: slices.Clone(t.Shape), Quant: as.Quant}
	if as.Quant != nil {
		return ir.Quantize(stored, t.Floats()), nil
	}
	return ir.Tensor{Type: stored, Data: t.Data}, nil
}

// variableTypes gives the type in which each variable is read. For one that no function reads through a handle
// of its own, that is the type in which it is assigned.
func (in *Instance) variableTypes() map[string]ir.Type {
	assigned, read := map[string]ir.Type{}, map[string]ir.Type{}
	for _, v := range in.variables {
		if v.assigned {
			assigned[v.name] = v.Type
		}
	}
	names := map[*ir.Value]string{}
	for _, f := range in.program.module.Funcs {
		for _, op := range f.Ops {
			name, named := names[op.Input(0)]
			switch {
			case op.Kind == "VAR_HANDLE" && len(op.Outputs) > 0:
				names[op.Outputs[0]] = variableName(op)
			case named && op.Kind == "ASSIGN_VARIABLE":
				assigned[name] = op.Inputs[1].Type
			case named && op.Kind == "READ_VARIABLE" && len(op.Outputs) > 0 && !op.Outputs[0].Unranked:
				read[name] = op.Outputs[0].Type
			}
		}
	}
	maps.Copy(assigned, read)
	return assigned
}

func (in *Instance) initializeAll(ctx context.Context) error {
	in.ctx, in.loopSteps = ctx, 0
	for _, f := range in.program.module.Funcs {
		for _, op := range f.Ops {
			if op.Kind != "CALL_ONCE" {
				continue
			}
			if err := in.initialize(op.Calls[0]); err != nil {
				return err
			}
		}
	}
	return nil
}
