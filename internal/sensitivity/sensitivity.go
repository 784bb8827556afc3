// Package sensitivity measures what an error at one site of a float model does to its outputs. The search for a mixed
// precision and the diagnosis of a finished file both rank their layers by it.
package sensitivity

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"golang.org/x/sync/errgroup"
)

// Site is one source of error: an activation that Disturb changes, or else a change of some ops.
type Site struct {
	// ID is that of the activation, or of the first result of the first op that changes.
	ID int
	// Disturb gets the activation each time that it is made. round counts those times within the sample.
	Disturb func(sample, round int, values []float32)
	// Edit changes a clone of the ops that are still to run, in which values have their IDs.
	Edit func(*ir.Module)
}

// WithConstant is the site of the op that makes a value, if one of its operands is what constant makes.
func WithConstant(id, operand int, constant func() ir.Tensor) Site {
	return Site{ID: id, Edit: func(m *ir.Module) {
		for _, op := range graph.Ops(m) {
			if len(op.Outputs) > 0 && op.Outputs[0].ID == id {
				op.Inputs[operand] = &ir.Value{Tensor: constant()}
			}
		}
	}}
}

// Samples is how many samples the budgets of work and memory allow for so many sites.
func Samples(m *ir.Module, sizes executor.Sizes, sites int) int {
	const least, most = 4, 64 // A ranking needs the error to within a few decibels only.
	bytes := 0.0
	for _, entry := range m.Entries() {
		f := entry.Func
		bytes = max(bytes, 2*executor.NewPath(f.Ops, f.Outputs...).LiveBytes(sizes)) // The outputs are kept throughout.
	}
	return min(executor.Samples(sizes.Work(m), sites, least, most), executor.Cached(bytes))
}

// Measure gives, for each site, the worst SQNR of the outputs if it alone errs. Where the task's own outputs would
// mislead, it takes those of [metric.Faithful].
func Measure(ctx context.Context, m *ir.Module, task string, set *dataset.Set, sites []Site, opts runtime.Options) ([]float64, error) {
	if faithful := metric.Faithful(m, task); faithful != m {
		m, set = faithful, drive.Rebind(dataset.Data{set}, faithful)[0]
	}
	outputs := make([][]metric.Output, len(sites))
	sqnrs := slices.Repeat([]float64{metric.MaxSQNR}, len(sites))
	return sqnrs, each(ctx, m, set, sites, opts, func(site int, want, got []ir.Tensor, last bool) {
		if outputs[site] == nil {
			outputs[site] = make([]metric.Output, len(want))
		}
		for i := range want {
			if metric.IsReal(want[i].Type) {
				outputs[site][i].Add(want[i].Shape, metric.Reals(want[i]), metric.Reals(got[i]))
			}
		}
		if last {
			for i := range want {
				sqnrs[site] = min(sqnrs[site], outputs[site][i].WorstSQNR())
			}
			outputs[site] = nil
		}
	})
}

// Divergences gives, for each site, the mean KL divergence of a language model's logits if it alone errs.
func Divergences(ctx context.Context, m *ir.Module, set *dataset.Set, sites []Site, opts runtime.Options) ([]float64, error) {
	means := make([]float64, len(sites))
	return means, each(ctx, m, set, sites, opts, func(site int, want, got []ir.Tensor, _ bool) {
		float, other, size := want[0].Floats(), got[0].Floats(), metric.Result{Tensor: want[0]}.Width()
		for start := 0; start < len(float); start += size {
			divergence, _ := metric.Divergence(float[start:][:size], other[start:][:size])
			means[site] += divergence / float64(set.Len()*len(float)/size)
		}
	})
}

// each shows see the outputs of every sample in turn, without a site's error and with it. Sites run side by side.
func each(ctx context.Context, m *ir.Module, set *dataset.Set, sites []Site, opts runtime.Options, see func(site int, want, got []ir.Tensor, last bool)) error {
	cursor, err := executor.Start(ctx, m, set, opts)
	if err != nil {
		return err
	}
	positions := cursor.Positions()
	var order []int
	for i, site := range sites {
		if _, reached := positions[site.ID]; reached {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(positions[sites[a].ID], positions[sites[b].ID]) })

	// The sites of a stretch share a program, and so its packed weights. More stretches would save little more.
	const stretches = 8
	done := 0
	for stretch := range slices.Chunk(order, len(order)/stretches+1) {
		if err := cursor.Advance(ctx, positions[sites[stretch[0]].ID]); err != nil {
			return err
		}
		shared := sync.OnceValues(func() (executor.Rest, error) { return cursor.Rest(func(*ir.Module) {}) })
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(drive.Threads(opts))
		for _, i := range stretch {
			if done++; opts.Progress != nil {
				opts.Progress("measuring sensitivity", done, len(order))
			}
			group.Go(func() error {
				return sites[i].run(ctx, cursor, shared, func(sample int, got []ir.Tensor) {
					see(i, cursor.Outputs[sample], got, sample == set.Len()-1)
				})
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s Site) run(ctx context.Context, cursor *executor.Cursor, compile func() (executor.Rest, error), done func(sample int, got []ir.Tensor)) error {
	var change func(*ir.Value, ir.Tensor)
	sample, round := 0, 0
	if s.Disturb == nil {
		compile = func() (executor.Rest, error) { return cursor.Rest(s.Edit) }
	} else {
		change = func(v *ir.Value, t ir.Tensor) {
			if v.ID == s.ID {
				s.Disturb(sample, round, t.Floats())
				round++
			}
		}
	}
	rest, err := compile()
	if err != nil {
		return err
	}
	return rest(ctx, change, func(got []ir.Tensor) {
		done(sample, got)
		sample, round = sample+1, 0
	})
}
