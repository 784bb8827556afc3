package compare

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/compare/internal/page"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/runtime"
)

const mostChanges = 8

// tally adds up one quantized model against the float one, on the samples of one signature.
type tally struct {
	set       *dataset.Set
	inputs    []*inputTally
	outputs   []*outputTally
	accuracy  accuracyTally
	changes   []Change
	nonFinite nonFinite
}

func newTally(set *dataset.Set, prefix string, float, quantized *runtime.Program) (*tally, error) {
	want, err := drive.Find(set, float)
	if err != nil {
		return nil, err
	}
	got, err := drive.Find(set, quantized)
	if err != nil {
		return nil, err
	}
	t := &tally{set: set, inputs: newInputTallies(set, prefix, float.Module(), want, got), accuracy: newAccuracyTally(len(want.Outputs))}
	for i, f := range want.Outputs {
		name, q := prefix+set.Signature.Outputs[i].Name, got.Outputs[i]
		sized := f.Dynamic == nil && q.Dynamic == nil && len(f.Shape) > 0 && len(q.Shape) > 0
		if metric.IsReal(f.Type) != metric.IsReal(q.Type) || sized && f.Shape.Elements() != q.Shape.Elements() {
			return nil, fmt.Errorf("output %q is %s%v in the float model but %s%v in the quantized one; "+
				"they must be two versions of one model", name, f.DType, f.Shape, q.DType, q.Shape)
		}
		output := &outputTally{name: name, real: metric.IsReal(f.Type)}
		if set.Ordered() {
			output.errors.Stream = set.Len()
		}
		t.outputs = append(t.outputs, output)
	}
	return t, nil
}

func (t *tally) add(position int, sample *dataset.Sample, want, got []metric.Result) {
	for _, input := range t.inputs {
		input.add(sample)
	}
	worst := float64(metric.MaxSQNR)
	for i, output := range t.outputs {
		worst = min(worst, output.add(want[i], got[i]))
	}
	t.accuracy.add(sample, want, got)
	if worst < metric.MaxSQNR && (len(t.changes) < mostChanges || worst < t.changes[mostChanges-1].SQNR) {
		t.changes = worstChanges(t.changes, Change{Index: sample.Index, Name: sample.Name, SQNR: worst, position: position})
	}
}

func worstChanges(changes []Change, more ...Change) []Change {
	changes = sortedBy(slices.Concat(changes, more), func(c Change) float64 { return c.SQNR })
	return changes[:min(len(changes), mostChanges)]
}

func (t *tally) worstSQNR() float64 {
	worst := float64(metric.MaxSQNR)
	for _, output := range t.outputs {
		worst = min(worst, output.errors.WorstSQNR())
	}
	return worst
}

// addPictures gives the samples that changed most their thumbnails, if they are images.
func (t *tally) addPictures() error {
	for i, change := range t.changes {
		picture, err := t.set.Image(change.position)
		if err != nil {
			return err
		}
		t.changes[i].picture = page.Thumbnail(picture)
	}
	return nil
}

// report adds the tally to r.
func (t *tally) report(r *Report) {
	var outputs []Output
	for _, output := range t.outputs {
		outputs = append(outputs, output.output())
		if n := output.errors.NonFinite; n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the float model gave NaN or infinity in output %q, %d times; "+
				"check that the samples are what it was trained on", output.name, n))
		}
	}
	t.accuracy.report(r, outputs, t.set.Classes)
	worst := t.worstSQNR()
	for _, input := range t.inputs {
		if input.count > 0 {
			r.Inputs, r.Warnings = append(r.Inputs, input.Input), append(r.Warnings, input.doubts(worst)...)
		}
	}
	if t.set.Random() {
		r.Warnings = append(r.Warnings, "the samples are random, so these figures say nothing about accuracy")
	} else {
		r.Warnings = append(r.Warnings, t.scalingDoubts(outputs)...)
	}
	r.Samples += t.set.Len()
	r.Outputs = append(r.Outputs, outputs...)
	r.Changes = worstChanges(r.Changes, t.changes...)
}
