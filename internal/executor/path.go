package executor

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
)

// Activations holds the values of one call of a function that are still to be read.
type Activations map[*ir.Value]ir.Tensor

// Path is some ops of one function, in order, that have no effects.
type Path struct {
	Ops []*ir.Op
	// Sources lists the values that the path reads, and that neither it makes nor are constant.
	Sources []*ir.Value
	// lastRead is the position in Ops of a value's last consumer.
	lastRead map[*ir.Value]int
}

// NewPath returns the path through ops, after which the results are still there.
func NewPath(ops []*ir.Op, results ...*ir.Value) *Path {
	p, known := &Path{Ops: ops, lastRead: map[*ir.Value]int{}}, map[*ir.Value]bool{nil: true}
	for i, op := range append(slices.Clip(ops), &ir.Op{Inputs: results}) {
		for _, v := range op.Inputs {
			if p.lastRead[v] = i; !known[v] && !v.Const() {
				known[v], p.Sources = true, append(p.Sources, v)
			}
		}
		for _, v := range op.Outputs {
			known[v] = true
		}
	}
	return p
}

// LiveBytes is the most that a call's activations take at once.
func (p *Path) LiveBytes(sizes Sizes) float64 {
	change := make([]float64, len(p.Ops)+2)
	hold := func(from int, values []*ir.Value) {
		for _, v := range values {
			bytes := sizes.Growth(v) * float64(v.Bytes())
			change[from] += bytes
			change[max(p.lastRead[v], from)+1] -= bytes
		}
	}
	hold(0, p.Sources)
	for i, op := range p.Ops {
		hold(i, op.Outputs)
	}
	return slices.Max(floats.CumSum(change, change))
}

// Advance runs the ops from start up to end on every call, and keeps only the values that are read later.
// It overwrites the others, so no two calls may share one.
func (p *Path) Advance(ctx context.Context, calls []Activations, start, end int, opts runtime.Options) error {
	var outputs []*ir.Value
	for _, op := range p.Ops[start:end] {
		outputs = append(outputs, op.Outputs...)
	}
	outputs = slices.DeleteFunc(outputs, func(v *ir.Value) bool { return p.lastRead[v] < end })
	m, inputs := graph.Outline(p.Ops[start:end], nil, outputs)
	program, err := runtime.Compile(m, opts)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	for worker, threads := 0, drive.Threads(opts); worker < min(threads, len(calls)); worker++ {
		workers.Go(func() error {
			instance := program.NewInstance()
			var spare [][]byte // Fresh memory costs more than most ops, so a call takes over what the one before it is done with.
			for i := worker; i < len(calls); i += threads {
				results, err := instance.Run(ctx, m.Funcs[0], calls[i].of(inputs))
				if err != nil {
					return err
				}
				for k, result := range results {
					calls[i][outputs[k]] = cloneInto(spare, result)
				}
				spare = spare[:0]
				for v, t := range calls[i] {
					if p.lastRead[v] < end {
						spare = append(spare, t.Data)
						delete(calls[i], v)
					}
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

// cloneInto takes one of the spare buffers for the copy, if one is large enough, and not over twice that.
func cloneInto(spare [][]byte, t ir.Tensor) ir.Tensor {
	at := slices.IndexFunc(spare, func(buffer []byte) bool { return cap(buffer) >= len(t.Data) && cap(buffer) <= 2*len(t.Data) })
	if at < 0 {
		return t.Clone()
	}
	t.Shape, t.Data, spare[at] = slices.Clone(t.Shape), append(spare[at][:0], t.Data...), nil
	return t
}

func (a Activations) of(values []*ir.Value) []ir.Tensor {
	return lists.Map(values, func(v *ir.Value) ir.Tensor { return a[v] })
}
