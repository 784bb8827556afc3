package rewrite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

func TestSmallModelsStaySmall(t *testing.T) {
	doubling := "x0: int8[1] = {1}\n"
	for i := range 30 {
		doubling += fmt.Sprintf("x%d: int8[%d] = CONCATENATION(x%d, x%[3]d)\n", i+1, 2<<i, i)
	}
	for name, body := range map[string]string{
		"doubling": doubling + "y: int8[1] = ABS(x30) return y",
		"sparse": `w: float32[1,200000000] sparse({0, 1}, {}, {1, {0, 1}:{0}}) = {1}
			y: float32[1,1] = FULLY_CONNECTED(x, w) return y`,
		"shared": "w: float32[500,500] = {2} y0: float32[1,500] = ABS(x)\n" +
			golden.Repeat(500, "y+: float32[1,500] = BATCH_MATMUL(y#, w)") + "return y500",
		"understated": "c: float32[1] = FILL(int32[1]{200000000}, float32[]{1}) y: float32[1,500] = ADD(x, c) return y",
	} {
		m := golden.Parse(t, "func main(x: float32[1,500]) {"+body+"}")
		most := 4 * (baseCopies + (copiesPerByte+1)*graph.ConstantBytes(m))
		if err := Canonicalize(m); err != nil || graph.ConstantBytes(m) > most {
			t.Errorf("%s: got %v and %d bytes of constants; want at most %d", name, err, graph.ConstantBytes(m), most)
		}
	}
}

func TestASliceStartsAtItsRealSize(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[?,6]) { a: float32[?,?] = ABS(x) y: float32[?,?] = NEG(a) return y }")
	slice, err := Extract(t.Context(), m, []string{"a"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := slice.Funcs[0].Inputs[0].Shape; !slices.Equal(got, ir.Shape{1, 6}) || m.Funcs[0].Outputs[0].Shape[1] != 1 {
		t.Errorf("the slice takes %v, and the model is now\n%s", got, ir.Format(m))
	}
}
