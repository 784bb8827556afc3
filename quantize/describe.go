package quantize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// describe fills in what the final recipe did to each op, and warns of what it could not do.
func (j *job) describe(final *built) {
	r, result := final.recipe, j.result
	result.Recipe, result.Plan = r, final.planText
	result.Scheme, result.Target, result.Methods = r.schemeName(), r.target().Name, r.methods()
	if r.calibrated() {
		result.Samples = final.stats.Samples()
	}
	result.Warnings = append(result.Warnings, r.unmatched(final.module, j.reference)...)
	j.explainUnreached(final)
	for _, op := range final.working() {
		result.Ops++
		if described := final.describe(op); described.Precision != r.scheme().activations {
			result.Exceptions = append(result.Exceptions, described)
		}
	}
	result.Weights = countWeights(final.quantized)
	if !r.calibrated() && !slices.ContainsFunc(result.Weights, func(w Weights) bool { return w.Type != ir.Float32 }) {
		j.warn("no weights were made smaller: the model has none that are large enough to gain from it, or rules keep them float")
	}
	j.noteUnfitted(final)
	j.warnOfUnreached(final)
	j.warnOfFeedBack(final.quantized)
}

// explainUnreached corrects the reason of ops that samples did reach, but that have no statistics all the same.
func (j *job) explainUnreached(final *built) {
	unknown := map[*ir.Op]bool{}
	for _, op := range graph.Ops(final.quantized) {
		if !j.Runtime.CanRun(op) {
			unknown[op] = true
		}
	}
	tail := graph.Downstream(final.quantized, unknown)
	for op, decision := range final.plan.Ops {
		switch {
		case decision.Reason != plan.Unreached:
		case tail[op]:
			decision.Reason = "qtool cannot run it, or an op before it"
		case len(op.Calls) > 0:
			decision.Reason = "no sample reached a function that it calls"
		}
		final.plan.Ops[op] = decision
	}
}

// working lists the quantized module's ops, but for those that only convert or rearrange values.
func (b *built) working() []*ir.Op {
	return slices.DeleteFunc(graph.Ops(b.quantized), func(op *ir.Op) bool {
		_, planned := b.plan.Ops[op]
		return !planned || slices.Contains(plan.Rearrangers, op.Kind) || slices.Contains([]string{"CAST", "SHAPE", "RANK"}, op.Kind)
	})
}

func (b *built) describe(op *ir.Op) Exception {
	decision := b.plan.Ops[op]
	return Exception{Op: cmp.Or(op.Custom, op.Kind), Name: b.outputs[op].name, Precision: decision.Precision, Reason: decision.Reason}
}

// countWeights tallies the real-valued constants of two or more axes, from the narrowest type up.
func countWeights(m *ir.Module) (tally []Weights) {
	for _, dtype := range []ir.DType{ir.Int4, ir.Int8, ir.Int16, ir.Float16, ir.Float32} {
		tally = append(tally, Weights{Type: dtype})
	}
	for _, v := range m.Values() {
		at := slices.IndexFunc(tally, func(w Weights) bool { return w.Type == v.DType })
		if at >= 0 && v.Const() && len(v.Shape) > 1 && (v.Quant != nil || v.DType == ir.Float16 || v.DType == ir.Float32) {
			tally[at].Count += v.Shape.Elements()
		}
	}
	return slices.DeleteFunc(tally, func(w Weights) bool { return w.Count == 0 })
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

func (j *job) refuseFloat() error {
	floats := slices.DeleteFunc(slices.Clone(j.result.Exceptions), func(e Exception) bool { return e.Precision != ir.Float32 })
	if !j.Recipe.FullInteger || len(floats) == 0 {
		return nil
	}
	return fmt.Errorf("--full-integer cannot be met, as these ops would stay float; change the model, or drop the flag:\n%s",
		strings.TrimRight(tableOfOps(floats), "\n"))
}

// warnOfLoss says what to do about outputs that came out badly.
func (j *job) warnOfLoss() {
	const ruined = 10 // dB
	r := j.result.Recipe
	var damaged []string
	for _, output := range j.result.Accuracy.Outputs {
		switch worst := output.WorstSQNR(); {
		case worst >= ruined:
		case output.SQNR >= worst+ruined && r.portType(r.OutputType) != ir.Float32 && !r.SplitOutputs:
			j.warn("output %q joins values of very different size, and one scale loses the small ones (%s); "+
				"use --split-outputs, or --output-type float32", output.Name, display.Decibels(worst))
		default:
			damaged = append(damaged, fmt.Sprintf("%q (%s)", output.Name, display.Decibels(worst)))
		}
	}
	remedy := "`qtool compare --layers` shows the ops to blame"
	if len(r.methods()) == 0 && j.Effort == "fast" && r.calibrated() {
		remedy = "--effort standard often mends that"
	} else if !j.hasBudget() {
		remedy += ", and --min-sqnr 20 widens them"
	}
	if len(damaged) > 0 {
		j.warn("quantization badly damaged the output %s; %s", strings.Join(damaged, " and "), remedy)
	}
}
