package quantize

import (
	"bytes"
	"errors"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/respell"
)

// adapt changes the canonical module as the recipe's ports, target and scheme require.
func (j *job) adapt() error {
	if j.Recipe.folds() {
		j.warnOfOtherFold()
	}
	j.foldForPixels()
	j.settlePrecisionHint()
	r := j.Recipe
	known := map[int]bool{}
	for _, v := range j.source.Values() {
		known[v.ID] = true
	}
	if err := rewrite.Run(j.source, j.adaptations(), j.AfterPass); err != nil {
		return err
	}
	for _, lost := range j.source.Lost {
		j.warn("%s", lost)
	}
	if r.folds() {
		j.noteForApps("The model now normalizes its own input: feed it pixels from 0 to 255.")
	}
	unmeasured := func(v *ir.Value) bool { return graph.IsFloat(v) && !v.Const() && !known[v.ID] }
	if j.Stats != nil && slices.ContainsFunc(j.source.Values(), unmeasured) {
		return errors.New("these options add values to the model that the statistics do not cover; give --data in place of --stats")
	}
	return nil
}

// settlePrecisionHint deals with the metadata that lets XNNPACK compute in float16. It stays true while activations are
// as they were. In an integer model it would narrow just the ops that were left in float for their range or precision.
func (j *job) settlePrecisionHint() {
	const name = "reduced_precision_support"
	narrows := func(blob ir.Blob) bool { return blob.Name == name && bytes.Contains(blob.Data, []byte("accfp16")) }
	switch {
	case !slices.ContainsFunc(j.source.Metadata, narrows):
	case j.Recipe.calibrated():
		j.source.Metadata = slices.DeleteFunc(j.source.Metadata, narrows)
		j.warn("the metadata %s is dropped, so that XNNPACK keeps float32 for what is not integer; "+
			"the schemes dynamic, weight-only and float16 keep it", name)
	default:
		j.note("The metadata %s is kept, so XNNPACK computes in float16 where the processor can. qtool measures in float32.", name)
	}
}

func (j *job) adaptations() []rewrite.Pass {
	r := j.Recipe
	passes := []rewrite.Pass{{Name: "drop-save-restore", Run: rewrite.Infallible(dropSaveRestore)}}
	// Splitting makes a new reference, which must still take the user's samples and owe nothing to the target.
	if r.SplitOutputs {
		passes = append(passes, rewrite.Pass{Name: "split-outputs", Run: j.splitOutputs})
	}
	passes = append(passes, rewrite.Pass{Name: "suit-target", Run: j.suitTarget})
	if r.folds() {
		passes = append(passes, respell.FoldNormalization(r.FoldMean, r.FoldStd))
	}
	if r.scheme().activations == ir.Int16 && j.Stats == nil {
		passes = append(passes, r.target().ForInt16())
	}
	return passes
}
