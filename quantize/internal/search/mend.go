package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/transform/norms"
)

// Mended is the reason of the rules that mend a damaged result.
const Mended = "widened, since int8 damaged the model"

// mayMend reports whether the user has left it to the search to go beyond int8.
func (s *searcher) mayMend() bool {
	return s.AnyScheme && !s.Settled && s.Effort != "fast" && !s.HasBudget() && s.HeldOut != nil && floatPorts(s.prepared.Recipe) &&
		!slices.ContainsFunc(s.raw.all, (*dataset.Set).Random)
}

func floatPorts(r recipe.Recipe) bool {
	return !r.IntegerOnly() && r.Input == ir.Float32 && r.Output == ir.Float32
}

// damaged is true of outputs under 20 dB, unless the task shows no harm.
func damaged(original *compare.Report) bool {
	// The error about an output's mean is a stricter figure than its SQNR. A little under 20 dB there, int8 stays, with a warning.
	const lenience = 5
	r := *original
	r.Outputs = slices.Clone(r.Outputs)
	for i, o := range r.Outputs {
		if v := o.Variation; v != nil && r.Task != "language" {
			r.Outputs[i].Variation = &compare.Variation{SQNR: v.SQNR + lenience, SQNRLow: v.SQNRLow + lenience, SQNRHigh: v.SQNRHigh + lenience}
		}
	}
	r.Judge(compare.Budget{})
	inexact := slices.ContainsFunc(r.Outputs, func(o compare.Output) bool { return !o.ByTask || o.ShareEqual != nil })
	if _, high := r.WorstInterval(); r.Damage != "" && (inexact || sqnrMisleads(&r) || r.Soundness() < metric.RuinedSQNR) {
		return true
	} else if high >= metric.SoundSQNR && (r.Damage == "" || r.WorstSQNR() >= metric.SoundSQNR) || sqnrMisleads(&r) {
		return false
	}
	return !showsNoHarm(&r)
}

func sqnrMisleads(r *compare.Report) bool {
	return metric.TaskNamed(r.Task).Misleading && r.Task != "language"
}

// showsNoHarm asks for labels that rule out damage or, without any, for nearly the very answers of the float model.
func showsNoHarm(r *compare.Report) bool {
	const share = 0.2 // of what is tolerated
	return r.Grade == "good" && (len(r.Metrics) > 0 || !slices.ContainsFunc(r.AgainstFloat, func(m compare.Metric) bool {
		tolerated := metric.Figures[m.Name].Tolerated
		return tolerated > 0 && m.Drop()+m.DropError() > share*tolerated
	}))
}

// mend gives the search the budget that ends the damage.
func (s *searcher) mend(c *Candidate) {
	s.Damaged = c
	if budgeted, known := c.Report.Budgeted(); known && (sqnrMisleads(c.Report) || c.sqnr() >= metric.SoundSQNR) {
		s.MaxDrop = new(cmp.Or(metric.Figures[budgeted.Name].Tolerated/2, 1))
	} else {
		s.MinSQNR = new(float64(metric.SoundSQNR))
	}
}

// glance builds the model plainly on a few samples, and returns that if it has outlier tokens.
func (s *searcher) glance(ctx context.Context, r recipe.Recipe) (*pipeline.Build, error) {
	const enough = 8
	if s.prepared.Stored != nil || !slices.ContainsFunc(graph.Ops(s.prepared.Float), func(op *ir.Op) bool { return op.Kind == "RSQRT" }) {
		return nil, nil
	}
	b, err := s.prepared.With(r.Only(recipe.Simplify|recipe.TightRanges)).On(drive.Spread(s.raw.fitted, enough), true).Until(ctx, pipeline.Transform)
	if err != nil || !norms.HaveOutlierTokens(b.Float, b.Stats) {
		return nil, err
	}
	return &b, nil
}

// shortcut spares a model with outlier tokens the search in int8, if it is damaged at a glance, and dynamic is sound.
func (s *searcher) shortcut(ctx context.Context, glanced pipeline.Build) error {
	const enough = 16
	few := *s
	few.HeldOut = drive.Spread(s.HeldOut, enough)
	c, err := few.tryOne(ctx, glanced)
	if err != nil || !damaged(c.Report) {
		return err
	}
	few = *s
	few.mend(c)
	if s.dynamic, err = s.inDynamic(ctx); s.dynamic == nil || err != nil {
		return err
	}
	dynamic, err := few.settleDynamic(ctx, s.dynamic, true)
	if dynamic != nil {
		*s = *dynamic
		s.settled = true
	}
	return err
}

// inDynamic searches in the scheme dynamic, up to any budget. It returns nil where the recipe rules that out.
func (s *searcher) inDynamic(ctx context.Context) (*searcher, error) {
	if s.dynamic != nil {
		return s.dynamic, nil
	}
	d := &searcher{Options: s.Options, prepared: s.prepared.Restart(), label: s.label, held: s.held, outlierTokens: s.outlierTokens}
	r := &d.prepared.Recipe
	if s.Settled || !r.Calibrated() || !floatPorts(*r) || r.Numbered() || r.AsksForIntegers() {
		return nil, nil
	}
	d.prepared.Watch, d.prepared.Runtime, d.prepared.Stored, d.AnyScheme = nil, s.prepared.Runtime, nil, false
	r.SchemeName, r.Scheme, r.Ranges = "dynamic", recipe.Schemes["dynamic"], ""
	var err error
	if d.prepared, err = d.prepared.Until(ctx, pipeline.Simplify); err == nil {
		_, err = d.choose(ctx)
	}
	if err != nil || d.Winner == nil {
		return nil, err
	}
	return d, nil
}

// settleDynamic returns a copy of the dynamic search that meets the budget of s, or nil. If it may, it widens ops for that.
func (s *searcher) settleDynamic(ctx context.Context, dynamic *searcher, widens bool) (_ *searcher, err error) {
	d := *dynamic
	if d.Budget, d.Damaged = s.Budget, s.Damaged; widens && !d.settles(d.Winner.Report) {
		d.Winner, err = d.promote(ctx, d.Winner, nil)
	}
	if err != nil || !d.settles(d.Winner.Report) || d.excess(d.Winner.Cost) > 0 {
		return nil, err
	}
	d.Unwidened = s.Unwidened
	return &d, nil
}
