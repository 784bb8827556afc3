package graph

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Like returns a new value with the type of v, named for its part in making the value owner.
func Like(v, owner *ir.Value, part string) *ir.Value {
	return &ir.Value{Name: owner.Name + "/" + part, Tensor: ir.Tensor{Type: v.Type}}
}

// Constant returns a new constant, named for its part in making the value owner.
func Constant[T ir.Element](owner *ir.Value, part string, shape ir.Shape, elements ...T) *ir.Value {
	return &ir.Value{Name: owner.Name + "/" + part, Tensor: ir.NewTensor(shape, elements)}
}

// Indices returns a new constant list of int32, such as a shape or axes.
func Indices(owner *ir.Value, part string, indices ...int) *ir.Value {
	narrow := lists.Map(indices, func(index int) int32 { return int32(index) })
	return Constant(owner, part, ir.Shape{len(indices)}, narrow...)
}

// Reshaped changes the concrete and the dynamic shape of a new value in the same way, and returns it.
func Reshaped(v *ir.Value, change func(ir.Shape) ir.Shape) *ir.Value {
	v.Shape = change(slices.Clone(v.Shape))
	if v.Dynamic != nil {
		v.Dynamic = change(slices.Clone(v.Dynamic))
	}
	return v
}

// Operand returns the first operand of op that is present and has the given role, or nil.
func Operand(op *ir.Op, role ops.Role) *ir.Value {
	row := ops.Named(op.Kind)
	for i, v := range op.Inputs {
		if v != nil && row.Role(i) == role {
			return v
		}
	}
	return nil
}

// Pattern is the shape of v, with -1 for each dimension that may change.
func Pattern(v *ir.Value) ir.Shape {
	if v.Dynamic != nil {
		return v.Dynamic
	}
	return v.Shape
}

// IsFloat reports whether v is present and holds dense float32 elements.
func IsFloat(v *ir.Value) bool { return v != nil && v.DType == ir.Float32 && v.Sparsity == nil }

// IsFloatConstant reports whether v is a dense float32 constant with at least one element.
func IsFloatConstant(v *ir.Value) bool { return IsFloat(v) && len(v.Data) > 0 }

// Uniform returns the one number that fills a float constant.
func Uniform(v *ir.Value) (number float32, ok bool) {
	if !IsFloatConstant(v) {
		return 0, false
	}
	elements := v.Floats()
	return elements[0], !slices.ContainsFunc(elements, func(x float32) bool { return x != elements[0] })
}

// ConstantInts returns the elements of an int32 or int64 constant, or nil if v is anything else.
func ConstantInts(v *ir.Value) []int {
	if !v.Const() || v.Sparsity != nil || v.DType != ir.Int32 && v.DType != ir.Int64 {
		return nil
	}
	return v.Ints()
}

// WithConstant splits the operands of a binary op into an activation and a float constant, in either order.
func WithConstant(op *ir.Op) (x, constant *ir.Value, ok bool) {
	if len(op.Inputs) != 2 {
		return nil, nil, false
	}
	x, constant = op.Inputs[0], op.Inputs[1]
	if x.Const() {
		x, constant = constant, x
	}
	return x, constant, IsFloat(x) && !x.Const() && IsFloatConstant(constant)
}

// Fits reports whether broadcasting a constant against x leaves the shape of x as it is.
func Fits(constant, x *ir.Value) bool {
	extra := len(x.Shape) - len(constant.Shape)
	if extra < 0 {
		return false
	}
	for i, size := range constant.Shape {
		if size != 1 && (size != x.Shape[extra+i] || x.Dynamic != nil && x.Dynamic[extra+i] < 0) {
			return false
		}
	}
	return true
}

const activationOption = "fused_activation_function"

// Activation returns the name of an op's fused activation, or "" if it has none.
func Activation(op *ir.Op) string {
	if name := op.Text(activationOption); name != "NONE" {
		return name
	}
	return ""
}

// Activated returns a copy of options, which may be nil, with the given fused activation or, for "", with none.
func Activated(options ir.Options, activation string) ir.Options {
	result := ir.Options{}
	maps.Copy(result, options)
	delete(result, activationOption)
	if activation != "" {
		result[activationOption] = activation
	}
	return result
}

// FreeName returns name, with a number after it if it is taken, and takes what it returns.
func FreeName(name string, taken map[string]bool) string {
	free := name
	for n := 1; taken[free]; n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	taken[free] = true
	return free
}

// Finite reports whether none of the numbers is infinite or NaN.
func Finite(numbers ...float32) bool {
	return !slices.ContainsFunc(numbers, func(x float32) bool { return math.IsInf(float64(x), 0) || math.IsNaN(float64(x)) })
}

// KeepsChannels reports whether a homogeneous op leaves the last axis as it is.
func KeepsChannels(op *ir.Op) bool {
	x, y := op.Inputs[0], op.Outputs[0]
	last := len(x.Shape) - 1
	if Channels(x) != Channels(y) {
		return false
	}
	switch op.Kind {
	case "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REVERSE_V2":
		axes := ConstantInts(op.Inputs[1])
		return axes != nil && !slices.Contains(axes, last) && !slices.Contains(axes, -1)
	case "TRANSPOSE":
		order := ConstantInts(op.Inputs[1])
		return len(order) > 0 && order[len(order)-1] == last
	case "STRIDED_SLICE":
		strides := ConstantInts(op.Inputs[3])
		return len(strides) > 0 && slices.Min(strides) > 0 && op.Int("ellipsis_mask") == 0 && op.Int("new_axis_mask") == 0 &&
			op.Int("shrink_axis_mask")>>max(last, 0) == 0
	}
	return true
}

// Rows returns the constant matrix that op looks rows up in, or nil.
func Rows(op *ir.Op) *ir.Value {
	if op == nil || op.Kind != "EMBEDDING_LOOKUP" && (op.Kind != "GATHER" || op.Int("axis") != 0 || op.Int("batch_dims") != 0) {
		return nil
	}
	if table := Operand(op, ops.Data); table.Const() && len(table.Shape) == 2 {
		return table
	}
	return nil
}

// Table is [Rows] for a float matrix.
func Table(op *ir.Op) *ir.Value {
	if table := Rows(op); IsFloatConstant(table) {
		return table
	}
	return nil
}
