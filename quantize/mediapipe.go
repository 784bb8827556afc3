package quantize

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/respell"
	"github.com/qtool-dev/qtool/tflite"
)

// normalizedImages finds the image inputs for which the metadata gives a usable normalization.
func normalizedImages(m *ir.Module) map[*ir.Value]ir.Normalization {
	found, images := map[*ir.Value]ir.Normalization{}, tflite.Images(m)
	for i, n := range m.Normalization[:min(len(m.Normalization), len(images))] {
		wild := slices.ContainsFunc(slices.Concat(n.Mean, n.Std), func(x float32) bool { return !(max(x, -x) < 1e9) })
		if images[i] && len(n.Mean) > 0 && len(n.Std) > 0 && slices.Min(n.Std) > 1e-9 && !wild {
			found[m.Funcs[0].Inputs[i]] = n
		}
	}
	return found
}

// alike reports whether there is a normalization, and the same for all channels.
func alike(n ir.Normalization) bool {
	return n.Std != nil && slices.Min(n.Mean) == slices.Max(n.Mean) && slices.Min(n.Std) == slices.Max(n.Std)
}

// pixelSpan returns the range in which a uint8 stores each pixel as itself, to within half a level. There is none
// if the channels differ, or if no pixel means zero.
func pixelSpan(n ir.Normalization) (span plan.Span, ok bool) {
	zero, std := math.Round(float64(n.Mean[0])), float64(n.Std[0])
	return plan.Span{Lo: -zero / std, Hi: (255 - zero) / std}, alike(n) && zero >= 0 && zero <= 255
}

// foldForPixels has the recipe fold a normalization that the scale of a uint8 input cannot stand for. Folding adds
// a value, so it is left out where statistics or rules rely on the values' numbers.
func (j *job) foldForPixels() {
	r := &j.Recipe
	numbered := j.Stats != nil || slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.IDs != nil })
	if r.portType(r.InputType) != ir.Uint8 || r.folds() || len(r.InputRanges) > 0 || numbered {
		return
	}
	for v, n := range normalizedImages(j.source) {
		mean, std := decimals(n.Mean), decimals(n.Std)
		if _, ok := pixelSpan(n); !ok && graph.IsFloat(v) && len(v.Shape) == 4 && respell.FoldNormalization(mean, std).Run(j.source.Clone()) == nil {
			r.FoldMean, r.FoldStd = mean, std
			j.note("One scale cannot stand for the mean %v and deviation %v in the model's metadata, so they were folded in.", n.Mean, n.Std)
		}
	}
}

// decimals widens numbers so that they print as briefly as before.
func decimals(numbers []float32) (wide []float64) {
	for _, x := range numbers {
		y, _ := strconv.ParseFloat(fmt.Sprint(x), 64)
		wide = append(wide, y)
	}
	return wide
}

// warnOfOtherFold tells of a fold that contradicts the metadata that it replaces.
func (j *job) warnOfOtherFold() {
	r := j.Recipe
	for v, n := range normalizedImages(j.source) {
		for c := range max(len(n.Mean), len(n.Std), len(r.FoldMean), len(r.FoldStd)) {
			mean, std := respell.Entry(decimals(n.Mean), c, 0), respell.Entry(decimals(n.Std), c, 1)
			if math.Abs(respell.Entry(r.FoldMean, c, 0)-mean) > 1 || math.Abs(respell.Entry(r.FoldStd, c, 1)/std-1) > 0.01 {
				j.warn("the model's metadata gives input %q the mean %v and the deviation %v, which are not those that were folded in; "+
					"if the metadata is right, give them to --fold-mean and --fold-std", v.Name, n.Mean, n.Std)
			}
		}
	}
}

// checkAgainstMediaPipe tells how MediaPipe Tasks will take the ports of a model that has metadata for it.
func (j *job) checkAgainstMediaPipe(written *ir.Module) {
	images, main := tflite.Images(written), written.Funcs[0]
	if images == nil {
		return
	}
	normalizations := normalizedImages(written)
	for i, v := range main.Inputs {
		if images[i] {
			j.checkImageInput(v, normalizations[v])
		} else if v.Quant != nil {
			j.noteForApps("MediaPipe Tasks will refuse the %s input %q, which is no image; for it, use --input-type float32.", v.DType, v.Name)
		}
	}
	has := func(test func(v *ir.Value) bool) bool { return slices.ContainsFunc(main.Outputs, test) }
	switch {
	case !has(func(v *ir.Value) bool { return v.Quant != nil }):
	case slices.ContainsFunc(main.Ops, func(op *ir.Op) bool { return op.Custom == "TFLite_Detection_PostProcess" }):
		j.warn("MediaPipe's detector needs classes and their count as exact numbers, which integer outputs do not give; " +
			"for it, use --output-type float32")
	case has(func(v *ir.Value) bool { return v.Quant != nil && v.DType != ir.Uint8 }):
		j.noteForApps("MediaPipe's classifiers, detectors and embedders will refuse %s outputs; for them, use --output-type uint8 or float32.",
			j.Recipe.portType(j.Recipe.OutputType))
	case has(graph.IsFloat):
		j.noteForApps("MediaPipe Tasks will refuse uint8 and float32 outputs side by side; for it, use --output-type float32.")
	}
}

// checkImageInput takes a normalization that is empty if the metadata gives none.
func (j *job) checkImageInput(v *ir.Value, n ir.Normalization) {
	const fold = "give its normalization to --fold-mean and --fold-std"
	switch {
	case v.Quant != nil && v.DType != ir.Uint8:
		remedy := "use --input-type uint8 or float32"
		if !alike(n) {
			remedy += ", and " + fold
		}
		j.noteForApps("MediaPipe Tasks will refuse the %s input %q; for it, %s.", v.DType, v.Name, remedy)
	case graph.IsFloat(v) && !alike(n):
		j.note("MediaPipe Tasks will refuse the float32 input %q, as the metadata lacks one mean and deviation for all channels; for it, %s.", v.Name, fold)
	case v.Quant == nil:
	case n.Std == nil:
		j.warn("MediaPipe feeds raw pixels to the uint8 input %q, and the metadata does not say how the model wants them scaled; %s", v.Name, fold)
	case storesPixels(v, n):
		j.note("Input %q takes raw pixels, as MediaPipe feeds them.", v.Name)
	default:
		j.warn("MediaPipe feeds raw pixels to the uint8 input %q, whose scale does not match the mean %v and deviation %v in the metadata; "+
			"for it, leave out --input-range, --stats and rules with ids", v.Name, n.Mean, n.Std)
	}
}

// storesPixels reports whether each pixel, stored as it is, means what the normalization makes of it, to within a level.
func storesPixels(v *ir.Value, n ir.Normalization) bool {
	span, ok := pixelSpan(n)
	scale, zero := float64(v.Scale()), float64(v.ZeroPoint())
	return ok && max(math.Abs(span.Lo+zero*scale), math.Abs(span.Hi-(255-zero)*scale)) < 1.01*scale
}
