package graph

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Layer is a float convolution or dense layer with constant weights, which can take in a factor and an offset
// for each channel on either side. Its methods give the op new constants.
type Layer struct {
	*ir.Op
	// In and Out count the channels, which lie on the last axis of the data and of the result.
	In, Out                   int
	dataAt, weightsAt, biasAt int
}

// AsLayer returns op as a layer, or nil if it is none.
func AsLayer(op *ir.Op) *Layer {
	if op == nil {
		return nil
	}
	rank := map[string]int{"FULLY_CONNECTED": 2, "CONV_2D": 4, "DEPTHWISE_CONV_2D": 4, "TRANSPOSE_CONV": 4}[op.Kind]
	if rank == 0 {
		return nil
	}
	row := ops.Named(op.Kind)
	l := &Layer{Op: op, dataAt: row.Find(ops.Data), weightsAt: row.Find(ops.Weights), biasAt: row.Find(ops.Bias)}
	weights, bias := l.Weights(), op.Input(l.biasAt)
	if !IsFloat(l.Data()) || !IsFloatConstant(weights) || len(weights.Shape) != rank {
		return nil
	}
	l.In, l.Out = Channels(l.Data()), weights.Shape[row.WeightAxis]
	if l.In == 0 || l.Out != Channels(op.Outputs[0]) || bias != nil && (!IsFloatConstant(bias) || len(bias.Floats()) != l.Out) {
		return nil
	}
	// A dense layer may flatten several positions into a row, a depthwise one may have several outputs
	// for each channel, and a convolution may have groups.
	depth := weights.Shape[rank-1]
	if op.Kind == "CONV_2D" && l.In%depth == 0 && l.Out%(l.In/depth) == 0 || op.Kind != "CONV_2D" && depth%l.In == 0 {
		return l
	}
	return nil
}

// Channels is the size of the last axis of v, or 0 if it has none or that size may change.
func Channels(v *ir.Value) int {
	last := len(v.Shape) - 1
	if last < 0 || v.Dynamic != nil && v.Dynamic[last] < 0 {
		return 0
	}
	return v.Shape[last]
}

// Data returns the operand that the layer works on.
func (l *Layer) Data() *ir.Value { return l.Inputs[l.dataAt] }

// Weights returns the layer's weights.
func (l *Layer) Weights() *ir.Value { return l.Inputs[l.weightsAt] }

// Pads reports whether some outputs see fewer real inputs than others, so that no bias stands for an input offset.
func (l *Layer) Pads() bool {
	return l.Kind == "TRANSPOSE_CONV" || l.Text("padding") == "SAME" && l.Weights().Shape[1:3].Elements() > 1
}

// Each calls visit with each weight and the channels that it connects.
func (l *Layer) Each(visit func(index, in, out int, weight float32)) {
	elements, shape := l.Weights().Floats(), l.Weights().Shape
	depth, perRow := shape[len(shape)-1], len(elements)/l.Out
	for start := 0; start < len(elements); start += depth {
		out, first := start/perRow, 0
		if l.Kind == "CONV_2D" {
			first = out / (l.Out / (l.In / depth)) * depth
		}
		for i, weight := range elements[start : start+depth] {
			switch {
			case l.Kind == "DEPTHWISE_CONV_2D":
				visit(start+i, i/(depth/l.In), i, weight)
			case i < l.In:
				visit(start+i, first+i, out, weight)
			default:
				visit(start+i, i%l.In, out, weight)
			}
		}
	}
}

// MapOutput makes the layer compute y·scale + shift where it computed y, before its activation.
// Either list may be nil.
func (l *Layer) MapOutput(scale, shift []float32) {
	if scale == nil && shift == nil {
		return
	}
	l.editBias(func(out int, bias float32) float32 {
		if scale != nil {
			bias *= scale[out]
		}
		if shift != nil {
			bias = float32(bias) + shift[out] // The conversion keeps the two from fusing on some CPUs only.
		}
		return bias
	})
	if scale != nil {
		l.scaleWeights(func(_, out int) float32 { return scale[out] })
	}
}

// MapInput makes the layer compute from x what it computed from x·scale + shift.
// Either list may be nil, and shift must be if the layer pads.
func (l *Layer) MapInput(scale, shift []float32) {
	if shift != nil {
		sums := make([]float64, l.Out)
		l.Each(func(_, in, out int, weight float32) { sums[out] += float64(weight) * float64(shift[in]) })
		l.editBias(func(out int, bias float32) float32 { return float32(float64(bias) + sums[out]) })
	}
	if scale != nil {
		l.scaleWeights(func(in, _ int) float32 { return scale[in] })
	}
}

