package runtime

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// Instance holds the working memory and the state of one running copy of a program.
// It is not safe for concurrent use.
type Instance struct {
	program *Program
	frames  map[*ir.Func]*frame
	scratch []byte
	// memory counts what the instance keeps for good: scratch, state and folded constants.
	memory account

	variables   []*variable
	handles     map[[2]string]int32
	tables      map[int32]*table
	initialized map[*ir.Func]bool

	observer func(*ir.Value, ir.Tensor)
	// intercepts says that the observer may change what it sees.
	intercepts bool
	profiler   func(*ir.Op, time.Duration)

	// These last for one call of Run.
	ctx       context.Context
	loopSteps int
	threads   int
}

// NewInstance returns an instance in its initial state.
func (p *Program) NewInstance() *Instance {
	return &Instance{
		program: p, frames: map[*ir.Func]*frame{}, memory: account{budget: &budget{limit: p.options.Limits.ArenaBytes}},
		handles: map[[2]string]int32{}, tables: map[int32]*table{}, initialized: map[*ir.Func]bool{},
	}
}

func (in *Instance) newAccount() account { return account{budget: in.memory.budget} }

// Run calls a function of the program. Inputs and results are in the function's order, with the element types
// and quantization that it declares. Inputs may have other shapes than it declares, as far as its ops allow.
// The results last until the next call. They may be its inputs, at the cost of an allocation.
func (in *Instance) Run(ctx context.Context, f *ir.Func, inputs []ir.Tensor) ([]ir.Tensor, error) {
	in.begin(ctx)
	fr, err := in.frame(f)
	if err != nil {
		return nil, err
	}
	for i, t := range inputs {
		if err := checkContents(t); err != nil {
			return nil, fmt.Errorf("%s: %w", in.nameOf(f), placeIn(err, "input", i, nil))
		}
		if overlaps(t.Data, fr.arena) { // The caller feeds back a result, which this run must not overwrite.
			fr.outgrown = true
		}
	}
	results, err := fr.run(inputs)
	if err != nil {
		return nil, err
	}
	copies := in.newAccount() // Callers copy the results, and a function may return one tensor any number of times.
	defer copies.release()
	for _, t := range results {
		if err := copies.reserve(len(t.Data)); err != nil {
			return nil, fmt.Errorf("%s: a copy of its results %w", in.nameOf(f), err)
		}
	}
	return results, nil
}

func (in *Instance) begin(ctx context.Context) {
	in.ctx, in.loopSteps, in.threads = ctx, 0, kernels.AllowedThreads(ctx)
}

// Observe has later runs show every value that is not a constant to see as it is made, function inputs too,
// and once for each time that a function is called. Values inside a fused float LSTM, and its states, are shown
// at each time step. The tensor must not be changed, and lasts only for the call. nil ends the observation.
func (in *Instance) Observe(see func(v *ir.Value, t ir.Tensor)) {
	in.observer, in.intercepts = see, false
}

// Intercept is like [Instance.Observe], but change may overwrite the tensor's data, and the ops that use the value
// then see that. No other value changes with it. Values that depend on constants alone are left out.
func (in *Instance) Intercept(change func(v *ir.Value, t ir.Tensor)) {
	in.observer, in.intercepts = change, true
}

// Profile has later runs report how long each op took, including any functions that it called.
// nil ends the reports.
func (in *Instance) Profile(report func(op *ir.Op, took time.Duration)) { in.profiler = report }

// Reset returns all state to what it was in a new instance.
func (in *Instance) Reset() {
	in.ResetRecurrent()
	clear(in.initialized)
	for _, v := range in.variables {
		v.assigned = false
	}
}

// ResetRecurrent sets the state tensors of fused recurrent ops to zero, and leaves resource variables alone.
func (in *Instance) ResetRecurrent() {
	for _, fr := range in.frames {
		fr.resetStates()
	}
}

func (in *Instance) frame(f *ir.Func) (*frame, error) {
	if in.frames[f] == nil {
		pl, err := in.program.plan(in.ctx, f)
		if err != nil {
			return nil, err
		}
		if err := in.memory.reserve(pl.foldedBytes); err != nil {
			return nil, fmt.Errorf("%s: computing its constants %w", in.nameOf(f), err)
		}
		in.frames[f] = in.newFrame(pl)
	}
	return in.frames[f], nil
}

// call runs a function for an op. The verifier has ruled out recursion, and bounded the depth.
func (in *Instance) call(f *ir.Func, arguments []ir.Tensor) ([]ir.Tensor, error) {
	fr, err := in.frame(f)
	if err != nil {
		return nil, err
	}
	return fr.run(arguments)
}

func (in *Instance) nameOf(f *ir.Func) string {
	if f.Name == "" {
		return fmt.Sprintf("function %d", max(slices.Index(in.program.module.Funcs, f), 0))
	}
	return fmt.Sprintf("function %q", f.Name)
}
