package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/tflite"
)

func (v *Verdict) inputs(run Run) {
	if graph.FakeQuantized(run.Model) {
		if run.Asked.Calibrated() {
			v.note("The model was trained with fake quantization, so it keeps the ranges and the weights' steps that it has from that.")
		}
	} else if slices.ContainsFunc(run.Model.Values(), func(v *ir.Value) bool { return v.Quant != nil }) {
		v.warn("the model's weights are already rounded to integers, and will be rounded again; its float original would lose less")
	}
	if r := run.Asked; !r.Calibrated() && (run.Final.Stored != nil || !r.AutoRanges()) {
		v.warn("the scheme %s keeps activations in float, so it has no use for --stats or --ranges", r.SchemeName)
	}
	v.Warnings = append(v.Warnings, run.Data.Warnings()...)
}

func (v *Verdict) composites(run Run) {
	b, remedy := run.Final, "--keep-float "+ops.Composite+" keeps them, in float"
	if b.Recipe.IntegerOnly() {
		remedy = "a model in integers alone cannot keep them"
	} else if b.Stored != nil {
		remedy = "with --data in place of --stats, " + remedy
	}
	if len(b.Inlined) > 0 {
		v.note("Inlined %s (%s), to make the ops inside integer. Delegates no longer see them by name, which can be much slower; %s.",
			display.Count(len(b.Inlined), "composite"), strings.Join(slices.Compact(slices.Sorted(slices.Values(b.Inlined))), ", "), remedy)
	}
}

func (v *Verdict) adaptation(run Run) {
	b, r := run.Final, run.Final.Recipe
	switch {
	case !slices.ContainsFunc(run.Model.Metadata, pipeline.HintsFloat16):
	case r.Calibrated():
		v.warn("the metadata reduced_precision_support is dropped, so that XNNPACK keeps float32 for what is not integer; " +
			"the schemes dynamic, weight-only and float16 keep it")
	default:
		v.note("The metadata reduced_precision_support is kept, so XNNPACK computes in float16 where the processor can. qtool measures in float32.")
	}
	if r.SplitOutputs && len(b.Splits) == 0 {
		v.warn("--split-outputs found no output that joins parts of very different size")
	}
	for _, split := range b.Splits {
		v.noteForApps("The output %q is now %s; joined along axis %d, they give it back.", split.Output, strings.Join(split.Parts, ", "), split.Axis)
	}
	if len(b.Splits) > 0 && tflite.Images(b.Float) != nil {
		v.noteForApps("The metadata describes each part. MediaPipe's classifiers report a part as a head of its own; " +
			"its detectors and segmenters need their outputs whole.")
	}
	fixed := graph.Ports(b.Float)
	for i, port := range graph.Ports(b.Reference) {
		if !r.Target.Embedded || !port.Input || !slices.Contains(port.Value.Dynamic, -1) {
			continue
		}
		origin := "the model's default (--data would give it that of the samples)"
		if slices.ContainsFunc(run.Data, func(set *dataset.Set) bool { return set.Signature.Key == port.Signature }) {
			origin = "that of the first sample"
		}
		v.noteForApps("The target needs fixed shapes, so input %q has %v, %s.", port.Name, fixed[i].Value.Shape, origin)
	}
	for _, lost := range b.Float.Lost {
		v.warn("%s", lost)
	}
	if r.Folds() {
		v.noteForApps("The model now normalizes its own input: feed it pixels from 0 to 255.")
	}
}

func (v *Verdict) search(run Run) {
	b := run.Final
	if run.NoSamples {
		v.note("With statistics and no samples, weights were not fitted and recipes were not compared; add --data for that.")
	}
	if run.NoHistograms {
		v.note("The statistics hold only ranges, so ranges were not estimated and channels not equalized.")
	}
	indices := lists.Map(run.Outliers, func(outlier calibrate.Outlier) string { return fmt.Sprint(outlier.Index) })
	if indices != nil {
		v.warn("%s far outside the rest did not set the ranges: index %s; check the data, or pass --without drop-outliers if they are real",
			display.Count(len(indices), "calibration sample"), strings.Join(indices, ", "))
	} else if b.Stored != nil && b.Recipe.Uses(recipe.DropOutliers) {
		v.warn("%s far outside the rest did not set the ranges; `qtool calibrate` names them", display.Count(len(b.Stored.Outliers()), "sample"))
	}
	if run.TooFew {
		v.note("There are too few samples to hold some out, so recipes were not compared.")
	}
	if run.HeldOut != nil && b.Stored != nil && b.Recipe.Calibrated() {
		v.note("The ranges come from the statistics, which may include the samples that were held out.")
	}
	for _, reason := range slices.Backward(run.Edges) {
		if !b.Recipe.Calibrated() { // Under other schemes the ops are among the exceptions.
			v.note("The weights of a head or tail stay float: %s.", reason)
		}
	}
	if !run.Asked.AutoRanges() && b.Recipe.Calibrated() && b.Recipe.Ranges != run.Asked.Ranges {
		v.warn("plain min/max did better than --ranges %s, and was used; --effort fast compares nothing", run.Asked.Ranges)
	}
	for _, name := range slices.Sorted(maps.Keys(run.Asked.Decisions)) {
		if run.Without == 0 && !slices.Equal(run.Asked.Decisions[name], b.Decided[name]) {
			v.warn("the recipe's decisions for %q do not fit this model and these options, and were not followed; take them out of the recipe", name)
		}
	}
}

func (v *Verdict) state(run Run) {
	if !run.Final.SavesState() {
		return
	}
	v.note(`The signatures "save" and "restore" snapshot the model's state; --save-restore=false leaves them out.`)
	if len(run.Final.Reference.Signatures) < 2 {
		v.noteForApps("get_signature_runner() now needs the key %q.", run.Final.Written.Entries()[0].Key)
	}
}

// target reports what the target would refuse as missed, and warns of what it would leave to the CPU.
func (v *Verdict) target(run Run) {
	t := run.Asked.Target
	findings := t.Check(run.Final.Written)
	if len(findings) == 0 && t.Embedded {
		v.note("Every op fits the target %s; `qtool inspect --target %[1]s` has the details.", t.Name)
	}
	for len(findings) > 0 {
		first, before := findings[0], len(findings)
		findings = slices.DeleteFunc(findings, func(f target.Finding) bool { return f.Rule == first.Rule && f.Kind == first.Kind })
		if first.Fix == t.Remedy() { // That was just done.
			first.Fix = "this file has ops or ports of that type; leave out any flag or rule that asks for it, such as --keep-float or --io"
		}
		text := fmt.Sprintf("on %s: %v", t.Name, first)
		if more := before - len(findings) - 1; more > 0 {
			text += fmt.Sprintf(" (and %d more like it)", more)
		}
		if first.Refused && t.Embedded {
			v.Missed = append(v.Missed, text)
		} else {
			v.warn("%s", text)
		}
	}
}
