package rewrite

import (
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// equivalents holds, by the kind of a float op, the rule that spells it with ops that have better integer forms.
var equivalents = map[string]graph.Rule{
	"NEG":          negToMul,
	"ADD":          addToSub,
	"SUB":          subToAdd,
	"SQUARE":       func(e *graph.Editor, op *ir.Op) { becomePower(e, op, 2) },
	"POW":          powToMul,
	"DIV":          divToMul,
	"ADD_N":        addNToAdds,
	"ZEROS_LIKE":   zerosToFill,
	"MAXIMUM":      maximumToLeakyRelu,
	"BATCH_MATMUL": matMulToDense,
}

func useEquivalent(e *graph.Editor, op *ir.Op) {
	if rule := equivalents[op.Kind]; rule != nil && graph.IsFloat(op.Inputs[0]) && graph.IsFloat(op.Outputs[0]) {
		rule(e, op)
	}
}

func negToMul(e *graph.Editor, op *ir.Op) {
	e.Become(op, "MUL", nil, op.Inputs[0], graph.Constant[float32](op.Outputs[0], "minus_one", nil, -1))
}

// scaled returns x and k if v is the product of an activation x and one number k.
func scaled(e *graph.Editor, v *ir.Value) (x *ir.Value, k float32, ok bool) {
	mul := e.Source(v, "MUL")
	if mul == nil {
		return nil, 0, false
	}
	x, factor, ok := graph.WithConstant(mul)
	k, uniform := graph.Uniform(factor)
	return x, k, ok && uniform && graph.Fits(factor, x)
}

func addToSub(e *graph.Editor, op *ir.Op) {
	for i, v := range slices.Backward(op.Inputs) {
		if x, k, ok := scaled(e, v); ok && k == -1 {
			e.Become(op, "SUB", graph.Activated(nil, graph.Activation(op)), op.Inputs[1-i], x)
			return
		}
	}
}

func subToAdd(e *graph.Editor, op *ir.Op) {
	if x, k, ok := scaled(e, op.Inputs[1]); ok && k == -1 {
		e.Become(op, "ADD", graph.Activated(nil, graph.Activation(op)), op.Inputs[0], x)
	}
}

func powToMul(e *graph.Editor, op *ir.Op) {
	x := op.Inputs[0]
	exponent, ok := graph.Uniform(op.Inputs[1])
	if !ok || !graph.Fits(op.Inputs[1], x) {
		return
	}
	switch exponent {
	case -0.5:
		e.Become(op, "RSQRT", nil, x)
	case 1:
		e.Bypass(op, x)
	case 2, 3, 4:
		becomePower(e, op, int(exponent))
	}
}

// becomePower makes op the product of 2, 3 or 4 copies of its first operand.
func becomePower(e *graph.Editor, op *ir.Op, exponent int) {
	x, y := op.Inputs[0], op.Outputs[0]
	if exponent == 2 {
		e.Become(op, "MUL", nil, x, x)
		return
	}
	square := e.Add(graph.Like(x, y, "square"), "MUL", nil, x, x)
	if exponent == 4 {
		x = square
	}
	e.Become(op, "MUL", nil, square, x)
}

func divToMul(e *graph.Editor, op *ir.Op) {
	x, divisor := op.Inputs[0], op.Inputs[1]
	options := graph.Activated(nil, graph.Activation(op))
	if logits := softmaxOperand(e, op); logits != nil {
		e.Become(op, "SOFTMAX", ir.Options{"beta": float32(1)}, logits)
	} else if root := e.Source(divisor, "SQRT"); root != nil {
		e.Become(op, "MUL", options, x, e.Add(graph.Like(divisor, divisor, "reciprocal"), "RSQRT", nil, root.Inputs[0]))
	} else if graph.IsFloatConstant(divisor) {
		reciprocals := slices.Clone(divisor.Floats())
		for i, d := range reciprocals {
			if reciprocals[i] = 1 / d; !graph.Finite(reciprocals[i]) {
				return
			}
		}
		e.Become(op, "MUL", options, x, graph.Constant(op.Outputs[0], "factor", divisor.Shape, reciprocals...))
	}
}

// softmaxOperand returns x if a DIV computes exp(x − max x) / Σ exp(x − max x) along the last axis, or nil.
func softmaxOperand(e *graph.Editor, div *ir.Op) *ir.Value {
	reduces := func(result, x *ir.Value, kind string) bool {
		op := e.Source(result, kind)
		if op == nil || op.Inputs[0] != x || !op.Bool("keep_dims") {
			return false
		}
		axes := graph.ConstantInts(op.Inputs[1])
		return len(axes) == 1 && (axes[0] == -1 || axes[0] == len(x.Shape)-1)
	}
	exp := e.Source(div.Inputs[0], "EXP")
	if exp == nil || graph.Activation(div) != "" || !reduces(div.Inputs[1], div.Inputs[0], "SUM") {
		return nil
	}
	if sub := e.Source(exp.Inputs[0], "SUB"); sub != nil && reduces(sub.Inputs[1], sub.Inputs[0], "REDUCE_MAX") {
		return sub.Inputs[0]
	}
	return nil
}

func addNToAdds(e *graph.Editor, op *ir.Op) {
	sum, y, last := op.Inputs[0], op.Outputs[0], len(op.Inputs)-1
	if last == 0 {
		e.Bypass(op, sum)
		return
	}
	for i := 1; i < last; i++ {
		sum = e.Add(graph.Like(y, y, "sum_"+strconv.Itoa(i)), "ADD", nil, sum, op.Inputs[i])
	}
	e.Become(op, "ADD", nil, sum, op.Inputs[last])
}

func zerosToFill(e *graph.Editor, op *ir.Op) {
	x, y := op.Inputs[0], op.Outputs[0]
	shape := graph.Indices(y, "shape", x.Shape...)
	if !hasShape(e, x) {
		shape.Data = nil
		e.Add(shape, "SHAPE", ir.Options{"out_type": ir.Int32.String()}, x)
	}
	e.Become(op, "FILL", nil, shape, graph.Constant[float32](y, "zero", nil, 0))
}

func maximumToLeakyRelu(e *graph.Editor, op *ir.Op) {
	for i, v := range op.Inputs {
		if x, slope, ok := scaled(e, v); ok && x == op.Inputs[1-i] && slope > 0 && slope < 1 {
			e.Become(op, "LEAKY_RELU", ir.Options{"alpha": slope}, x)
			return
		}
	}
}

// matMulToDense turns a product with one constant matrix into a dense layer, which may have a scale per channel.
func matMulToDense(e *graph.Editor, op *ir.Op) {
	x, matrix := op.Inputs[0], op.Inputs[1]
	rank := len(matrix.Shape)
	if !graph.IsFloatConstant(matrix) || op.Bool("adj_x") || rank < 2 || rank > len(x.Shape) ||
		matrix.Shape[:rank-2].Elements() != 1 {
		return
	}
	rows, columns, elements := matrix.Shape[rank-2], matrix.Shape[rank-1], matrix.Floats()
	if !op.Bool("adj_y") {
		transposed := make([]float32, len(elements))
		for i, element := range elements {
			transposed[i%columns*rows+i/columns] = element
		}
		rows, columns, elements = columns, rows, transposed
	}
	options := ir.Options{}
	if len(x.Shape) > 2 {
		options["keep_num_dims"] = true
	}
	e.Become(op, "FULLY_CONNECTED", options, x, graph.Constant(op.Outputs[0], "weights", ir.Shape{rows, columns}, elements...), nil)
}
