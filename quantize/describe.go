package quantize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/graph"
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
	j.describeStored(final)
	j.noteUnfitted(final)
	j.warnOfUnreached(final)
	j.warnOfFeedBack(final.quantized)
	j.offerFeedBack()
}

// describeStored tells of the integer weights that float ops do not read as the recipe would have them.
func (j *job) describeStored(final *built) {
	layers := map[string][]Exception{}
	for _, op := range graph.Ops(final.quantized) {
		for i := range op.Inputs {
			format := final.plan.Consumed[plan.Use{Op: op, Index: i}]
			if format.Reason == plan.Steep || format.Reason == plan.Indivisible || format.Expanded && format.Quant != nil && format.Quant.BlockSize > 0 {
				layers[format.Reason] = append(layers[format.Reason], final.describe(op))
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(layers)) {
		switch count, names := display.Count(len(layers[reason]), "layer"), nameSome(layers[reason]); reason {
		case plan.Steep:
			j.note("Weights are expanded to float in %s, since %s: %s.", count, reason, names)
		case plan.Indivisible:
			j.warn("each channel has one scale in %s, as the block size does not divide its length: %s", count, names)
		default:
			j.warn("LiteRT expands the blocks of %s to float, which is slow and takes 12 bytes a scale: %s; %s", count, names, reason)
		}
	}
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
