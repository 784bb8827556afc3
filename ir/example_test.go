package ir_test

import (
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/ir"
)

func ExampleParse() {
	m, err := ir.Parse([]byte(`
		func main(x: float32[1,2]) {
		  y: float32[1,2] = MUL(x, float32[]{0.5})
		  return y
		}`))
	if err != nil {
		log.Fatal(err)
	}
	m.Funcs[0].Ops[0].Options = ir.Options{"fused_activation_function": "RELU"}
	fmt.Print(ir.Format(m))
	// Output:
	// qir 1
	// func main(x: float32[1,2]) {
	//   y: float32[1,2] = MUL(x, float32[]{0.5}, fused_activation_function=RELU)
	//   return y
	// }
}

func ExampleCheckQuantization() {
	m, err := ir.Parse([]byte(`
		func main(x: int8[1,4]<0.5>) {
		  y: int8[4]<0.25> = RESHAPE(x, int32[1]{4})
		  return y
		}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ir.CheckQuantization(m)[0])
	// Output:
	// function 0 "main": op 0, RESHAPE "y": "x" has <0.5> and "y" has <0.25>, but integers pass between them unchanged
}
