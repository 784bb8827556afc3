package pipeline

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// dropSaveRestore removes the signatures that only move state, and their functions. No sample reaches them, so they
// would keep the variables in float. They are made anew for the quantized model.
func dropSaveRestore(_ context.Context, b *Build) error {
	m := b.Float
	if entries := m.Entries(); len(m.Signatures) > len(entries) {
		m.Signatures = entries
		reached := graph.Reachable(graph.Roots(m)...)
		m.Funcs = slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return !slices.Contains(reached, f) })
	}
	return nil
}

// SavesState reports whether the result gets the signatures that save and restore its variables.
func (b Build) SavesState() bool {
	return !b.Recipe.NoSaveRestore && !b.Recipe.Target.Embedded && len(graph.Variables(b.Float)) > 0
}

func (b Build) addSaveRestore(m *ir.Module) error {
	if !b.SavesState() {
		return nil
	}
	return rewrite.AddSaveRestore(m)
}

// FedBack finds in m the pairs of an output and an input that the samples join.
func FedBack(m *ir.Module, data dataset.Data) (pairs [][2]*ir.Value) {
	for _, set := range drive.Rebind(data, m) {
		entry := set.Signature
		for _, pair := range set.FeedBack {
			out, in := entry.Outputs[pair.Output], entry.Inputs[pair.Input]
			pairs = append(pairs, [2]*ir.Value{entry.Func.Outputs[out.Index], entry.Func.Inputs[in.Index]})
		}
	}
	return pairs
}

// sharedCaches pairs each cache that a decoder's prefill gives with the input at which decoding takes it.
func sharedCaches(m *ir.Module) (pairs [][2]*ir.Value) {
	d := graph.AsDecoder(m)
	if d == nil {
		return nil
	}
	for _, prefill := range d.Prefills {
		for _, out := range prefill.Outputs {
			if at := slices.Index(graph.PortNames(d.Step.Inputs), out.Name); at >= 0 {
				pairs = append(pairs, [2]*ir.Value{prefill.Func.Outputs[out.Index], d.Step.Func.Inputs[d.Step.Inputs[at].Index]})
			}
		}
	}
	return pairs
}
