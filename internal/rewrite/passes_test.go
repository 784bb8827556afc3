package rewrite

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func TestCanonicalize(t *testing.T) {
	golden.Run(t, "testdata/canonical/*.txtar", func(t *testing.T, m *ir.Module, _ map[string]string) string {
		graphtest.Vary(m)
		graph.Number(m)
		before, text := m.Clone(), ir.Format(m)
		check := func(pass string, m *ir.Module) {
			t.Log("after", pass)
			graphtest.Equivalent(t, before, m)
		}
		if err := Run(m, Canonical, check); err != nil {
			t.Fatal(err)
		}
		if ir.Format(before) != text {
			t.Error("the passes changed a clone of their module")
		}
		checkIdentities(t, before, m)
		again := m.Clone()
		if err := Canonicalize(again); err != nil || ir.Format(again) != ir.Format(m) {
			t.Errorf("a second run gives %v and\n%s", err, ir.Format(again))
		}
		if _, err := tflite.Encode(m); err != nil {
			t.Error(err)
		}
		return ir.FormatBrief(m)
	})
}

// checkIdentities checks that IDs are unique, and that a computed value of the main function kept its own.
func checkIdentities(t *testing.T, before, after *ir.Module) {
	seen := map[int]bool{0: true}
	for _, v := range after.Values() {
		if seen[v.ID] {
			t.Errorf("%q has the ID %d, which is unset or taken", v.Name, v.ID)
		}
		seen[v.ID] = true
	}
	for _, old := range before.Funcs[0].Values() {
		if slices.ContainsFunc(after.Funcs[0].Values(), func(v *ir.Value) bool { return !v.Const() && v.Name == old.Name && v.ID != old.ID }) {
			t.Errorf("%q lost its ID", old.Name)
		}
	}
}

func TestEachPassRunsAlone(t *testing.T) {
	golden.Run(t, "testdata/canonical/*.txtar", func(t *testing.T, m *ir.Module, files map[string]string) string {
		graphtest.Vary(m)
		for _, pass := range Canonical {
			after := m.Clone()
			if err := Run(after, []Pass{pass}, nil); err != nil {
				t.Fatal(err)
			}
			graphtest.Equivalent(t, m, after)
		}
		return files["out"]
	})
}

func TestOddModulesStayWellFormed(t *testing.T) {
	for _, text := range []string{
		"func f() { h: float32[] state = ABS(float32[]{1}) y: float32[] = NEG(h) return y }",
		`func f() { c: float32[3] origin("", {1, 2, 3}, {}) = ABS(float32[2]{1}) y: float32[2] = NEG(c) return y }`,
		"func f(p: bool[]) { y: float32[] = IF(p, float32[]{1}, @g, @g) return y } func g(h: float32[] state) { y: float32[] = NEG(h) return y }",
		"func f() { STABLEHLO_COMPOSITE(@g) CALL_ONCE(@g) } func g() { h: resource[] = VAR_HANDLE() ASSIGN_VARIABLE(h, int8[]{1}) }",
	} {
		for _, passes := range [][]Pass{Canonical, State} {
			if err := Run(golden.Parse(t, text), passes, nil); err != nil && strings.Contains(err.Error(), "malformed") {
				t.Errorf("%s\n%v", text, err)
			}
		}
	}
}

func TestAFaultyPassIsNamed(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[2]) { y: float32[2] = RELU(x)\n return y }")
	faulty := Pass{Name: "faulty", Run: Rules(func(e *graph.Editor, op *ir.Op) { e.Drop(op) })}
	if err := Run(m, []Pass{faulty}, nil); err == nil || !strings.Contains(err.Error(), "the pass faulty") {
		t.Errorf("got %v; want the name of the pass", err)
	}
}

func TestCutUnknownTail(t *testing.T) {
	canRun := func(op *ir.Op) bool { return op.Kind != "CUSTOM" && op.Kind != "STABLEHLO_SORT" || isForeign(op) }
	golden.Run(t, "testdata/tail/*.txtar", func(t *testing.T, m *ir.Module, _ map[string]string) string {
		text := ir.Format(m)
		cut := CutUnknownTail(m, canRun)
		if err := ir.Verify(cut); err != nil || ir.Format(m) != text {
			t.Errorf("got %v, and the original is now\n%s", err, ir.Format(m))
		}
		return ir.Format(cut)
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
