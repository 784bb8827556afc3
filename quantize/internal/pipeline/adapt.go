package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pixels"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// ErrUnmeasured tells of stored statistics that adapting has outdated.
var ErrUnmeasured = errors.New("these options add values to the model that the statistics do not cover")

// adaptation is a pass that edits the float module as the recipe's ports, target or scheme require.
type adaptation struct {
	name   string
	wanted func(b *Build) bool
	run    func(ctx context.Context, b *Build) error
}

var adaptations = []adaptation{
	{"drop-save-restore", nil, dropSaveRestore},
	// Splitting makes a new reference, which must still take the user's samples and owe nothing to the target.
	{"split-outputs", func(b *Build) bool { return b.Recipe.SplitOutputs }, splitOutputs},
	{"suit-target", nil, suitTarget},
	{PlainIdioms, nil, plainIdioms},
	{"fold-normalization", func(b *Build) bool { return b.Recipe.Folds() },
		func(_ context.Context, b *Build) error {
			return pixels.Fold(b.Float, b.Recipe.FoldMean, b.Recipe.FoldStd)
		}},
	{"decompose-for-int16", func(b *Build) bool { return b.Recipe.Activations == ir.Int16 && b.Stored == nil },
		func(_ context.Context, b *Build) error { return b.Recipe.Target.ForInt16(b.Float) }},
}

func adapt(ctx context.Context, b *Build) error {
	b.Recipe = foldingForPixels(*b)
	known := idsOf(b.Float)
	if b.Float = b.Float.Clone(); b.Recipe.Calibrated() {
		b.Float.Metadata = slices.DeleteFunc(b.Float.Metadata, HintsFloat16)
	}
	var passes []rewrite.Pass
	for _, a := range adaptations {
		if a.wanted == nil || a.wanted(b) {
			passes = append(passes, rewrite.Pass{Name: a.name, Run: func(*ir.Module) error { return a.run(ctx, b) }})
		}
	}
	if err := rewrite.Run(b.Float, passes, b.Watch); err != nil {
		return err
	}
	unmeasured := func(v *ir.Value) bool { return graph.IsFloat(v) && !v.Const() && !known[v.ID] && b.Stored.Of(v) == nil }
	if b.Stored != nil && slices.ContainsFunc(b.Float.Values(), unmeasured) {
		return ErrUnmeasured
	}
	// A name that is taken, or that no port has, is found before any work is spent.
	_, err := b.Recipe.Pins(b.Float)
	return cmp.Or(b.addSaveRestore(b.Float.Clone()), err)
}

// HintsFloat16 finds the metadata that lets XNNPACK compute in float16. It stays true while activations are as they
// were. In an integer model it would narrow just the ops that were left in float for their range or precision.
func HintsFloat16(blob ir.Blob) bool {
	return blob.Name == "reduced_precision_support" && bytes.Contains(blob.Data, []byte("accfp16"))
}

// foldingForPixels has the recipe fold a normalization that the scale of a uint8 input cannot stand for. Folding adds
// a value, so it is left out where statistics or rules rely on the values' numbers.
func foldingForPixels(b Build) recipe.Recipe {
	r := b.Recipe
	if r.Input != ir.Uint8 || r.Folds() || len(r.InputRanges) > 0 || b.Stored != nil || r.Numbered() {
		return r
	}
	for v, n := range pixels.Normalizations(b.Float) {
		mean, std := pixels.Decimals(n.Mean), pixels.Decimals(n.Std)
		if _, ok := pixels.Span(n); !ok && graph.IsFloat(v) && len(v.Shape) == 4 && pixels.Fold(b.Float.Clone(), mean, std) == nil {
			r.FoldMean, r.FoldStd = mean, std
		}
	}
	return r
}

// suitTarget gives open inputs the shapes of the first sample, if the target needs fixed ones, and legalizes the ops.
func suitTarget(ctx context.Context, b *Build) error {
	if !b.Recipe.Target.Embedded {
		return nil
	}
	for _, set := range drive.Rebind(b.Samples, b.Float) {
		var first dataset.Sample
		if err := set.Read(0, &first); err != nil {
			return err
		}
		for i, port := range set.Signature.Inputs {
			if v := set.Signature.Func.Inputs[port.Index]; slices.Contains(v.Dynamic, -1) {
				v.Shape = slices.Clone(first.Inputs[i].Shape)
			}
		}
	}
	return b.Recipe.Target.Rewrite(ctx, b.Float, b.Runtime)
}
