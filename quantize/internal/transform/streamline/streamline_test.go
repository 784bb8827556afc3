package streamline

import (
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

func streamlined(t *testing.T, canonical *ir.Module, o Options) *ir.Module {
	m := canonical.Clone()
	if err := rewrite.Run(m, Passes(o), func(_ string, m *ir.Module) { graphtest.Equivalent(t, canonical, m) }); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestPasses(t *testing.T) {
	golden.Run(t, "testdata/passes/*.txtar", func(t *testing.T, m *ir.Module, _ map[string]string) string {
		graphtest.Vary(m)
		if err := rewrite.Canonicalize(m); err != nil {
			t.Fatal(err)
		}
		limited := streamlined(t, m, Options{Allowed: func(op *ir.Op) bool { return op.Kind != "GELU" }})
		for v, op := range graph.Link(limited.Funcs...).Producer {
			if op.Kind == "GELU" || !slices.ContainsFunc(m.Values(), func(old *ir.Value) bool { return old.ID == v.ID && old.Name == v.Name }) {
				t.Errorf("%s is not allowed, or would need new statistics", op)
			}
		}
		return ir.FormatBrief(streamlined(t, m, Options{Remeasured: true}))
	})
}
