package quantize

import (
	"errors"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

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
