package runtime

import (
	"context"
	"errors"
	"sync"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// plan is what all instances share of a function. It refers to values by their index in slots.
type plan struct {
	f               *ir.Func
	slots           []slotPlan
	steps           []*stepPlan
	inputs, outputs []int
	// foldedBytes is the size of the constants that were computed ahead.
	foldedBytes int
}

type slotPlan struct {
	value *ir.Value
	// constant is the value itself, or the result of folding it, or nil.
	constant *ir.Value
	// owner is the slot whose memory this one shares: itself, unless it is the result of a reshape.
	owner int
	// The steps from first to last need the memory. first is -1 for memory that is not the arena's.
	first, last int
}

type stepPlan struct {
	op *ir.Op
	// view is op as its kernel sees it, with constants in place of folded operands.
	view *ir.Op
	// prepare is nil for an op that was folded.
	prepare kernels.Prepare
	// in holds -1 for an absent operand.
	in, out []int
	// reshapes says that the output is the first input under another shape.
	reshapes bool
	shared   sync.Map
}

// plan makes the plan of a function when it first runs.
func (p *Program) plan(ctx context.Context, f *ir.Func) (*plan, error) {
	p.planning.Lock()
	defer p.planning.Unlock()
	pl, known := p.plans[f]
	if !known {
		return nil, errors.New("the function belongs to another module than the program does")
	}
	if pl == nil {
		constants, err := p.fold(ctx, f)
		if err != nil {
			return nil, err
		}
		pl = p.layOut(f, constants)
		for _, v := range constants {
			pl.foldedBytes += len(v.Data)
		}
		p.plans[f] = pl
	}
	return pl, nil
}

// layOut numbers the values of f and finds their lifetimes.
func (p *Program) layOut(f *ir.Func, constants folded) *plan {
	pl := &plan{f: f}
	index := map[*ir.Value]int{nil: -1}
	for i, v := range f.Values() {
		index[v] = i
		pl.slots = append(pl.slots, slotPlan{value: v, constant: constants.of(v), owner: i, first: -1})
	}
	use := func(values []*ir.Value, at int) []int {
		slots := make([]int, len(values))
		for i, v := range values {
			if slots[i] = index[v]; v != nil {
				pl.slots[pl.slots[slots[i]].owner].last = at
			}
		}
		return slots
	}
	pl.inputs = use(f.Inputs, 0)
	for at, op := range f.Ops {
		s := &stepPlan{op: op, view: constants.view(op), in: use(op.Inputs, at), out: use(op.Outputs, at), reshapes: reshapes(op)}
		pl.steps = append(pl.steps, s)
		if len(op.Outputs) > 0 && constants[op.Outputs[0]] != nil {
			continue
		}
		s.prepare = p.options.kernel(op)
		for _, out := range s.out {
			if s.reshapes {
				pl.slots[out].owner = pl.slots[s.in[0]].owner
			} else {
				pl.slots[out].first = at
			}
		}
	}
	pl.outputs = use(f.Outputs, len(f.Ops))
	return pl
}

func reshapes(op *ir.Op) bool {
	return ops.Named(op.Kind).Has(ops.Reshapes) && len(op.Outputs) == 1 &&
		!op.Inputs[0].State && op.Inputs[0].DType == op.Outputs[0].DType
}
