package randomgraph

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// A move adds a few ops that read x, and returns their result, or nil if x does not suit it.
type move func(b *builder, x *ir.Value) *ir.Value

// moves lists the common moves twice. It is filled late, since control flow refers to it.
var moves []move

func init() {
	dense := func(b *builder, x *ir.Value) *ir.Value { return b.dense(x, oneOf(b.generator, 1, 3, 8, 32)) }
	moves = []move{
		dense, dense, convolve, convolve, depthwise, transposed, unary, unary, binary, binary, positive, pool, reduce,
		join, split, rearrange, pad, choose, attend, normalize, loop, branch, variable, recur,
	}
}

// along returns the shape of x with another size on one axis.
func along(x *ir.Value, axis, size int) ir.Shape {
	return slices.Replace(slices.Clone(x.Shape), axis, axis+1, size)
}

func (b *builder) activated(options ir.Options) ir.Options {
	if b.oneIn(2) {
		options["fused_activation_function"] = oneOf(b.generator, "RELU", "RELU", "RELU6", "RELU_N1_TO_1")
	}
	return options
}

func window(stride int) ir.Options { return ir.Options{"stride_w": stride, "stride_h": stride} }

func (b *builder) dense(x *ir.Value, units int) *ir.Value {
	w, bias := b.weights(x.Shape[3], units, x.Shape[3]), oneOf(b.generator, b.weights(9, units), nil)
	return b.op("FULLY_CONNECTED", along(x, 3, units), b.activated(ir.Options{"keep_num_dims": true}), x, w, bias)
}

func convolve(b *builder, x *ir.Value) *ir.Value {
	size, stride, units := oneOf(b.generator, 1, 3), oneOf(b.generator, 1, 1, 2), oneOf(b.generator, 1, 4, 8)
	depth := x.Shape[3]
	if depth%2 == 0 && units%2 == 0 && b.oneIn(4) {
		depth /= 2
	}
	shape := ir.Shape{1, (x.Shape[1] + stride - 1) / stride, (x.Shape[2] + stride - 1) / stride, units}
	return b.op("CONV_2D", shape, b.activated(window(stride)), x, b.weights(size*depth, units, size, size, depth), b.weights(9, units))
}

func depthwise(b *builder, x *ir.Value) *ir.Value {
	options, units := b.activated(window(1)), x.Shape[3]
	if units < 8 {
		units *= 1 + b.IntN(2)
	}
	options["depth_multiplier"] = units / x.Shape[3]
	return b.op("DEPTHWISE_CONV_2D", along(x, 3, units), options, x, b.weights(6, 1, 3, 3, units), b.weights(9, units))
}

func transposed(b *builder, x *ir.Value) *ir.Value {
	if x.Shape[1]*x.Shape[2] > 8 {
		return nil
	}
	shape := ir.Shape{1, 2 * x.Shape[1], 2 * x.Shape[2], 4}
	return b.op("TRANSPOSE_CONV", shape, window(2), b.list(shape...), b.weights(x.Shape[3], 4, 2, 2, x.Shape[3]), x, b.weights(9, 4))
}

func unary(b *builder, x *ir.Value) *ir.Value {
	kind := oneOf(b.generator, "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "ELU", "GELU", "HARD_SWISH",
		"LOGISTIC", "TANH", "ABS", "EXP", "NEG", "SQUARE", "SIN", "SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION")
	options := map[string]ir.Options{"LEAKY_RELU": {"alpha": float32(0.2)}, "SOFTMAX": {"beta": float32(1)}}
	return b.op(kind, x.Shape, options[kind], x)
}

// positive applies an op that wants a positive input.
func positive(b *builder, x *ir.Value) *ir.Value {
	x = b.op("ADD", x.Shape, nil, b.op("ABS", x.Shape, nil, x), b.number(oneOf[float32](b.generator, 1, 0.25)))
	if b.oneIn(4) {
		return b.op("DIV", x.Shape, nil, b.like(x), x)
	}
	return b.op(oneOf(b.generator, "LOG", "RSQRT", "SQRT"), x.Shape, nil, x)
}

