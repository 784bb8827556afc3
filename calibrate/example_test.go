package calibrate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

func ExampleMeasure() {
	m, err := ir.Parse([]byte(`func main(x: float32[1,2]) {
		y: float32[1,2] = MUL(x, float32[2]{1, 10})
		return y }`))
	if err != nil {
		log.Fatal(err)
	}
	samples := ir.NewTensor(ir.Shape{3, 2}, []float32{-1, 2, 0, 3, 4, 1})
	data, err := dataset.FromTensors(m, map[string]ir.Tensor{"x": samples}, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	stats, err := calibrate.Measure(context.Background(), m, data, calibrate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	y := stats.Of(m.Funcs[0].Outputs[0])
	fmt.Println(calibrate.MinMax{}.Range(y))
	fmt.Println(y.ChannelMin, y.ChannelMax)
	// Output:
	// -1 30
	// [-1 10] [4 30]
}
