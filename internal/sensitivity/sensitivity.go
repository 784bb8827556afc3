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

// Site is one source of error: an activation that Disturb changes, or else a constant operand.
type Site struct {
	// ID is that of the activation, or of the first result of the op that has the constant.
	ID int
	// Disturb gets the activation each time that it is made. round counts those times within the sample.
	Disturb func(sample, round int, values []float32)
	// Constant makes what takes the place of the op's Operand.
	Operand  int
	Constant func() ir.Tensor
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
	cursor, err := executor.Start(ctx, m, set, opts)
	if err != nil {
		return nil, err
	}
	sqnrs, positions := slices.Repeat([]float64{metric.MaxSQNR}, len(sites)), cursor.Positions()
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
			return nil, err
		}
		shared := sync.OnceValues(func() (executor.Rest, error) { return cursor.Rest(func(*ir.Module) {}) })
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(drive.Threads(opts))
		for _, i := range stretch {
			if done++; opts.Progress != nil {
				opts.Progress("measuring sensitivity", done, len(order))
			}
			group.Go(func() (err error) {
				sqnrs[i], err = sites[i].measure(ctx, cursor, shared)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	return sqnrs, ctx.Err()
}

func (s Site) measure(ctx context.Context, cursor *executor.Cursor, compile func() (executor.Rest, error)) (float64, error) {
	if s.Disturb == nil {
		compile = func() (executor.Rest, error) { return cursor.Rest(s.replaceConstant) }
	}
	rest, err := compile()
	if err != nil {
		return 0, err
	}
	outputs, sample, round := make([]metric.Output, len(cursor.Outputs[0])), 0, 0
	err = rest(ctx, func(v *ir.Value, t ir.Tensor) {
		if v.ID == s.ID && s.Disturb != nil {
			s.Disturb(sample, round, t.Floats())
			round++
		}
	}, func(got []ir.Tensor) {
		for i, want := range cursor.Outputs[sample] {
			if metric.IsReal(want.Type) {
				outputs[i].Add(want.Shape, metric.Reals(want), metric.Reals(got[i]))
			}
		}
		sample, round = sample+1, 0
	})
	worst := float64(metric.MaxSQNR)
	for i := range outputs {
		worst = min(worst, outputs[i].WorstSQNR())
	}
	return worst, err
}

func (s Site) replaceConstant(m *ir.Module) {
	for _, op := range graph.Ops(m) {
		if len(op.Outputs) > 0 && op.Outputs[0].ID == s.ID {
			op.Inputs[s.Operand] = &ir.Value{Tensor: s.Constant()}
		}
	}
}
