package rewrite

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

func TestOpsWithoutKernelsSurvive(t *testing.T) {
	text, err := os.ReadFile("../../ir/testdata/stablehlo.qir")
	if err != nil {
		t.Fatal(err)
	}
	m := golden.Parse(t, string(text))
	if err := Canonicalize(m); err != nil {
		t.Fatal(err)
	}
	file, err := tflite.Encode(m)
	if err == nil {
		m, err = tflite.Read(file)
	}
	if err != nil || ir.Format(m) != string(text) || ir.CheckQuantization(m) != nil {
		t.Fatalf("got %v and\n%s", err, ir.Format(m))
	}
	if _, err := runtime.Compile(m, runtime.Options{}); err == nil || !strings.Contains(err.Error(), `STABLEHLO_SORT "sorted": LiteRT has no kernel`) {
		t.Errorf("got %v; want the op and why it cannot run", err)
	}
}

// A model with Flex ops could always be quantized without samples, by a recipe that knows its ops by number.
func TestUsingBuiltinsKeepsNumbers(t *testing.T) {
	for _, text := range slices.Concat(golden.Inputs(t, "testdata/canonical/lists-*.txtar"), golden.Inputs(t, "testdata/canonical/flex-*.txtar")) {
		before, after := golden.Parse(t, text), golden.Parse(t, text)
		if Run(before, tidying, nil) != nil || Canonicalize(after) != nil {
			t.Fatal("a pass failed on\n", text)
		}
		names := map[int]string{}
		for _, v := range before.Values() {
			names[v.ID] = v.Name
		}
		known := lists.Set(lists.Map(before.Values(), func(v *ir.Value) string { return v.Name })...)
		for _, op := range graph.Ops(after) {
			if y := op.Outputs[0]; names[y.ID] != y.Name && (known[y.Name] || names[y.ID] != "") {
				t.Errorf("%s has the number %d, which was that of %q", op, y.ID, names[y.ID])
			}
		}
	}
}

func TestACallersFlexKernelIsKept(t *testing.T) {
	m := golden.Parse(t, golden.Inputs(t, "testdata/canonical/flex-erf.txtar")[0])
	own := runtime.Options{Custom: map[string]runtime.CustomOp{"FlexErf": nil}}
	if err := Run(m, CanonicalFor(own), nil); err != nil || strings.Contains(ir.Format(m), "GELU") {
		t.Errorf("got %v and\n%s", err, ir.Format(m))
	}
}