func (l *Layer) scaleWeights(factor func(in, out int) float32) {
	old := l.Weights()
	scaled := make([]float32, len(old.Floats()))
	l.Each(func(index, in, out int, weight float32) { scaled[index] = weight * factor(in, out) })
	l.Inputs[l.weightsAt] = &ir.Value{Name: old.Name, Tensor: ir.NewTensor(old.Shape, scaled)}
}

func (l *Layer) editBias(edit func(out int, bias float32) float32) {
	bias := Constant(l.Outputs[0], "bias", ir.Shape{l.Out}, make([]float32, l.Out)...)
	elements, old := bias.Floats(), l.Input(l.biasAt)
	if old != nil {
		bias.Name = old.Name
		copy(elements, old.Floats())
	}
	for out := range elements {
		elements[out] = edit(out, elements[out])
	}
	if old != nil || slices.ContainsFunc(elements, func(x float32) bool { return x != 0 }) {
		l.Inputs = append(l.Inputs[:l.biasAt], bias)
	}
}

// AsDense returns op as a dense layer that reads whole rows of its input, or nil.
func AsDense(op *ir.Op) *Layer {
	if l := AsLayer(op); l != nil && op.Kind == "FULLY_CONNECTED" && l.In == Channels(l.Weights()) {
		return l
	}
	return nil
}

// SharedWeights returns a test for whether several ops of m share some weights,
// so that changing them would make the file larger.
func SharedWeights(m *ir.Module) func(weights *ir.Value) bool {
	users := ConstantUsers(m)
	return func(weights *ir.Value) bool { return len(users[memory.RegionOf(weights.Data)]) > 1 }
}

// ConstantUsers lists the ops that read the data of each float constant.
func ConstantUsers(m *ir.Module) map[memory.Region][]*ir.Op {
	users := map[memory.Region][]*ir.Op{}
	for _, op := range Ops(m) {
		for _, v := range op.Inputs {
			if IsFloatConstant(v) {
				users[memory.RegionOf(v.Data)] = append(users[memory.RegionOf(v.Data)], op)
			}
		}
	}
	return users
}

// TableUsers sorts the users of a table into lookups and dense layers. It reports false if there are others, or no lookup.
func TableUsers(users []*ir.Op, table *ir.Value) (lookups, layers []*ir.Op, ok bool) {
	for _, op := range users {
		if other := Table(op); other != nil && slices.Equal(other.Shape, table.Shape) {
			lookups = append(lookups, op)
		} else if l := AsLayer(op); l != nil && op.Kind == "FULLY_CONNECTED" && slices.Equal(l.Weights().Shape, table.Shape) {
			layers = append(layers, op)
		}
	}
	return lookups, layers, lookups != nil && len(lookups)+len(layers) == len(users)
}

// ChannelMap returns a new 1×1 depthwise convolution that computes y = x·scale + shift on values of rank 4.
// With a scale per channel, its integer form holds both lists almost exactly, and rounds once.
func ChannelMap(x, y *ir.Value, scale, shift []float32, activation string) *ir.Op {
	options := ir.Options{"padding": "VALID", "stride_w": 1, "stride_h": 1, "depth_multiplier": 1}
	return &ir.Op{Kind: "DEPTHWISE_CONV_2D", Options: Activated(options, activation), Outputs: []*ir.Value{y}, Inputs: []*ir.Value{
		x, Constant(y, "scale", ir.Shape{1, 1, 1, len(scale)}, scale...), Constant(y, "shift", ir.Shape{len(shift)}, shift...),
	}}
}

// PerChannel returns one element of a constant for each channel of x, or nil if it varies along another axis.
func PerChannel(constant, x *ir.Value) []float32 {
	channels := Channels(x)
	if !IsFloatConstant(constant) || !Fits(constant, x) || channels == 0 || channels > 1<<20 {
		return nil
	}
	if number, ok := Uniform(constant); ok {
		return slices.Repeat([]float32{number}, channels)
	}
	if elements := constant.Floats(); len(elements) == channels && Channels(constant) == channels {
		return slices.Clone(elements)
	}
	return nil
}
