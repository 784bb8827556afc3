package verdict

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pixels"
	"github.com/qtool-dev/qtool/tflite"
)

// folding tells of a fold that the metadata brought about, and of one that contradicts the metadata that it replaces.
func (v *Verdict) folding(run Run) {
	r := run.Final.Recipe
	for input, n := range pixels.Normalizations(run.Model) {
		same := true
		for c := range max(len(n.Mean), len(n.Std), len(r.FoldMean), len(r.FoldStd)) {
			mean, std := pixels.Entry(pixels.Decimals(n.Mean), c, 0), pixels.Entry(pixels.Decimals(n.Std), c, 1)
			same = same && math.Abs(pixels.Entry(r.FoldMean, c, 0)-mean) <= 1 && math.Abs(pixels.Entry(r.FoldStd, c, 1)/std-1) <= 0.01
		}
		if run.Asked.Folds() && !same {
			v.warn("the model's metadata gives input %q the mean %v and the deviation %v, which are not those that were folded in; "+
				"if the metadata is right, give them to --fold-mean and --fold-std", input.Name, n.Mean, n.Std)
		} else if r.Folds() && !run.Asked.Folds() && same {
			v.note("One scale cannot stand for the mean %v and deviation %v in the model's metadata, so they were folded in.", n.Mean, n.Std)
		}
	}
}

// mediaPipe tells how MediaPipe Tasks will take the ports of a model that has metadata for it.
func (v *Verdict) mediaPipe(run Run) {
	written := run.Final.Written
	images, main := tflite.Images(written), written.Funcs[0]
	if images == nil {
		return
	}
	normalizations := pixels.Normalizations(written)
	for i, x := range main.Inputs {
		if images[i] {
			v.checkImageInput(x, normalizations[x])
		} else if x.Quant != nil {
			v.noteForApps("MediaPipe Tasks will refuse the %s input %q, which is no image; for it, use --input-type float32.", x.DType, x.Name)
		}
	}
	has := func(test func(x *ir.Value) bool) bool { return slices.ContainsFunc(main.Outputs, test) }
	switch {
	case !has(func(x *ir.Value) bool { return x.Quant != nil }):
	case slices.ContainsFunc(main.Ops, func(op *ir.Op) bool { return op.Custom == "TFLite_Detection_PostProcess" }):
		v.warn("MediaPipe's detector needs classes and their count as exact numbers, which integer outputs do not give; " +
			"for it, use --output-type float32")
	case has(func(x *ir.Value) bool { return x.Quant != nil && x.DType != ir.Uint8 }):
		v.noteForApps("MediaPipe's classifiers, detectors and embedders will refuse %s outputs; for them, use --output-type uint8 or float32.",
			run.Asked.Output)
	case has(graph.IsFloat):
		v.noteForApps("MediaPipe Tasks will refuse uint8 and float32 outputs side by side; for it, use --output-type float32.")
	}
}

// checkImageInput takes a normalization that is empty if the metadata gives none.
func (v *Verdict) checkImageInput(x *ir.Value, n ir.Normalization) {
	const fold = "give its normalization to --fold-mean and --fold-std"
	switch {
	case x.Quant != nil && x.DType != ir.Uint8:
		remedy := "use --input-type uint8 or float32"
		if !pixels.Alike(n) {
			remedy += ", and " + fold
		}
		v.noteForApps("MediaPipe Tasks will refuse the %s input %q; for it, %s.", x.DType, x.Name, remedy)
	case graph.IsFloat(x) && !pixels.Alike(n):
		v.note("MediaPipe Tasks will refuse the float32 input %q, as the metadata lacks one mean and deviation for all channels; for it, %s.", x.Name, fold)
	case x.Quant == nil:
	case n.Std == nil:
		v.warn("MediaPipe feeds raw pixels to the uint8 input %q, and the metadata does not say how the model wants them scaled; %s", x.Name, fold)
	case storesPixels(x, n):
		v.note("Input %q takes raw pixels, as MediaPipe feeds them.", x.Name)
	default:
		v.warn("MediaPipe feeds raw pixels to the uint8 input %q, whose scale does not match the mean %v and deviation %v in the metadata; "+
			"for it, leave out --input-range, --stats and rules with ids", x.Name, n.Mean, n.Std)
	}
}

// storesPixels reports whether each pixel, stored as it is, means what the normalization makes of it, to within a level.
func storesPixels(x *ir.Value, n ir.Normalization) bool {
	span, ok := pixels.Span(n)
	scale, zero := float64(x.Scale()), float64(x.ZeroPoint())
	return ok && max(math.Abs(span.Lo+zero*scale), math.Abs(span.Hi-(255-zero)*scale)) < 1.01*scale
}
