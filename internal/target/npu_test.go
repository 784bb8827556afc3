package target

import (
	"math"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

func TestNPULeavesToTheCPUWhatItsRulesDo(t *testing.T) {
	m := golden.Parse(t, `func f(x: int16[1,8,8]<1>) {
		a: int16[1,8,8]<1> = ADD(x, x)  b: int16[1,8,8]<1> = BATCH_MATMUL(a, a)  c: int16[1,8,8]<1> = ADD(b, b)  return c }`)
	if c := ethosU.Cost(m, 0, nil); len(c.Off) != 1 || c.Partitions != 2 || c.Time < cortexInstructions(m.Funcs[0].Ops[1]) {
		t.Errorf("got %+v on a U55; want the product on the CPU, between two turns", c)
	}
	if c := ethosU85.Cost(m, 0, nil); c.Off != nil || c.Partitions != 1 || c.Time >= c.FloatTime {
		t.Errorf("got %+v on a U85; want all on the NPU", c)
	}
}

func TestNPUArena(t *testing.T) {
	const (
		wide   = "int8[1,64,64,64]<1>"
		narrow = "int8[1,64,64,16]<1>"
		size   = 64 * 64 * 16
	)
	for _, c := range []struct {
		name, body, peak string
		least, most      int
	}{
		{"a cascade holds a few rows", "a: $W = CONV_2D(x, $U)  y: $N = CONV_2D(a, $D)", "y", 2, 3},
		{"a second reader needs all rows", "a: $W = CONV_2D(x, $U)  b: $N = CONV_2D(a, $D)  c: $N = CONV_2D(a, $D)  y: $N = ADD(b, c)", "c", 6, 7},
		{"a softmax works in 32 bits", "y: $N = SOFTMAX(x)", "y", 10, 25},
	} {
		fill := strings.NewReplacer("$W", wide, "$N", narrow, "$U", "int8[64,1,1,16]<1>{1}", "$D", "int8[16,1,1,64]<1>{1}")
		cost := ethosU.Cost(golden.Parse(t, fill.Replace("func f(x: $N) {"+c.body+" return y }")), 0, nil)
		if cost.ArenaBytes < c.least*size || cost.ArenaBytes > c.most*size || cost.Peak.Name != c.peak {
			t.Errorf("%s: got %d bytes at %v; want %d to %d times the input, at %s", c.name, cost.ArenaBytes, cost.Peak, c.least, c.most, c.peak)
		}
	}
}

func TestNPUCostsNonsenseOperands(t *testing.T) {
	for _, text := range []string{
		"int8[]<1>{1}", "int8[1]<1>{1}", "int8[0,3]<1>{}", "int16[3,0]<1>{}", "int32[2]{-9, 9}", "bool[2]{true}", "int8[2,1,1,1,3,2]<1>{1}",
	} {
		constant := golden.Parse(t, "func f() { return "+text+" }").Funcs[0].Outputs[0]
		for _, v := range []*ir.Value{constant, {Tensor: ir.Tensor{Type: constant.Type}}} {
			for _, row := range ops.All() {
				op := &ir.Op{Kind: row.Name}
				for _, operand := range row.Operands {
					op.Inputs = append(op.Inputs, map[bool]*ir.Value{false: v}[operand.Optional])
				}
				for range row.MinOutputs {
					op.Outputs = append(op.Outputs, &ir.Value{Tensor: ir.Tensor{Type: v.Type}})
				}
				m := &ir.Module{Funcs: []*ir.Func{{Ops: []*ir.Op{op}}}}
				for _, target := range []*Target{ethosU, ethosU85} {
					if c := target.Cost(m, 0, m); c.Time < 0 || math.IsNaN(c.Time) || math.IsInf(c.Time, 0) || c.ArenaBytes <= 0 {
						t.Errorf("%s on %s gave %+v", row.Name, text, c)
					}
				}
			}
		}
	}
}
