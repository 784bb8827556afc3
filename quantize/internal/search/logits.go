package search

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
)

// tryClosely tries builds, and gives those of a classifier a steadier score. The error of its probabilities comes
// from the few samples that it is unsure of, while every sample shows the error of its logits.
func (s *searcher) tryClosely(ctx context.Context, builds ...pipeline.Build) ([]*Candidate, error) {
	const enoughSamples = 100
	candidates, err := s.try(ctx, builds...)
	if err != nil || drive.Count(s.HeldOut) >= enoughSamples {
		return candidates, err
	}
	reference, modules := upToLogits(s.prepared.Reference), make([]*ir.Module, len(candidates))
	for i, c := range candidates {
		modules[i] = upToLogits(c.Quantized)
	}
	if reference == nil || slices.Contains(modules, nil) {
		return candidates, nil
	}
	reports, err := compare.RunAll(ctx, reference, modules, s.HeldOut, compare.Options{Runtime: s.prepared.Runtime})
	for i, report := range reports {
		candidates[i].score = (2*report.WorstSQNR() + candidates[i].sqnr()) / 3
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
