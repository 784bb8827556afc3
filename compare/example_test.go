package compare_test

import (
	"context"
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// Models usually come from tflite.ReadFile, and samples from dataset.Open.
func ExampleRun() {
	float, err := ir.Parse([]byte(`func main(x: float32[1,3]) {
		y: float32[1,3] = SOFTMAX(x, beta=1)
		return y
	}`))
	if err != nil {
		log.Fatal(err)
	}
	quantized, err := ir.Parse([]byte(`func main(x: int8[1,3]<0.1>) {
		y: int8[1,3]<0.00390625:-128> = SOFTMAX(x, beta=1)
		return y
	}`))
	if err != nil {
		log.Fatal(err)
	}
	samples := ir.NewTensor(ir.Shape{2, 3}, []float32{0.13, 2.04, -1, 1.26, 0.5, 0.77})
	data, err := dataset.FromTensors(float, map[string]ir.Tensor{"x": samples}, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer data.Close()

	report, err := compare.Run(context.Background(), float, quantized, data, compare.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(report)
	// Output:
	// Task: classification (class scores). --task names another.
	// float as the truth    quantized  95% interval
	// same answer           100.00%    8.13% to 100.00%
	// error in probability  0.0059     0 to 0.028
	//
	// output  SQNR     95% interval   cosine  max error
	// y       39.3 dB  -17.1 to 93.3  0.9999  0.00758
	//
	// In these samples, input "x" spans -1 to 2.04.
}
