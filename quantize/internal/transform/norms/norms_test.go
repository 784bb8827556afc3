package norms

import (
	"slices"
	"strings"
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

func TestStagesKeepTheMeaning(t *testing.T) {
	for epsilon, felt := range map[string]bool{"1e-3": true, "1e-12": false} {
		m := golden.Parse(t, `func main(x: float32[2,8]) {
			rows: float32[2,8] = MUL(x, float32[2,1]{1, 0.02})
			squares: float32[2,8] = MUL(rows, rows)
			variance: float32[2,1] = MEAN(squares, int32[1]{1}, keep_dims=true)
			padded: float32[2,1] = ADD(variance, float32[]{`+epsilon+`})
			root: float32[2,1] = RSQRT(padded)
			y: float32[2,8] = MUL(rows, root)
			return y
		}`)
		graph.Number(m)
		proposal := Stage(m, measure(t, m), transform.Options{})
		staged := proposal.Apply(proposal.Sites).Module
		graphtest.Equivalent(t, m, staged)
		if text := ir.Format(staged); !strings.Contains(text, "ABS") || strings.Contains(text, "scaled_epsilon") != felt {
			t.Errorf("with the epsilon %s, got\n%s", epsilon, text)
		}
	}
}
