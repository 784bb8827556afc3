package quantize

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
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
	for _, step := range []func() error{j.canonicalize, j.checkStats, j.adapt, j.checkSaveRestore} {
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

func (j *job) checkStats() error {
	if j.Stats == nil {
		return nil
	}
	err := j.Stats.Check(j.source)
	if err != nil && j.InitialState != nil {
		return errors.New("the statistics are not of this model as --restore-state starts it; give --data in place of --stats")
	}
	return err
}

func (j *job) checkInputs(model *ir.Module, data dataset.Data) error {
	if err := graph.RequireFloat(model); err != nil {
		return err
	}
	if slices.ContainsFunc(model.Values(), func(v *ir.Value) bool { return v.Quant != nil }) {
		j.warn("the model's weights are already rounded to integers, and will be rounded again; its float original would lose less")
	}
	if !j.Recipe.calibrated() && (j.Stats != nil || !j.Recipe.autoRanges()) {
		j.warn("the scheme %s keeps activations in float, so it has no use for --stats or --ranges", j.Recipe.schemeName())
	}
	switch {
	case len(data) == 0 && j.Stats == nil && j.Recipe.calibrated():
		return optionError("the scheme %s needs samples: give --data or --stats, or use --scheme dynamic", j.Recipe.schemeName())
	case len(data) == 0 && j.hasBudget():
		return optionError("a budget needs calibration samples to search on: give --data")
	case len(data) == 0 && j.Recipe.SplitOutputs:
		return optionError("--split-outputs needs samples: give --data")
	case j.MaxDrop != nil && !slices.ContainsFunc(data, hasLabels):
		return errors.New("--max-drop needs labels, and the calibration samples have none; add them, or use --min-sqnr")
	}
	return nil
}

func hasLabels(set *dataset.Set) bool {
	var first dataset.Sample
	return set.Labelled() || set.Read(0, &first) == nil && first.Target.Data != nil
}

func (j *job) warn(format string, args ...any) {
	j.result.Warnings = appendOnce(j.result.Warnings, fmt.Sprintf(format, args...))
}

func (j *job) note(format string, args ...any) {
	j.result.Notes = appendOnce(j.result.Notes, fmt.Sprintf(format, args...))
}

// noteForApps notes a change in how the model is called.
func (j *job) noteForApps(format string, args ...any) {
	j.result.changesInterface = true
	j.note(format, args...)
}

func appendOnce(texts []string, text string) []string {
	if slices.Contains(texts, text) {
		return texts
	}
	return append(texts, text)
}
