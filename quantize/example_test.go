package quantize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/qtool-dev/qtool/tflite"
)

func Example() {
	model, err := tflite.ReadFile("../testdata/fashion/model.tflite")
	if err != nil {
		log.Fatal(err)
	}
	samples, err := dataset.Open(model, []string{"../testdata/fashion/calibration.npz"}, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer samples.Close()
	progress := func(stage string, done, total int) { /* Draw a bar. */ }
	result, err := quantize.Run(context.Background(), model, samples, quantize.Options{
		Recipe:  quantize.Recipe{InputType: "uint8"},
		Runtime: runtime.Options{Progress: progress},
	})
	if err != nil {
		log.Fatal(err)
	}
	// result.Model holds the file, and printing result gives the verdict.
	fmt.Println(len(result.Exceptions), "of", result.Ops, "ops left in float; the input is", result.Ports[0].Type)
	// Output: 0 of 9 ops left in float; the input is uint8
}
