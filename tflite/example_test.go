package tflite_test

import (
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/tflite"
)

func Example() {
	m, err := tflite.ReadFile("../testdata/fashion/model.tflite")
	if err != nil {
		log.Fatal(err)
	}
	m.Signatures[0].Key = "classify"
	data, err := tflite.Encode(m)
	if err != nil {
		log.Fatal(err)
	}
	if m, err = tflite.Read(data); err != nil {
		log.Fatal(err)
	}
	s := m.Signatures[0]
	fmt.Println(s.Key, s.Inputs[0].Name, s.Func.Inputs[0].Shape)
	// Output: classify image [1,28,28,1]
}
