package norms

import (
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

func measure(t *testing.T, m *ir.Module) *calibrate.Stats {
	x := graphtest.Inputs(m.Funcs[0].Inputs, 0, 0)[0]
	x.Shape = slices.Concat(ir.Shape{1}, x.Shape)
	data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": x}, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	stats, err := calibrate.Measure(t.Context(), m, data, calibrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return stats
}

func TestFuse(t *testing.T) {
	golden.Run(t, "testdata/*.txtar", func(t *testing.T, m *ir.Module, _ map[string]string) string {
		graph.Number(m)
		proposal := Fuse(m, measure(t, m), transform.Options{})
		before, result := m, proposal.Apply(proposal.Sites)
		m, derived, measured := result.Module, result.Stats, measure(t, result.Module)
		graphtest.Equivalent(t, before, m)
		for _, v := range m.Values() {
			if got, want := derived.Of(v), measured.Of(v); want != nil && (got == nil || got.Min > want.Min || got.Max < want.Max) {
				t.Errorf("%s: the derived statistics %+v do not cover %g..%g", v.Name, got, want.Min, want.Max)
			}
		}
		return ir.Format(m)
	})
}
