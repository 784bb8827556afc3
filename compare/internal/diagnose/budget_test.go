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
	for width, want := range map[int][3]int{1: {mostSamples, 64, 8}, 1 << 22: {42, 4, 4}} {
		samples := ir.NewTensor(ir.Shape{1, 1, width}, make([]float32, width))
		data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": samples}, dataset.Options{})
		if err != nil {
			t.Fatal(err)
		}
		d := Diagnosis{float: m, Layers: make([]*Layer, 2)}
		program, err := runtime.Compile(m, runtime.Options{Threads: 8})
		if err != nil {
			t.Fatal(err)
		}
		sizes, err := sizesIn(t.Context(), program, data[0])
		if err == nil {
			program, err = fitThreads(program, m.Funcs[0], sizes)
		}
		if err != nil {
			t.Fatal(err)
		}
		measured, probed := d.chooseSamples(data[0].Subset(make([]int, 1000)), sizes)
		if got := [3]int{len(measured), probed, program.Options().Threads}; got != want {
			t.Errorf("at width %d, the samples measured and probed and the threads are %v, want %v", width, got, want)
		}
		data.Close()
	}
}
