package executor

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Cursor holds the samples of a set at one op of the entry that they feed, so that the rest can be run many times.
// A model with state is the exception: a change in it outlasts the sample, so its cursor stays at the start.
type Cursor struct {
	// Outputs holds what the whole model gave, by sample and by output port.
	Outputs [][]ir.Tensor

	set    *dataset.Set
	module *ir.Module
	ports  drive.Ports
	opts   runtime.Options
	// path is nil for a model with state.
	path  *Path
	calls []Activations
	at    int
}

// Start runs the samples once, and returns a cursor at the first op.
func Start(ctx context.Context, m *ir.Module, set *dataset.Set, opts runtime.Options) (*Cursor, error) {
	program, err := runtime.Compile(m, opts)
	if err != nil {
		return nil, err
	}
	c := &Cursor{set: set, module: m, opts: opts, Outputs: make([][]ir.Tensor, set.Len()), calls: make([]Activations, set.Len())}
	if c.ports, err = drive.Find(set, program); err != nil {
		return nil, err
	}
	if f := c.ports.Func; !set.Ordered() && !slices.ContainsFunc(f.Ops, graph.HasEffects) {
		c.path = NewPath(f.Ops, c.ports.Outputs...)
	}
	start := func(instances []*runtime.Instance) func(drive.Result) error {
		inputs := Activations{}
		instances[0].Observe(func(v *ir.Value, t ir.Tensor) {
			if c.path != nil && slices.Contains(c.ports.Inputs, v) {
				inputs[v] = t.Clone()
			}
		})
		return func(r drive.Result) error {
			for _, t := range r.Outputs[0] {
				c.Outputs[r.Index] = append(c.Outputs[r.Index], t.Clone())
			}
			c.calls[r.Index], inputs = inputs, Activations{}
			return nil
		}
	}
	return c, drive.Run(ctx, set, []*runtime.Program{program}, drive.Job{Stage: "recording", Start: start})
}

// Positions tells, by ID, how far the cursor may go if a value is still to be made. It lacks those that no sample makes.
func (c *Cursor) Positions() map[int]int {
	positions := map[int]int{}
	for _, v := range c.ports.Inputs {
		positions[v.ID] = 0
	}
	for i, op := range slices.Backward(c.ports.Func.Ops) {
		for _, v := range slices.Concat(op.Outputs, (&ir.Module{Funcs: graph.Reachable(op.Calls...)}).Values()) {
			positions[v.ID] = i
		}
	}
	return positions
}

// Advance moves the cursor forward to a position.
func (c *Cursor) Advance(ctx context.Context, to int) error {
	from := c.at
	if c.path == nil || to == from {
		return nil
	}
	c.at = to
	return c.path.Advance(ctx, c.calls, from, to, c.opts)
}

// Rest runs each sample in turn from a cursor to the end, on the caller's thread. change is as for
// [runtime.Instance.Intercept], and done gets each sample's outputs. It serves until the cursor moves.
type Rest func(ctx context.Context, change func(*ir.Value, ir.Tensor), done func(outputs []ir.Tensor)) error

// Rest compiles the ops from the cursor on, after edit has seen a clone of them, in which values have their IDs.
func (c *Cursor) Rest(edit func(*ir.Module)) (Rest, error) {
	m, inputs, opts := c.module.Clone(), []*ir.Value(nil), c.opts
	if c.path != nil {
		m, inputs = graph.Outline(c.path.Ops[c.at:], nil, c.ports.Outputs)
	}
	edit(m)
	opts.Threads, opts.Progress = 1, nil
	program, err := runtime.Compile(m, opts)
	return func(ctx context.Context, change func(*ir.Value, ir.Tensor), done func([]ir.Tensor)) error {
		if c.path == nil {
			return drive.Run(ctx, c.set, []*runtime.Program{program}, drive.Job{Start: func(in []*runtime.Instance) func(drive.Result) error {
				in[0].Intercept(change)
				return func(r drive.Result) error { done(r.Outputs[0]); return nil }
			}})
		}
		instance := program.NewInstance()
		instance.Intercept(change)
		for _, call := range c.calls {
			outputs, err := instance.Run(ctx, m.Funcs[0], call.of(inputs))
			if err != nil {
				return err
			}
			done(outputs)
		}
		return nil
	}, err
}
