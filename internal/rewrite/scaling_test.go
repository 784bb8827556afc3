package rewrite_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// largeGraphs holds graphs that are long, or wide in some way. Each has a piece of main and a piece of the module
// that are repeated, and how many ops these make.
var largeGraphs = []struct {
	name, main, module string
	ops                int
}{
	{"chain", `a#: float32[1,4] = BATCH_MATMUL(x#, float32[4,4]{2}) b#: float32[1,4] = RELU(a#)
		c#: float32[4] = RESHAPE(b#, int32[1]{4}) x+: float32[1,4] = RESHAPE(c#, int32[2]{1, 4})`, "", 4},
	{"fan", `a#: float32[1,4] = DIV(x0, float32[]{+}) b#: float32[1,4] = MUL(x0, a#) c#: float32[1,4] = NEG(x0)
		x+: float32[1,4] = ADD_N(x#, b#, c#)`, "", 4},
	{"variables", `h#: resource[] = VAR_HANDLE(shared_name=v#) ASSIGN_VARIABLE(h#, x#) g#: resource[] = VAR_HANDLE()
		ASSIGN_VARIABLE(g#, x#) x+: float32[1,4] = READ_VARIABLE(h#)`, "", 5},
	{"calls", "x+: float32[1,4] = STABLEHLO_COMPOSITE(x#, @f#)",
		"func f#(x: float32[1,4]) { y: float32[1,4] = ABS(x) return y } signature s# @f#(x=0) returns (y=0)", 2},
}

// BenchmarkScaling shows whether time is linear in the graph: its cases of 10,000 ops should take ten times as long.
func BenchmarkScaling(b *testing.B) {
	for _, g := range largeGraphs {
		for _, ops := range []int{1000, 10_000} {
			n := ops / g.ops
			text := fmt.Sprintf("func main(x0: float32[1,4]) { %s return x%d } %s", golden.Repeat(n, g.main), n, golden.Repeat(n, g.module))
			for _, step := range steps(b, text, fmt.Sprint("x", n/2)) {
				b.Run(fmt.Sprintf("%s/%s/%d", g.name, step.Name, ops), func(b *testing.B) {
					m := golden.Parse(b, text)
					for b.Loop() {
						if err := step.Run(m.Clone()); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

func steps(b *testing.B, text, middle string) []rewrite.Pass {
	file, err := tflite.Encode(golden.Parse(b, text))
	if err != nil {
		b.Fatal(err)
	}
	return slices.Concat(rewrite.Canonical, rewrite.State, []rewrite.Pass{
		{Name: "verify", Run: ir.Verify},
		{Name: "format", Run: rewrite.Infallible(func(m *ir.Module) { ir.Format(m) })},
		{Name: "parse", Run: func(*ir.Module) error { _, err := ir.Parse([]byte(text)); return err }},
		{Name: "read", Run: func(*ir.Module) error { _, err := tflite.Read(file); return err }},
		{Name: "encode", Run: func(m *ir.Module) error { _, err := tflite.Encode(m); return err }},
		{Name: "extract", Run: func(m *ir.Module) error { _, err := rewrite.Extract(b.Context(), m, nil, []string{middle}); return err }},
	})
}
