package quantize

import (
	"context"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// job is one call of [Run].
type job struct {
	ctx context.Context
	Options
	// reference is the float model with the inputs, outputs and state that the result will have.
	// source is its canonical form, and simplified that after the rewrites that need no data.
	reference, source, simplified *ir.Module
	// raw holds all calibration samples, and clean those that are no outliers.
	raw, clean *samples
	result     *Result
	trials     []Trial
	// stage is put before what progress reports say.
	stage string
}

// Run quantizes a float model. The data may be nil if the options hold statistics, or the scheme needs none.
// A missed budget or target rule is no error: see [Result.Missed].
func Run(ctx context.Context, model *ir.Module, data dataset.Data, opts Options) (*Result, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	j := &job{ctx: ctx, Options: opts, result: &Result{}}
	if report := opts.Runtime.Progress; report != nil {
		j.Runtime.Progress = func(stage string, done, total int) { report(j.stage+stage, done, total) }
	}
	if err := j.prepare(model, data); err != nil {
		return nil, err
	}
	winner, err := j.choose()
	if err != nil {
		return nil, err
	}
	final, err := j.build(winner.recipe, j.samplesFor(winner.recipe), j.AfterPass)
	if err != nil {
		return nil, err
	}
	if err := j.finish(final, winner); err != nil {
		return nil, err
	}
	return j.result, nil
}

// prepare makes the modules that all candidates start from.
func (j *job) prepare(model *ir.Module, data dataset.Data) error {
	if err := j.checkInputs(model, data); err != nil {
		return err
	}
	j.reference, j.raw = model.Clone(), &samples{data: data}
	j.result.Warnings = append(j.result.Warnings, data.Warnings()...)
	if j.InitialState != nil {
		if err := rewrite.SetInitialState(j.reference, j.InitialState); err != nil {
			return err
		}
	}
	for _, step := range []func() error{j.canonicalize, j.checkStats, j.keepComposites, j.adapt, j.checkSaveRestore} {
		if err := step(); err != nil {
			return err
		}
	}
	_, err := j.Recipe.pins(j.source)
	return err
}

func (j *job) canonicalize() error {
	j.source = j.reference.Clone()
	return rewrite.Run(j.source, rewrite.Canonical, j.AfterPass)
}
