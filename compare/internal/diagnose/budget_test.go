package diagnose

import (
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func TestBudgetFollowsTheSamplesAndNotTheDeclaredShapes(t *testing.T) {
	m := golden.Parse(t, "func main(x: float32[1,?]) {\n y: float32[1,?] = NEG(x)\n return y\n}")
	for width, want := range map[int][2]int{1: {mostSamples, 64}, 1 << 22: {42, 4}} {
		samples := ir.NewTensor(ir.Shape{1, 1, width}, make([]float32, width))
		data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": samples}, dataset.Options{})
		if err != nil {
			t.Fatal(err)
		}
		d := Diagnosis{float: m, Layers: make([]*Layer, 2)}
		measured, probed, err := d.chooseSamples(t.Context(), data[0].Subset(make([]int, 1000)), runtime.Options{})
		if got := [2]int{len(measured), probed}; err != nil || got != want {
			t.Errorf("at width %d, measured and probed %v (%v), want %v", width, got, err, want)
		}
		data.Close()
	}
}
