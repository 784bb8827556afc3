package idioms

import (
	"maps"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// nameDilation turns SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND into a dilated convolution. Canonicalization
// does that only for an image with nothing in between. Here there may be reshapes, a bias and an activation, and any padding.
func (o Options) nameDilation(e *graph.Editor, op *ir.Op) {
	if op.Kind != "BATCH_TO_SPACE_ND" {
		return
	}
	conv, after := pastChannelOps(e, op.Inputs[0])
	if graph.AsLayer(conv) == nil || len(conv.Inputs[0].Shape) != 4 || conv.Text("padding") != "VALID" ||
		slices.ContainsFunc([]string{"stride_w", "stride_h", "dilation_w_factor", "dilation_h_factor"}, func(name string) bool { return conv.Int(name) != 1 }) {
		return
	}
	spread := e.Producer[conv.Inputs[0]]
	for spread != nil && ops.Named(spread.Kind).Has(ops.Reshapes) {
		spread = e.Producer[spread.Inputs[0]]
	}
	if spread == nil || spread.Kind != "SPACE_TO_BATCH_ND" || !slices.Equal(sizesOf(spread.Outputs[0]), sizesOf(conv.Inputs[0])) ||
		!slices.Equal(sizesOf(conv.Outputs[0]), sizesOf(op.Inputs[0])) {
		return
	}
	x, y, block := spread.Inputs[0], op.Outputs[0], graph.ConstantInts(spread.Inputs[1])
	pads, crops, s := graph.ConstantInts(spread.Inputs[2]), graph.ConstantInts(op.Inputs[2]), spellerFor(e, x, y)
	axes := len(x.Shape) - 2
	if s == nil || axes < 1 || axes > 2 || len(y.Shape) != len(x.Shape) || len(block) != axes || len(pads) != 2*axes || len(crops) != 2*axes ||
		!slices.Equal(block, graph.ConstantInts(op.Inputs[1])) {
		return
	}
	// A sequence is an image of one row or of one column.
	first, options, same := 1, maps.Clone(conv.Options), true
	if axes == 1 && conv.Inputs[0].Shape[1] == 1 {
		first = 2
	}
	for i := range pads {
		axis, factor := first+i/2, block[i/2]
		options[[]string{1: "dilation_h_factor", 2: "dilation_w_factor"}[axis]] = factor
		pads[i] -= crops[i]
		reach := (conv.Inputs[1].Shape[axis] - 1) * factor
		if same = same && pads[i] == (reach+i%2)/2; i%2 == 1 && x.Shape[1+i/2]+pads[i-1]+pads[i]-reach != y.Shape[1+i/2] {
			return
		}
	}
	if slices.Min(pads) < 0 || axes == 2 && !slices.Equal(spread.Outputs[0].Shape[1:], conv.Inputs[0].Shape[1:]) {
		return
	} else if same {
		options["padding"] = "SAME"
	} else {
		x = s.pad(x, pads...)
	}
	image := func(name string, like *ir.Value) *ir.Value {
		return s.value(name, slices.Insert(slices.Clone(like.Shape), 3-first, []int{1}[:2-axes]...)...)
	}
	if axes == 1 {
		x = s.reshape(x, image("image", x))
	}
	x = s.Add(image("dilated", y), conv.Kind, options, slices.Concat([]*ir.Value{x}, conv.Inputs[1:])...)
	for i, step := range after {
		inputs := slices.Clone(step.Inputs)
		inputs[slices.IndexFunc(inputs, func(v *ir.Value) bool { return !v.Const() })] = x
		x = s.Add(image("dilated_"+strconv.Itoa(i+1), y), step.Kind, step.Options, inputs...)
	}
	if axes == 1 {
		s.reshape(x, y)
	}
	e.Substitute(op, s.Replacement, o.Allowed)
}

// pastChannelOps goes back from v to a convolution, past reshapes and the ops that treat each place alike, which it lists.
func pastChannelOps(e *graph.Editor, v *ir.Value) (conv *ir.Op, passed []*ir.Op) {
	for op := e.Producer[v]; op != nil; op = e.Producer[v] {
		row := ops.Named(op.Kind)
		x, constant, ok := graph.WithConstant(op)
		switch {
		case op.Kind == "CONV_2D", op.Kind == "DEPTHWISE_CONV_2D":
			return op, passed
		case row.Has(ops.Reshapes) && graph.Channels(op.Inputs[0]) == graph.Channels(v):
			v = op.Inputs[0]
		case row.Has(ops.Activates) && len(op.Inputs) == 1:
			v, passed = op.Inputs[0], append([]*ir.Op{op}, passed...)
		case ok && slices.Contains([]string{"ADD", "SUB", "MUL", "PRELU"}, op.Kind) && graph.PerChannel(constant, x) != nil && constant.Shape.Elements() <= graph.Channels(x):
			v, passed = x, append([]*ir.Op{op}, passed...)
		default:
			return nil, nil
		}
	}
	return nil, nil
}

// sizesOf lists the sizes of v that are over 1, but for the batch.
func sizesOf(v *ir.Value) []int {
	return slices.DeleteFunc(slices.Clone(v.Shape[min(len(v.Shape), 1):]), func(size int) bool { return size == 1 })
}
