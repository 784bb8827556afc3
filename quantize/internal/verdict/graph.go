package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// blockRemedies holds the ways around the obstacles that a rule for channels does not serve.
var blockRemedies = map[plan.Obstacle]string{plan.BlocksUnsuited: "use --scheme dynamic --weight-bits 4 --block-size 32"}

// weights tells of those that are not stored, read or fitted as the recipe would have them.
func (v *Verdict) weights(run Run) {
	b, layers := run.Final, map[plan.Obstacle][]string{}
	var unfitted []string
	for _, op := range graph.Ops(b.Float) {
		for i := range op.Inputs {
			if obstacle := b.Plan.Consumed[plan.Use{Op: op, Index: i}].Obstacle; obstacle != 0 {
				layers[obstacle] = append(layers[obstacle], op.Outputs[0].Name)
			}
		}
		if len(op.Outputs) > 0 && slices.Contains(b.Unfitted, op.Outputs[0].ID) {
			unfitted = append(unfitted, op.Outputs[0].Name)
		}
	}
	narrow := func(v *ir.Value) bool {
		return v.Const() && len(v.Shape) > 1 && (v.Quant != nil || v.DType == ir.Float16)
	}
	if !b.Recipe.Calibrated() && !slices.ContainsFunc(b.Quantized.Values(), narrow) {
		v.warn("no weights were made smaller: the model has none that are large enough to gain from it, or rules keep them float")
	}
	for _, obstacle := range slices.Sorted(maps.Keys(layers)) {
		switch count, names := display.Count(len(layers[obstacle]), "layer"), Names(layers[obstacle]); obstacle {
		case plan.Steep:
			v.note("Weights are expanded to float in %s, since %v: %s.", count, obstacle, names)
		case plan.Indivisible:
			v.warn("each channel has one scale in %s, as the block size does not divide its length: %s", count, names)
		default:
			v.warn("LiteRT expands the blocks of %s to float, which is slow and takes 12 bytes a scale: %s; %v, so %s",
				count, names, obstacle, cmp.Or(blockRemedies[obstacle], "give them a rule with granularity: channel"))
		}
	}
	if unfitted != nil {
		v.note("Weights were rounded but not fitted in %s: %s.", display.Count(len(unfitted), "layer"), Names(unfitted))
	}
}

func (v *Verdict) unreached(run Run) {
	b := run.Final
	unreached := func(f *ir.Func) bool {
		return slices.ContainsFunc(f.Ops, func(op *ir.Op) bool {
			return b.Plan.Ops[op].Unreached && !ops.Named(op.Kind).Has(ops.Effects)
		})
	}
	warn := func(place, remedy string) {
		if b.Stored != nil {
			remedy += " to `qtool calibrate`"
		}
		v.warn("no sample reached %s, so it stays float; %s", place, remedy)
	}
	for _, entry := range b.Float.Entries() {
		if unreached(entry.Func) && entry.Key != "" {
			warn(fmt.Sprintf("the signature %q", entry.Key), fmt.Sprintf("give --data %s=FILE", entry.Key))
		}
	}
	for _, op := range graph.Ops(b.Float) {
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

// feedBack tells of state that an app cannot copy from an output to an input as it is. It also points out an output
// that looks like state, in a signature that has other inputs and outputs too.
func (v *Verdict) feedBack(run Run) {
	for _, pair := range pipeline.FedBack(run.Final.Quantized, run.Final.Samples) {
		if out, in := pair[0], pair[1]; out.DType != in.DType || out.Scale() != in.Scale() || out.ZeroPoint() != in.ZeroPoint() {
			v.warn("%q is fed back to %q, but the two are stored differently, so an app must convert between them; "+
				"give both one type (--io) and one range", out.Name, in.Name)
		}
	}
	for _, set := range run.Final.Samples {
		entry := set.Signature
		if len(set.FeedBack) > 0 || len(entry.Inputs) < 2 || len(entry.Outputs) < 2 || !run.Asked.Calibrated() {
			continue
		}
		// State is mostly passed last.
		out, in := entry.Outputs[len(entry.Outputs)-1], entry.Inputs[len(entry.Inputs)-1]
		if a, b := entry.Func.Outputs[out.Index], entry.Func.Inputs[in.Index]; graph.IsFloat(a) && graph.IsFloat(b) && slices.Equal(a.Shape, b.Shape) {
			v.note("If %q is state that an app passes back in, give --feed-back %s=%s.", out.Name, out.Name, in.Name)
		}
	}
}
