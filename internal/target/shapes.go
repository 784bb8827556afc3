package target

import (
	"context"
	"fmt"
	"slices"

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
	shapes, err := rewrite.ObserveShapes(context.Background(), m, runtime.Options{})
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
