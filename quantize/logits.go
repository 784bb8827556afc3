package quantize

import (
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// tryClosely tries recipes, and gives those of a classifier a steadier score. The error of its probabilities comes
// from the few samples that it is unsure of, while every sample shows the error of its logits.
func (j *job) tryClosely(recipes ...Recipe) ([]candidate, error) {
	const enoughSamples = 100
	candidates, err := j.try(recipes...)
	if err != nil || len(recipes) == 0 || j.raw.heldOut.count() >= enoughSamples {
		return candidates, err
	}
	reference, modules := upToLogits(j.reference), make([]*ir.Module, len(candidates))
	for i, c := range candidates {
		modules[i] = upToLogits(c.built.quantized)
	}
	if reference == nil || slices.Contains(modules, nil) {
		return candidates, nil
	}
	reports, err := compare.RunAll(j.ctx, reference, modules, j.raw.heldOut.data, compare.Options{Runtime: j.Runtime})
	for i, report := range reports {
		candidates[i].steady = (2*report.WorstSQNR() + candidates[i].sqnr()) / 3
	}
	return candidates, err
}

// upToLogits returns a clone of a module whose one output is a softmax, which returns the logits instead, or nil.
func upToLogits(m *ir.Module) *ir.Module {
	m = m.Clone()
	f := m.Entries()[0].Func
	if len(m.Entries()) != 1 || len(f.Outputs) != 1 {
		return nil
	}
	producer := graph.Link(f).Producer
	op := producer[f.Outputs[0]]
	for op != nil && (op.Kind == "QUANTIZE" || op.Kind == "DEQUANTIZE" || slices.Contains(rewrite.Reshapes, op.Kind)) {
		op = producer[op.Inputs[0]]
	}
	if op == nil || op.Kind != "SOFTMAX" {
		return nil
	}
	op.Inputs[0].Name, f.Outputs[0] = f.Outputs[0].Name, op.Inputs[0]
	graph.Prune(f)
	return m
}
