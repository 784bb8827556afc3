package plan

import (
	"cmp"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// estimation asks an estimator for the range of a value.
type estimation struct {
	estimator calibrate.Estimator
	value     *ir.Value
}

// estimatorFor returns nil if the consumer, which may be nil, gets the observed extremes of v.
func (p *planner) estimatorFor(consumer *ir.Op, v *ir.Value) calibrate.Estimator {
	producer := p.Producer[v]
	if consumer == nil || consumer.Custom != "" || ops.Named(consumer.Kind).Has(ops.NeedsExtremes) || producer == nil && p.SpareInputs {
		return nil
	}
	return p.Choose(cmp.Or(producer, consumer)).Ranges
}

// runEstimators answers each estimation once, and on all cores, since they take most of a plan's time.
func (p *planner) runEstimators() {
	p.estimates = map[estimation]*Span{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, op := range graph.Ops(p.Module) {
		for _, v := range op.Inputs {
			if !graph.IsFloat(v) || v.Const() || !p.observed(v).finite() {
				continue
			}
			if e := (estimation{p.estimatorFor(op, v), v}); e.estimator != nil && p.estimates[e] == nil {
				span, stats := &Span{}, p.stats.Of(v)
				p.estimates[e] = span
				group.Go(func() error {
					lo, hi := e.estimator.Range(stats)
					*span = Span{float64(lo), float64(hi)}
					return nil
				})
			}
		}
	}
	_ = group.Wait() // None fails.
}
