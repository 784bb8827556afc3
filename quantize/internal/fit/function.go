package fit

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// function is the layers of a quantized function, and the path through them and the plain ops that they depend on.
type function struct {
	*executor.Path
	name     string
	layers   map[*ir.Op]*layer
	expanded map[**ir.Value]*ir.Value
}

// call is one run of a function: the values that are still to be read, and what each layer should give.
type call struct {
	values  executor.Activations
	targets map[*layer]target
}

// newFunction has the layers read their expanded weights as constants, which no call then has to keep, until restore is called.
func newFunction(f *ir.Func, twins twins, spared []int) *function {
	layers, needed, links := map[*ir.Op]*layer{}, map[*ir.Value]bool{}, graph.Link(f)
	expanded := map[**ir.Value]*ir.Value{}
	var path []*ir.Op
	for _, op := range slices.Backward(f.Ops) {
		if l := twins.layer(links, op); l != nil && !slices.Contains(spared, op.Outputs[0].ID) {
			if layers[op] = l; l.expansion != nil {
				op.Inputs = slices.Grow(op.Inputs, 1) // A bias may be added, which must not move the operands.
				operand := &op.Inputs[ops.Named(op.Kind).Find(ops.Weights)]
				expanded[operand], *operand = *operand, l.weights()
			}
		}
		plain := !graph.HasEffects(op) && len(op.Calls) == 0
		if layers[op] != nil || plain && slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return needed[v] }) {
			path = append(path, op)
			for _, v := range op.Inputs {
				needed[v] = true
			}
		}
	}
	slices.Reverse(path)
	return &function{executor.NewPath(path), f.Name, layers, expanded}
}

func (fn *function) restore() {
	for operand, v := range fn.expanded {
		*operand = v
	}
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
