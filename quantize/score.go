package quantize

import (
	"context"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/verdict"
)

// score runs the model as it was read back, reports on the best samples at hand, and words the verdict.
func (r *Result) score(ctx context.Context, facts verdict.Run, opts Options) (err error) {
	b := facts.Final
	r.Model, r.Bytes = b.File, len(b.File)
	var costing sync.WaitGroup // It may run both models, on one core.
	costing.Go(func() { r.Cost = b.Recipe.Target.Cost(b.Written, len(b.File), facts.Float) })
	defer costing.Wait()
	for _, port := range graph.Ports(b.Written) {
		r.Ports = append(r.Ports, Port{port.Signature, port.Name, port.Input, port.Value.DType, port.Value.Scale(), int(port.Value.ZeroPoint())})
	}
	run := func(m *ir.Module, on dataset.Data, layers bool) (*compare.Report, error) {
		comparing := opts.comparing()
		comparing.Layers = layers
		return compare.Run(ctx, b.Reference, m, on, comparing)
	}
	// The check is of the written file on calibration samples, whatever else is scored. For a large model it would
	// outlast a fast calibration, so it has only a small share of the budget.
	const share, least, most = 128, 8, 24
	scored := drive.Spread(b.Samples, executor.Samples(executor.SizesOf(b.Float, b.Stats).Work(b.Float), share, least, most))
	if facts.Check, facts.Eval = (&compare.Report{}), opts.Eval; len(scored) > 0 {
		if facts.Check, err = run(b.Written, scored, opts.Layers && len(opts.Eval) == 0 && facts.Winner == nil); err != nil {
			return err
		}
	}
	switch {
	case len(opts.Eval) > 0:
		r.ScoredOn, scored = "evaluation", opts.Eval
		if len(b.Splits) > 0 {
			scored = drive.Rebind(scored, b.Reference)
		}
		r.Accuracy, err = run(b.Written, scored, opts.Layers)
	case facts.Winner != nil:
		if r.ScoredOn, scored, r.Accuracy = "held-out", facts.HeldOut, facts.Winner.Report; opts.Layers {
			r.Accuracy, err = run(facts.Winner.Quantized, scored, true)
		}
	case len(scored) > 0:
		r.ScoredOn, r.Accuracy = "calibration", facts.Check
	}
	if err != nil {
		return err
	}
	costing.Wait()
	facts.Cost, facts.Accuracy, r.Inputs = r.Cost, r.Accuracy, inputRanges(b, facts.Check.Inputs)
	facts.Advise = func() string {
		if opts.sweep != nil {
			return "`qtool quantize` gives advice"
		} else if facts.Decoder != nil {
			return verdict.AdviseDecoder(facts)
		} else if language.Texts(facts.Model, scored) != nil {
			return "a language model suits the scheme dynamic best, so run again with `--scheme dynamic`"
		}
		return adviser{opts, facts, scored}.advise(ctx)
	}
	v := verdict.Of(facts)
	r.Notes, r.Warnings, r.Missed, r.dropsIn = v.Notes, v.Warnings, v.Missed, v.Sound && !v.ChangesInterface
	if r.Widening != nil {
		r.Widening.SamplesNeeded = v.SamplesNeeded
	}
	return ctx.Err()
}

// inputRanges widens the ranges that some samples gave the inputs to those of all, where statistics have them.
func inputRanges(b pipeline.Build, inputs []compare.Input) []compare.Input {
	inputs = slices.Clone(inputs)
	for _, port := range graph.Ports(b.Float) {
		at := slices.IndexFunc(inputs, func(in compare.Input) bool { return in.Name == port.Name || in.Name == port.Signature+"/"+port.Name })
		if b.Stats == nil || !port.Input || at < 0 || port.Value.Origin != nil {
			continue
		}
		if s := b.Stats.Of(port.Value); s != nil {
			inputs[at].Min, inputs[at].Max = min(inputs[at].Min, s.Min), max(inputs[at].Max, s.Max)
		}
	}
	return inputs
}
