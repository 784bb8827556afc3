package quantize

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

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

func (j *job) noteUnfitted(final *built) {
	var layers []Exception
	for _, op := range final.unfitted {
		layers = append(layers, final.describe(op))
	}
	if len(layers) > 0 {
		j.note("Weights were rounded but not fitted in %s: %s.", display.Count(len(layers), "layer"), nameSome(layers))
	}
}

func (j *job) warnOfUnreached(final *built) {
	unreached := func(f *ir.Func) bool {
		return slices.ContainsFunc(f.Ops, func(op *ir.Op) bool {
			return final.plan.Ops[op].Reason == plan.Unreached && !ops.Named(op.Kind).Has(ops.Effects)
		})
	}
	warn := func(place, remedy string) {
		if j.Stats != nil {
			remedy += " to `qtool calibrate`"
		}
		j.warn("no sample reached %s, so it stays float; %s", place, remedy)
	}
	for _, entry := range final.quantized.Entries() {
		if unreached(entry.Func) && entry.Key != "" {
			warn(fmt.Sprintf("the signature %q", entry.Key), fmt.Sprintf("give --data %s=FILE", entry.Key))
		}
	}
	for _, op := range graph.Ops(final.quantized) {
		for i, f := range op.Calls {
			switch {
			case !unreached(f):
			case op.Kind == "IF":
				warn(fmt.Sprintf("the branch %q of %s", f.Name, op), fmt.Sprintf("give samples for which %q is %t", op.Inputs[0].Name, i == 0))
			case op.Kind == "WHILE" && i == 1:
				warn(fmt.Sprintf("the body %q of %s", f.Name, op), "give samples for which the loop runs")
			}
		}
	}
}

// warnOfFeedBack tells of state that an app cannot copy from an output to an input as it is.
func (j *job) warnOfFeedBack(m *ir.Module) {
	for _, pair := range fedBack(m, j.raw.data) {
		out, in := pair[0], pair[1]
		if out.DType != in.DType || out.Scale() != in.Scale() || out.ZeroPoint() != in.ZeroPoint() {
			j.warn("%q is fed back to %q, but the two are stored differently, so an app must convert between them; "+
				"give both one type (--io) and one range", out.Name, in.Name)
		}
	}
}

// offerFeedBack points out an output that looks like state, in a signature that has other inputs and outputs too.
func (j *job) offerFeedBack() {
	for _, set := range j.raw.data {
		entry := set.Signature
		if len(set.FeedBack) > 0 || len(entry.Inputs) < 2 || len(entry.Outputs) < 2 || !j.Recipe.calibrated() {
			continue
		}
		// State is mostly passed last.
		out, in := entry.Outputs[len(entry.Outputs)-1], entry.Inputs[len(entry.Inputs)-1]
		if a, b := entry.Func.Outputs[out.Index], entry.Func.Inputs[in.Index]; graph.IsFloat(a) && graph.IsFloat(b) && slices.Equal(a.Shape, b.Shape) {
			j.note("If %q is state that an app passes back in, give --feed-back %s=%s.", out.Name, out.Name, in.Name)
		}
	}
}
