package dataset_test

import (
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/tflite"
)

func ExampleOpen() {
	model, err := tflite.ReadFile("../testdata/fashion/model.tflite")
	if err != nil {
		log.Fatal(err)
	}
	data, err := dataset.Open(model, []string{"../testdata/fashion/test.npz"}, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer data.Close()

	var sample dataset.Sample
	if err := data[0].Read(0, &sample); err != nil {
		log.Fatal(err)
	}
	fmt.Println(data[0].Len(), "samples; the first is", sample.Inputs[0].Shape, "of class", sample.Label)
	// Output: 1000 samples; the first is [1,28,28,1] of class 9
}
