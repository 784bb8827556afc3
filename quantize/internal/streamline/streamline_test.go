package streamline

import (
	"fmt"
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
		limited := streamlined(t, m, Options{Allowed: func(kind string) bool { return kind != "GELU" }})
		for v, op := range graph.Link(limited.Funcs...).Producer {
			if op.Kind == "GELU" || !slices.ContainsFunc(m.Values(), func(old *ir.Value) bool { return old.ID == v.ID && old.Name == v.Name }) {
				t.Errorf("%s is not allowed, or would need new statistics", op)
			}
		}
		return ir.FormatBrief(streamlined(t, m, Options{Remeasured: true}))
	})
}

func TestSplitOutputs(t *testing.T) {
	golden.Run(t, "testdata/outputs/*.txtar", func(t *testing.T, m *ir.Module, _ map[string]string) string {
		inputs := graphtest.Inputs(m.Funcs[0].Inputs, 1, 0)
		want := graphtest.Runner(t, m)(m.Funcs[0], inputs...)[0].Floats()
		splits := SplitOutputs(m, func(v *ir.Value) bool { return v.Name == "y" })
		if err := ir.Verify(m); err != nil || len(splits) != 1 {
			t.Fatalf("got %v and %v", err, splits)
		}
		text := fmt.Sprintf("%+v\n%s", splits[0], ir.Format(m))

		f, entry := m.Funcs[0], m.Entries()[0]
		join := &ir.Op{Kind: "CONCATENATION", Options: ir.Options{"axis": splits[0].Axis}, Outputs: []*ir.Value{{}}}
		for _, name := range splits[0].Parts {
			port := entry.Outputs[slices.IndexFunc(entry.Outputs, func(port ir.Port) bool { return port.Name == name })]
			join.Inputs = append(join.Inputs, f.Outputs[port.Index])
		}
		f.Ops, f.Outputs = append(f.Ops, join), join.Outputs
		if got := graphtest.Runner(t, m)(f, inputs...)[0].Floats(); !slices.Equal(got, want) {
			t.Errorf("the parts join to %v; want %v", got, want)
		}
		return text
	})
}
