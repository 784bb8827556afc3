package runtime

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// State returns a copy of each resource variable that has a value, by name. Quantized ones are given as float32.
// Initializers that have not run yet run first.
func (in *Instance) State(ctx context.Context) (map[string]ir.Tensor, error) {
	if err := in.initializeAll(ctx); err != nil {
		return nil, err
	}
	state := map[string]ir.Tensor{}
	for _, declared := range in.program.variables() {
		switch v := in.variable(declared); {
		case !v.assigned:
		case v.Quant != nil:
			state[declared.Name] = ir.NewTensor(v.Shape, v.Floats()).Clone()
		default:
			state[declared.Name] = v.Clone()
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
	var names []string
	stored := map[*variable]ir.Tensor{}
	for _, declared := range in.program.variables() {
		names = append(names, declared.Name)
		v := in.variable(declared)
		t, given := state[declared.Name]
		if !given && v.assigned {
			return fmt.Errorf("the state lacks the model's variable %q; it has %q", declared.Name, slices.Sorted(maps.Keys(state)))
		}
		if given {
			var err error
			if stored[v], err = store(t, declared.Type()); err != nil {
				return fmt.Errorf("the state's variable %q %w", declared.Name, err)
			}
		}
	}
	if len(stored) < len(state) {
		return fmt.Errorf("the state has the variables %q, but the model only %q", slices.Sorted(maps.Keys(state)), names)
	}
	for v, t := range stored {
		if err := in.assign(v, &t); err != nil {
			return err
		}
	}
	return nil
}

func (in *Instance) variable(declared *graph.Variable) *variable {
	handle := in.declare(declared.Options) // It may add to the variables.
	return in.variables[handle]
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
	if err := checkScales(stored); err != nil {
		return t, err
	}
	if as.Quant != nil {
		return ir.Quantize(stored, t.Floats()), nil
	}
	return ir.Tensor{Type: stored, Data: t.Data}, nil
}

func (in *Instance) initializeAll(ctx context.Context) error {
	in.begin(ctx)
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
