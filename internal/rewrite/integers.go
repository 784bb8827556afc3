package rewrite

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// computeInIntegers does in int32 the arithmetic between a cast from booleans or narrow integers to float and a cast
// to int32. Its constant must be whole and small enough that the float result was exact too.
func computeInIntegers(e *graph.Editor, op *ir.Op) {
	if op.Kind != "CAST" || op.Outputs[0].DType != ir.Int32 {
		return
	}
	arithmetic := e.Source(op.Inputs[0], "ADD", "SUB", "MUL")
	if arithmetic == nil {
		return
	}
	x, constant, ok := graph.WithConstant(arithmetic)
	cast := e.Source(x, "CAST")
	if !ok || cast == nil || cast.Inputs[0].Quant != nil || !narrow[cast.Inputs[0].DType] {
		return
	}
	var whole []int32
	for _, number := range constant.Floats() {
		if number != float32(math.Trunc(float64(number))) || max(number, -number) > 256 {
			return
		}
		whole = append(whole, int32(number))
	}
	y := op.Outputs[0]
	wide := graph.Like(x, y, "int32")
	wide.DType = ir.Int32
	operands := []*ir.Value{e.Add(wide, "CAST", nil, cast.Inputs[0]), graph.Constant(y, "constant", constant.Shape, whole...)}
	if arithmetic.Inputs[0] == constant {
		slices.Reverse(operands)
	}
	e.Become(op, arithmetic.Kind, nil, operands...)
}

var narrow = map[ir.DType]bool{ir.Bool: true, ir.Int8: true, ir.Uint8: true, ir.Int16: true}
