package randomgraph

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

const deepestCall = 2

// callee returns a new function that takes values like the arguments.
func (b *builder) callee(arguments ...*ir.Value) *builder {
	inner := b.function(b.depth + 1)
	for _, v := range arguments {
		inner.input(v.DType, v.Shape)
	}
	return inner
}

// loop carries a counter, x, and a value that the body may pass on unchanged. It may never run.
func loop(b *builder, x *ir.Value) *ir.Value {
	if b.depth == deepestCall {
		return nil
	}
	carried := []*ir.Value{b.index(0), x, oneOf(b.generator, b.recent(), b.weights(1, x.Shape...))}
	condition, body := b.callee(carried...), b.callee(carried...)
	count := condition.index(oneOf(b.generator, 0, 1, 2, 3, 3))
	condition.f.Outputs = condition.emit("LESS", nil, []*ir.Value{condition.f.Inputs[0], count}, b.value(ir.Bool, nil)).Outputs
	next := body.emit("ADD", nil, []*ir.Value{body.f.Inputs[0], b.index(1)}, b.value(ir.Int32, nil)).Outputs[0]
	body.grow(2)
	body.f.Outputs = []*ir.Value{next, body.op("ADD", x.Shape, nil, body.f.Inputs[1], body.like(x)), body.f.Inputs[2]}
	if b.oneIn(2) {
		body.f.Outputs[2] = body.op("TANH", carried[2].Shape, nil, body.like(carried[2]))
	}
	results := []*ir.Value{b.value(ir.Int32, nil), b.value(ir.Float32, x.Shape), b.value(ir.Float32, carried[2].Shape)}
	b.emit("WHILE", nil, carried, results...).Calls = []*ir.Func{condition.f, body.f}
	b.pool = append(b.pool, results[2])
	return results[1]
}

// branch chooses by the mean of x. A branch may never be taken, and may return its input or a constant.
func branch(b *builder, x *ir.Value) *ir.Value {
	if b.depth == deepestCall {
		return nil
	}
	mean := b.op("MEAN", nil, nil, x, b.list(0, 1, 2, 3))
	condition := b.exceeds(mean, b.number(oneOf[float32](b.generator, 0, 0, 0.1, 50)))
	op := b.emit("IF", nil, []*ir.Value{condition, x}, b.value(ir.Float32, x.Shape))
	for range 2 {
		inner := b.callee(x)
		inner.grow(b.IntN(3))
		inner.f.Outputs = []*ir.Value{inner.like(x)}
		if b.oneIn(8) {
			inner.f.Outputs[0] = b.weights(1, x.Shape...)
		}
		op.Calls = append(op.Calls, inner.f)
	}
	return op.Outputs[0]
}

// variable keeps a running average of x in a resource variable, or else the last x.
func variable(b *builder, x *ir.Value) *ir.Value {
	if b.initializer == nil {
		b.initializer = b.function(deepestCall).f
	}
	options := ir.Options{"shared_name": b.name()}
	first := &builder{generator: b.generator, f: b.initializer}
	handle := func(b *builder) *ir.Value {
		return b.emit("VAR_HANDLE", options, nil, b.value(ir.Resource, nil)).Outputs[0]
	}
	first.emit("ASSIGN_VARIABLE", nil, []*ir.Value{handle(first), b.weights(9, x.Shape...)})
	own := handle(b)
	old := b.op("READ_VARIABLE", x.Shape, nil, own)
	sum := b.op("ADD", x.Shape, nil, b.op("MUL", x.Shape, nil, old, b.number(0.5)), x)
	b.emit("ASSIGN_VARIABLE", nil, []*ir.Value{own, oneOf(b.generator, sum, x)})
	return sum
}

// recur runs a fused LSTM over the positions of x. Runtimes reset the state tensors of the main function alone.
func recur(b *builder, x *ir.Value) *ir.Value {
	if b.depth > 0 {
		return nil
	}
	const cells = 4
	steps, depth := x.Shape[1]*x.Shape[2], x.Shape[3]
	operands := make([]*ir.Value, 24)
	operands[0] = b.op("RESHAPE", ir.Shape{1, steps, depth}, nil, x, b.list(1, steps, depth))
	for gate := b.IntN(2); gate < 4; gate++ {
		operands[1+gate], operands[5+gate] = b.weights(depth, cells, depth), b.weights(cells, cells, cells)
		operands[12+gate] = b.weights(9, cells)
	}
	for _, state := range []int{18, 19} {
		operands[state] = b.value(ir.Float32, ir.Shape{1, cells})
		operands[state].State = true
	}
	y := b.op("UNIDIRECTIONAL_SEQUENCE_LSTM", ir.Shape{1, steps, cells}, ir.Options{"fused_activation_function": "TANH"}, operands...)
	return b.op("RESHAPE", along(x, 3, cells), nil, y, b.list(slices.Concat(x.Shape[:3], ir.Shape{cells})...))
}
