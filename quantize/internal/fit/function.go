package fit

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// function is the layers of a quantized function, and the path through them and the plain ops that they depend on.
type function struct {
	*executor.Path
	name   string
	layers map[*ir.Op]*layer
}

// call is one run of a function: the values that are still to be read, and what each layer should give.
type call struct {
	values  executor.Activations
	targets map[*layer]target
}

func newFunction(f *ir.Func, twins twins, spared []int) *function {
	layers, needed := map[*ir.Op]*layer{}, map[*ir.Value]bool{}
	var ops []*ir.Op
	for _, op := range slices.Backward(f.Ops) {
		if l := twins.layer(op); l != nil && !slices.Contains(spared, op.Outputs[0].ID) {
			layers[op] = l
		}
		plain := !graph.HasEffects(op) && len(op.Calls) == 0
		if layers[op] != nil || plain && slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return needed[v] }) {
			ops = append(ops, op)
			for _, v := range op.Inputs {
				needed[v] = true
			}
		}
	}
	slices.Reverse(ops)
	return &function{executor.NewPath(ops), f.Name, layers}
}

// walk calls visit with each layer in turn, once the calls hold its input as the layers before it now make it.
func (fn *function) walk(ctx context.Context, calls []*call, opts runtime.Options, visit func(*layer)) error {
	cache := lists.Map(calls, func(c *call) executor.Activations { return c.values })
	next := 0
	for i, op := range fn.Ops {
		l := fn.layers[op]
		if l == nil || len(calls) == 0 {
			continue
		}
		if _, ready := cache[0][l.input()]; !ready {
			if err := fn.Advance(ctx, cache, next, i, opts); err != nil {
				return err
			}
			next = i
		}
		visit(l)
	}
	return ctx.Err()
}
