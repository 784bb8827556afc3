package quantize_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
)

// Each layer meets a composite's edge in its own way, and has its own number of inputs, by which tests know it.
const withComposites = `func main(x: float32[1,20]) {
	w: float32[21,20] = {0}
	a: float32[1,21] = FULLY_CONNECTED(x, w, _)
	b: float32[1,23] = STABLEHLO_COMPOSITE(a, @block, name="test.block")
	c: float32[1,23] = RELU(b)
	v: float32[24,23] = {0}
	d: float32[1,24] = STABLEHLO_COMPOSITE(c, v, @dense, name="test.dense")
	u: float32[24,8] = {0}
	padded: float32[24,16] = CONCATENATION(u, u, axis=1)
	y: float32[1,16] = BATCH_MATMUL(d, padded)
	return y
}
func block(p: float32[1,21]) {
	q: float32[1,21] = RELU(p)
	w: float32[22,21] = {0}
	first: float32[1,22] = FULLY_CONNECTED(q, w, _)
	second: float32[1,23] = STABLEHLO_COMPOSITE(first, @nested, name="test.nested")
	return second
}
func nested(r: float32[1,22]) {
	w: float32[23,22] = {0}
	s: float32[1,23] = FULLY_CONNECTED(r, w, _)
	return s
}
func dense(p: float32[1,23], weights: float32[24,23]) {
	product: float32[1,24] = FULLY_CONNECTED(p, weights, _)
	return product
}`

func compositeModel(t *testing.T) *ir.Module {
	t.Helper()
	return withRandomWeights(golden.Parse(t, withComposites), 0.3, "w", "v", "u")
}

func compositeNames(m *ir.Module) (names []string) {
	for _, op := range graph.Ops(m) {
		if op.Kind == "STABLEHLO_COMPOSITE" {
			names = append(names, op.Text("name"))
		}
	}
	return slices.Sorted(slices.Values(names))
}

// floatLayers lists the layers whose weights are float32, by their number of inputs.
func floatLayers(m *ir.Module) (layers []int) {
	for _, v := range m.Values() {
		if v.Const() && v.DType == ir.Float32 && len(v.Shape) == 2 {
			layers = append(layers, v.Shape[1])
		}
	}
	return slices.Sorted(slices.Values(layers))
}

func TestFloatSchemesKeepCompositesAndNarrowTheirWeights(t *testing.T) {
	m := compositeModel(t)
	for _, scheme := range []string{"dynamic", "weight-only", "float16"} {
		result := mustRun(t, m, nil, quantize.Options{Recipe: quantize.Recipe{Scheme: scheme}, Eval: samplesOf(t, m, 8, 1, uniform)})
		written := reread(t, result)
		if names := compositeNames(written); len(names) != 3 || floatLayers(written) != nil || result.Accuracy.WorstSQNR() < 30 {
			t.Errorf("%s kept %q, left the layers %v in float, and has %.1f dB", scheme, names, floatLayers(written), result.Accuracy.WorstSQNR())
		}
		for _, op := range graph.Ops(written) {
			if len(op.Calls) > 0 && slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return v.DType != ir.Float32 }) {
				t.Errorf("%s changed the operands of %s", scheme, op)
			}
		}
	}
}

// The numbers are those of saved recipes, from when composites were always inlined.
func TestRulesMeanTheSameOpsInKeptComposites(t *testing.T) {
	for _, c := range []struct {
		rule quantize.Rule
		want []int
	}{
		{quantize.Rule{IDs: []int{3}}, []int{20}},
		{quantize.Rule{IDs: []int{5}}, []int{21}},
		{quantize.Rule{IDs: []int{7}}, []int{22}},
		{quantize.Rule{IDs: []int{9}}, []int{23}},
		{quantize.Rule{IDs: []int{11}}, []int{24}},
		{quantize.Rule{Name: "d"}, []int{23}},
		{quantize.Rule{Name: "first"}, []int{21}},
		{quantize.Rule{From: "first"}, []int{22, 23, 24}},
		{quantize.Rule{Through: "first"}, []int{20, 21}},
		{quantize.Rule{Op: "STABLEHLO_COMPOSITE", Name: "b"}, []int{21, 22}},
	} {
		c.rule.Precision = "float"
		recipe := quantize.Recipe{Scheme: "dynamic", Rules: []quantize.Rule{c.rule}}
		result := mustRun(t, compositeModel(t), nil, quantize.Options{Recipe: recipe})
		if written := reread(t, result); !slices.Equal(floatLayers(written), c.want) || len(compositeNames(written)) != 3 || len(result.Warnings) > 0 {
			t.Errorf("%+v left the layers %v in float, and warned %q; want %v", c.rule, floatLayers(written), result.Warnings, c.want)
		}
	}
}

func TestIntegerSchemesInlineOnlyWhatBecomesInteger(t *testing.T) {
	m := compositeModel(t)
	data := samplesOf(t, m, 64, 1, uniform)
	stats, err := calibrate.Run(t.Context(), m, data, calibrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	float := func(rule quantize.Rule) quantize.Recipe {
		rule.Precision = "float"
		return quantize.Recipe{Rules: []quantize.Rule{rule}}
	}
	all := float(quantize.Rule{Op: "STABLEHLO_COMPOSITE"})
	cases := map[string]struct {
		options    quantize.Options
		kept, note string
	}{
		"no rule":    {quantize.Options{}, "", "Inlined 3 composites (test.block, test.dense, test.nested)"},
		"by kind":    {quantize.Options{Recipe: all}, "test.block test.dense test.nested", ""},
		"by its ops": {quantize.Options{Recipe: float(quantize.Rule{Name: "d"})}, "test.dense", "Inlined 2 composites"},
		"by number":  {quantize.Options{Recipe: float(quantize.Rule{IDs: []int{9}})}, "", "Inlined 3 composites"},
		"statistics": {quantize.Options{Recipe: all, Stats: stats}, "", "--data in place of --stats"},
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		c := cases[name]
		result := mustRun(t, m, data, c.options)
		kept, notes := strings.Join(compositeNames(reread(t, result)), " "), strings.Join(result.Notes, "\n")
		if kept != c.kept || !strings.Contains(notes, c.note) || strings.Contains(notes, "Inlined") != (c.note != "") || result.Accuracy.WorstSQNR() < 25 {
			t.Errorf("%s: kept %q at %.1f dB, with the notes %q", name, kept, result.Accuracy.WorstSQNR(), notes)
		}
		c.options.Recipe = result.Recipe
		if !bytes.Equal(mustRun(t, m, data, c.options).Model, result.Model) {
			t.Errorf("%s: the saved recipe gives another file", name)
		}
	}
}

func TestLayersInsideCompositesAreMeasured(t *testing.T) {
	m := compositeModel(t)
	result := mustRun(t, m, nil, quantize.Options{Recipe: nibbles, Eval: samplesOf(t, m, 8, 1, uniform), Layers: true})
	if !slices.ContainsFunc(result.Accuracy.Layers, func(l compare.Layer) bool { return l.Name == "first" && l.OwnSQNR < 30 }) {
		t.Errorf("got the layers %+v", result.Accuracy.Layers)
	}
}
