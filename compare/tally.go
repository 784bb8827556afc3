package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/runtime"
)

const mostChanges = 8

// tally adds up one quantized model against the float one, on the samples of one signature.
type tally struct {
	set       *dataset.Set
	inputs    []*inputTally
	outputs   []*outputTally
	task      taskTally
	nonFinite nonFinite
	// starts holds the first sample of each sequence. from is that of the current file or sequence, and file its path.
	starts       []dataset.Span
	from         int
	file         string
	severalFiles bool
}

func newTally(set *dataset.Set, prefix, task string, float, quantized *runtime.Program) (*tally, error) {
	want, err := drive.Find(set, float)
	if err != nil {
		return nil, err
	}
	got, err := drive.Find(set, quantized)
	if err != nil {
		return nil, err
	}
	t := &tally{set: set, inputs: newInputTallies(set, prefix, float.Module(), want, got)}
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
	sums := lists.Map(t.outputs, func(o *outputTally) *metric.Output { return &o.errors })
	t.task = newTaskTally(metric.Describe(set, task, float.Module(), want.Func, want.Outputs, sums))
	if set.Ordered() {
		t.starts = set.Sequences()
	}
	t.severalFiles = len(dataset.Data{set}.Files()) > 1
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
	// The frames of one recording or stream change alike, so only one of them is listed.
	begins := len(t.starts) > 0 && t.starts[0].Start == position
	if begins {
		t.starts = t.starts[1:]
	}
	if begins || !t.set.Ordered() && (sample.File != t.file || sample.Rate == 0 && !t.severalFiles) {
		t.from, t.file = position, sample.File
	}
	fold := position % metric.Folds
	if t.set.Ordered() || sample.Rate > 0 {
		fold = position * metric.Folds / t.set.Len()
	}
	t.task.add(metric.Pair{Truth: sample, Float: want, Quantized: got, Fold: fold},
		Change{Index: sample.Index, Name: sample.Name, SQNR: worst, from: t.from, position: position})
}

func byLoss(a, b Change) int { return cmp.Or(cmp.Compare(b.loss, a.loss), cmp.Compare(a.SQNR, b.SQNR)) }

// worstChanges adds a change to a sorted list, which keeps the worst of each file.
func worstChanges(changes []Change, change Change) []Change {
	if twin := slices.IndexFunc(changes, func(c Change) bool { return c.from == change.from }); twin >= 0 {
		change = slices.MinFunc([]Change{changes[twin], change}, byLoss)
		changes = slices.Delete(changes, twin, twin+1)
	}
	changes = append(changes, change)
	slices.SortStableFunc(changes, byLoss)
	return changes[:min(len(changes), mostChanges)]
}

// finish adds the tally to r, with the layers and the examples if those are wanted.
func (t *tally) finish(ctx context.Context, r *Report, float, quantized *runtime.Program, opts Options) error {
	names, err := t.nonFinite.unlike(ctx, t.set, float, quantized)
	if err != nil {
		return err
	}
	chosen, err := t.task.choose()
	if err != nil {
		return err
	}
	outputs, labelled, againstFloat := lists.Map(t.outputs, (*outputTally).output), len(r.Metrics), len(r.AgainstFloat)
	t.task.report(r, chosen, outputs)
	soundness := leastSound(outputs, slices.Concat(r.Metrics[labelled:], r.AgainstFloat[againstFloat:]))
	t.addDoubts(r, outputs)
	if opts.Layers {
		if err := r.addLayers(ctx, t.set, float, quantized, r.loss(chosen.task, outputs, soundness, opts.Effort)); err != nil {
			return err
		}
		if err := t.addExamples(ctx, chosen, float, quantized); err != nil {
			return err
		}
	}
	r.Samples, r.Outputs, r.NonFinite = r.Samples+t.set.Len(), append(r.Outputs, outputs...), append(r.NonFinite, names...)
	r.Changes = slices.SortedStableFunc(slices.Values(append(r.Changes, chosen.changes...)), byLoss)
	r.Changes = r.Changes[:min(len(r.Changes), mostChanges)]
	return nil
}

func (t *tally) addDoubts(r *Report, outputs []Output) {
	for _, output := range t.outputs {
		if n := output.errors.NonFinite; n > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the float model gave NaN or infinity in output %q, %d times; "+
				"check that the samples are what it was trained on", output.name, n))
		}
	}
	for _, input := range t.inputs {
		if input.count > 0 {
			r.Inputs, r.Warnings = append(r.Inputs, input.Input), append(r.Warnings, input.doubts(worstOf(outputs).SQNR)...)
		}
	}
	if r.random = t.set.Random(); r.random {
		r.Warnings = append(r.Warnings, "the samples are random, so these figures say nothing about accuracy")
	} else {
		r.Warnings = append(r.Warnings, t.scalingDoubts(outputs)...)
	}
}