func binary(b *builder, x *ir.Value) *ir.Value {
	kind := oneOf(b.generator, "ADD", "ADD", "SUB", "MUL", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU")
	operands, options := []*ir.Value{x, b.weights(1, oneOf(b.generator, 1, x.Shape[3]))}, ir.Options{}
	if kind != "PRELU" && !b.oneIn(3) {
		operands[1] = b.like(x)
	}
	if kind != "PRELU" && b.oneIn(3) {
		slices.Reverse(operands)
	}
	if kind == "ADD" || kind == "SUB" || kind == "MUL" {
		b.activated(options)
	}
	return b.op(kind, x.Shape, options, operands...)
}

func pool(b *builder, x *ir.Value) *ir.Value {
	options := b.activated(window(1))
	options["filter_width"], options["filter_height"] = 2, 2
	return b.op(oneOf(b.generator, "AVERAGE_POOL_2D", "MAX_POOL_2D"), x.Shape, options, x)
}

func reduce(b *builder, x *ir.Value) *ir.Value {
	kind, options := oneOf(b.generator, "MEAN", "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"), ir.Options{"keep_dims": true}
	if b.oneIn(2) {
		return b.op(kind, ir.Shape{1, 1, 1, x.Shape[3]}, options, x, b.list(1, 2))
	}
	axis := 1 + b.IntN(3)
	return b.op(kind, along(x, axis, 1), options, x, b.list(axis))
}

func join(b *builder, x *ir.Value) *ir.Value {
	if x.Shape[3] > 32 {
		return nil
	}
	other := b.weights(1, x.Shape...)
	if !b.oneIn(4) {
		other = b.like(x)
	}
	return b.op("CONCATENATION", along(x, 3, 2*x.Shape[3]), ir.Options{"axis": 3}, x, other)
}

func split(b *builder, x *ir.Value) *ir.Value {
	if x.Shape[3]%2 != 0 {
		return nil
	}
	half := along(x, 3, x.Shape[3]/2)
	first, second := b.value(ir.Float32, half), b.value(ir.Float32, half)
	b.emit("SPLIT", ir.Options{"num_splits": 2}, []*ir.Value{b.index(3), x}, first, second)
	b.pool = append(b.pool, first)
	return second
}

func rearrange(b *builder, x *ir.Value) *ir.Value {
	swapped := ir.Shape{1, x.Shape[2], x.Shape[1], x.Shape[3]}
	switch b.IntN(7) {
	case 0:
		return b.op("TRANSPOSE", swapped, nil, x, b.list(0, 2, 1, 3))
	case 1:
		return b.op("RESHAPE", swapped, nil, x, b.list(swapped...))
	case 2:
		return b.op("SLICE", along(x, 1, 1), nil, x, b.list(0, 0, 0, 0), b.list(along(x, 1, 1)...))
	case 3:
		return b.op("GATHER", along(x, 2, 2), ir.Options{"axis": 2}, x, b.list(x.Shape[2]-1, 0))
	case 4:
		return b.op("REVERSE_V2", x.Shape, nil, x, b.list(2))
	case 5:
		return b.op("RESIZE_BILINEAR", ir.Shape{1, 3, 4, x.Shape[3]}, nil, x, b.list(3, 4))
	}
	if x.Shape[1] > 2 {
		return nil
	}
	return b.op("TILE", along(x, 1, 2*x.Shape[1]), nil, x, b.list(1, 2, 1, 1))
}

func pad(b *builder, x *ir.Value) *ir.Value {
	if x.Shape[2] > 4 {
		return nil
	}
	shape, amounts := along(x, 2, x.Shape[2]+1), b.indices(ir.Shape{4, 2}, 0, 0, 0, 0, 1, 0, 0, 0)
	if b.oneIn(2) {
		return b.op("PAD", shape, nil, x, amounts)
	}
	return b.op("PADV2", shape, nil, x, amounts, b.weights(1, 1))
}

func (b *builder) exceeds(x, bound *ir.Value) *ir.Value {
	return b.emit("GREATER", nil, []*ir.Value{x, bound}, b.value(ir.Bool, x.Shape)).Outputs[0]
}

func choose(b *builder, x *ir.Value) *ir.Value {
	return b.op("SELECT_V2", x.Shape, nil, b.exceeds(x, b.number(0)), x, b.like(x))
}

// attend is self-attention along the width, in which a mask hides the first position.
func attend(b *builder, x *ir.Value) *ir.Value {
	width := x.Shape[2]
	shape, mask := along(x, 3, width), make([]float32, width)
	if width > 1 {
		mask[0] = oneOf(b.generator, 0, -1e4, -1e9, float32(math.Inf(-1)))
	}
	scores := b.op("BATCH_MATMUL", shape, ir.Options{"adj_y": true}, x, b.dense(x, x.Shape[3]))
	scores = b.op("ADD", shape, nil, scores, b.constant(ir.NewTensor(ir.Shape{width}, mask)))
	return b.op("BATCH_MATMUL", x.Shape, nil, b.op("SOFTMAX", shape, ir.Options{"beta": float32(1)}, scores), x)
}

// normalize is a layer norm, spelled as converters do.
func normalize(b *builder, x *ir.Value) *ir.Value {
	rows, options := along(x, 3, 1), ir.Options{"keep_dims": true}
	mean := b.op("MEAN", rows, options, x, b.list(3))
	variance := b.op("MEAN", rows, options, b.op("SQUARED_DIFFERENCE", x.Shape, nil, x, mean), b.list(3))
	factor := b.op("RSQRT", rows, nil, b.op("ADD", rows, nil, variance, b.number(1e-3)))
	return b.op("MUL", x.Shape, nil, b.op("SUB", x.Shape, nil, x, mean), factor)
}
