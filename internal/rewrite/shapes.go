package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// ObserveShapes runs m on zeros of the default sizes, and lists up to two different shapes of each value, by its ID.
// The sizes that files declare for dimensions that may change are often mere ones.
func ObserveShapes(ctx context.Context, m *ir.Module, opts runtime.Options) (map[int][]ir.Shape, error) {
	graph.Number(m)
	runnable := CutUnknownTail(m, opts.CanRun)
	program, err := runtime.Compile(runnable, opts)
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
		if _, err := instance.Run(ctx, entry.Func, inputs); err != nil {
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
