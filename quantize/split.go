package quantize

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// splitOutputs splits the outputs whose parts differ much in size, and makes the result the reference.
func (j *job) splitOutputs(m *ir.Module) error {
	uneven, err := j.unevenOutputs(m)
	if err != nil {
		return err
	}
	splits := rewrite.SplitOutputs(m, func(v *ir.Value) bool { return uneven[v] })
	if len(splits) == 0 {
		j.warn("--split-outputs found no output that joins parts of very different size")
	}
	for _, split := range splits {
		j.noteForApps("The output %q is now %s; joined along axis %d, they give it back.",
			split.Output, strings.Join(split.Parts, ", "), split.Axis)
	}
	if len(splits) > 0 && tflite.Images(m) != nil {
		j.noteForApps("The metadata describes each part. MediaPipe's classifiers report a part as a head of its own; " +
			"its detectors and segmenters need their outputs whole.")
	}
	j.reference = m.Clone()
	j.raw.data, j.Eval = retarget(j.raw.data, j.reference), retarget(j.Eval, j.reference)
	return nil
}

// unevenOutputs splits the outputs of a clone, and measures the parts. An output that is fed back must stay whole.
func (j *job) unevenOutputs(m *ir.Module) (map[*ir.Value]bool, error) {
	const unevenRatio = 8
	trial := m.Clone()
	whole := map[*ir.Value]bool{}
	for _, pair := range fedBack(trial, j.raw.data) {
		whole[pair[0]] = true
	}
	splits := rewrite.SplitOutputs(trial, func(v *ir.Value) bool { return !whole[v] })
	few := retarget(j.raw.some(samplesToScore).data, trial)
	stats, err := calibrate.Measure(j.ctx, trial, few, calibrate.Options{Runtime: j.Runtime, RangesOnly: true})
	if err != nil {
		return nil, err
	}
	uneven, wholes, parts := map[*ir.Value]bool{}, outputsByName(m), outputsByName(trial)
	for _, split := range splits {
		var peaks []float32
		for _, part := range split.Parts {
			if s := stats.Of(parts[outputName{split.Signature, part}]); s != nil {
				peaks = append(peaks, max(s.Max, -s.Min))
			}
		}
		uneven[wholes[outputName{split.Signature, split.Output}]] = len(peaks) > 1 && slices.Max(peaks) > unevenRatio*slices.Min(peaks)
	}
	return uneven, nil
}

type outputName struct{ signature, port string }

func outputsByName(m *ir.Module) map[outputName]*ir.Value {
	outputs := map[outputName]*ir.Value{}
	for _, port := range ports(m) {
		if !port.Input {
			outputs[outputName{port.Signature, port.Name}] = port.value
		}
	}
	return outputs
}

// retarget returns the samples for a module whose signatures have the same inputs, and perhaps further outputs.
func retarget(data dataset.Data, m *ir.Module) (result dataset.Data) {
	entries := m.Entries()
	for _, set := range data {
		copied := *set
		if at := slices.IndexFunc(entries, func(entry ir.Signature) bool { return entry.Key == set.Signature.Key }); at >= 0 {
			copied.Signature = entries[at]
		}
		copied.FeedBack = slices.Clone(set.FeedBack)
		for i, pair := range set.FeedBack {
			index := set.Signature.Outputs[pair.Output].Index
			copied.FeedBack[i].Output = slices.IndexFunc(copied.Signature.Outputs, func(p ir.Port) bool { return p.Index == index })
		}
		result = append(result, &copied)
	}
	return result
}
