package fit

import (
	"cmp"
	"context"
	goruntime "runtime"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// function is the part of a quantized function that leads to its layers.
type function struct {
	*ir.Func
	// ops lists the layers and the plain ops that they depend on, and sources the other values that those read.
	ops     []*ir.Op
	sources []*ir.Value
	layers  map[*ir.Op]*layer
	// lastRead is the position in ops of a value's last reader.
	lastRead map[*ir.Value]int
}

// call is one run of a function: the values that are still to be read, and what each layer should give.
type call struct {
	values  map[*ir.Value]ir.Tensor
	targets map[*layer]target
}

func newFunction(f *ir.Func, twins twins, opts Options) *function {
	fn := &function{Func: f, layers: map[*ir.Op]*layer{}, lastRead: map[*ir.Value]int{}}
	needed := map[*ir.Value]bool{}
	for _, op := range slices.Backward(f.Ops) {
		if l := twins.layer(op); l != nil && !opts.Spared[op.Outputs[0].ID] {
			fn.layers[op] = l
		}
		plain := !graph.HasEffects(op) && len(op.Calls) == 0
		if fn.layers[op] != nil || plain && slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return needed[v] }) {
			fn.ops = append(fn.ops, op)
			for _, v := range op.Inputs {
				needed[v] = v != nil && !v.Const()
			}
			for _, v := range op.Outputs {
				delete(needed, v)
			}
		}
	}
	slices.Reverse(fn.ops)
	for i, op := range fn.ops {
		for _, v := range op.Inputs {
			if _, seen := fn.lastRead[v]; !seen && needed[v] {
				fn.sources = append(fn.sources, v)
			}
			fn.lastRead[v] = i
		}
	}
	return fn
}

// liveBytes is the most that a call's values take at once.
func (fn *function) liveBytes(growth func(*ir.Value) float64) int {
	change := make([]int, len(fn.ops)+1)
	hold := func(from int, values []*ir.Value) {
		for _, v := range values {
			bytes := int(growth(v)) * v.Bytes()
			change[from] += bytes
			change[max(fn.lastRead[v], from)+1] -= bytes
		}
	}
	hold(0, fn.sources)
	for i, op := range fn.ops {
		hold(i, op.Outputs)
	}
	live, most := 0, 0
	for _, bytes := range change {
		live += bytes
		most = max(most, live)
	}
	return most
}

func (f *Fitter) workers() int { return cmp.Or(f.Runtime.Threads, goruntime.GOMAXPROCS(0)) }

// walk calls visit with each layer in turn, once the calls hold its input as the layers before it now make it.
func (f *Fitter) walk(ctx context.Context, fn *function, calls []*call, visit func(*layer)) error {
	next := 0
	for i, op := range fn.ops {
		l := fn.layers[op]
		if l == nil || len(calls) == 0 {
			continue
		}
		if _, ready := calls[0].values[l.input()]; !ready {
			if err := f.advance(ctx, fn, calls, next, i); err != nil {
				return err
			}
			next = i
		}
		visit(l)
	}
	return ctx.Err()
}

// advance runs the ops from start up to end on every call, and keeps only the values that later ops read.
func (f *Fitter) advance(ctx context.Context, fn *function, calls []*call, start, end int) error {
	var outputs []*ir.Value
	for _, op := range fn.ops[start:end] {
		outputs = append(outputs, op.Outputs...)
	}
	outputs = slices.DeleteFunc(outputs, func(v *ir.Value) bool { return fn.lastRead[v] < end })
	slice, inputs := graph.Outline(fn.ops[start:end], nil, outputs)
	program, err := runtime.Compile(slice, f.Runtime)
	if err != nil {
		return err
	}
	instances := make([]*runtime.Instance, f.workers())
	errs := make([]error, len(calls))
	inParallel(len(instances), len(calls), func(worker, i int) {
		if instances[worker] == nil {
			instances[worker] = program.NewInstance()
		}
		values, arguments := calls[i].values, make([]ir.Tensor, len(inputs))
		for k, v := range inputs {
			if arguments[k] = values[v]; fn.lastRead[v] < end {
				delete(values, v)
			}
		}
		results, err := instances[worker].Run(ctx, slice.Funcs[0], arguments)
		for k, result := range results {
			values[outputs[k]] = result.Clone()
		}
		errs[i] = err
	})
	return cmp.Or(errs...)
}
