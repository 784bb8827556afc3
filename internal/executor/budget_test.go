package executor

import (
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

func TestWorkFollowsTheSamplesAndNotTheDeclaredShapes(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[?,4]) {
		y: float32[?,3] = FULLY_CONNECTED(x, float32[3,4]{1}, _)
		return y
	}`)
	data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": ir.NewTensor(ir.Shape{2, 50, 4}, make([]float32, 400))}, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	stats, err := calibrate.Measure(t.Context(), m, data, calibrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := SizesOf(m, stats).MultiplyAdds(m.Funcs[0].Ops[0]); got != 50*4*3 {
		t.Errorf("got %v multiply-adds, want 600", got)
	}
}
