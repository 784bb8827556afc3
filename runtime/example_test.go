package runtime_test

import (
	"context"
	"fmt"
	"log"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func Example() {
	m, err := ir.Parse([]byte(`func main(x: float32[3]) {
		twice: float32[3] = ADD(x, x)
		y: float32[] = CUSTOM(twice, custom=Last)
		return y }`))
	if err != nil {
		log.Fatal(err)
	}
	last := func(_ *ir.Op, inputs []ir.Tensor) ([]ir.Tensor, error) {
		x := inputs[0].Floats()
		return []ir.Tensor{ir.NewTensor(nil, x[len(x)-1:])}, nil
	}
	program, err := runtime.Compile(m, runtime.Options{Custom: map[string]runtime.CustomOp{"Last": last}})
	if err != nil {
		log.Fatal(err)
	}
	instance := program.NewInstance()
	instance.Observe(func(v *ir.Value, t ir.Tensor) { fmt.Println(v.Name, t.Floats()) })
	results, err := instance.Run(context.Background(), m.Funcs[0], []ir.Tensor{ir.NewTensor(ir.Shape{3}, []float32{1, 2, 3})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("result", results[0].Floats())
	// Output:
	// x [1 2 3]
	// twice [2 4 6]
	// y [6]
	// result [6]
}
