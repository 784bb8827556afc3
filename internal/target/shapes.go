package target

import (
	"context"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// fixShapesOf gives each value the shape that it has when the inputs have their default sizes,
// and then folds the ops that worked shapes out. Embedded runtimes take declared shapes on trust.
func fixShapesOf(m *ir.Module) error {
	open := func(v *ir.Value) bool { return v.Dynamic != nil || v.Unranked }
	if !slices.ContainsFunc(m.Values(), open) {
		return nil
	}
	shapes, err := observeShapes(m)
	if err != nil {
		return fmt.Errorf("running the model on zeros, to learn its shapes: %w", err)
	}
	for _, v := range m.Values() {
		switch seen := shapes[v.ID]; len(seen) {
		case 0: // In a branch that zeros do not take.
			v.Dynamic = nil
		case 1:
			v.Shape, v.Dynamic, v.Unranked = seen[0], nil, false
		}
	}
	return rewrite.Canonicalize(m)
}

// observeShapes lists up to two different shapes of each value, by its ID.
func observeShapes(m *ir.Module) (map[int][]ir.Shape, error) {
	graph.Number(m)
	runnable := rewrite.CutUnknownTail(m, runtime.Options{}.CanRun)
	program, err := runtime.Compile(runnable, runtime.Options{})
	if err != nil {
		return nil, err
	}
	shapes, instance := map[int][]ir.Shape{}, program.NewInstance()
	instance.Observe(func(v *ir.Value, t ir.Tensor) {
		if seen := shapes[v.ID]; len(seen) == 0 || len(seen) == 1 && !slices.Equal(seen[0], t.Shape) {
			shapes[v.ID] = append(seen, slices.Clone(t.Shape))
		}
	})
	for _, entry := range runnable.Entries() {
		var inputs []ir.Tensor
		for _, v := range entry.Func.Inputs {
			if limit := program.Options().Limits.TensorBytes; max(v.Bytes(), 4*v.Shape.Elements()) > limit {
				return nil, fmt.Errorf("the input %q is %s%v, which is over the limit of %d bytes", v.Name, v.DType, v.Shape, limit)
			}
			inputs = append(inputs, zeros(v.Type))
		}
		if _, err := instance.Run(context.Background(), entry.Func, inputs); err != nil {
			return nil, err
		}
	}
	return shapes, nil
}

func zeros(t ir.Type) ir.Tensor {
	if t.DType == ir.String {
		return ir.NewStrings(t.Shape, make([]string, t.Shape.Elements()))
	}
	return ir.Tensor{Type: t, Data: make([]byte, t.Bytes())}
}
