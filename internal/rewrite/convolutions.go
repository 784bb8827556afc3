package rewrite

import (
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// useTransposeConv turns MediaPipe's Convolution2DTransposeBias into the builtin op.
// Its options are three int32: padding (1 for SAME, 2 for VALID), and the strides along width and height.
func useTransposeConv(e *graph.Editor, op *ir.Op) {
	if op.Custom != "Convolution2DTransposeBias" || len(op.Inputs) != 3 || slices.Contains(op.Inputs, nil) ||
		len(op.Outputs) != 1 || len(op.CustomOptions) < 12 {
		return
	}
	x, weights, bias, y := op.Inputs[0], op.Inputs[1], op.Inputs[2], op.Outputs[0]
	params := ir.View[int32](slices.Clone(op.CustomOptions))
	padding, known := map[int32]string{1: "SAME", 2: "VALID"}[params[0]]
	if known && e.Fixed(y) && len(y.Shape) == 4 {
		options := ir.Options{"padding": padding, "stride_w": int(params[1]), "stride_h": int(params[2])}
		e.Become(op, "TRANSPOSE_CONV", options, graph.Indices(y, "shape", y.Shape...), weights, x, bias)
	}
}

// addBias gives a convolution without a bias one of zeros, since some runtimes refuse it or crash.
func addBias(e *graph.Editor, op *ir.Op) {
	if !slices.Contains([]string{"CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"}, op.Kind) {
		return
	}
	row, y := ops.Named(op.Kind), op.Outputs[0]
	weights, at := op.Inputs[row.Find(ops.Weights)], row.Find(ops.Bias)
	if op.Input(at) != nil || !graph.IsFloat(y) || len(weights.Shape) != 4 || !e.Fixed(weights) {
		return
	}
	// The shape of weights that are not stored is a mere claim, so it does not get to size an allocation alone.
	if channels := weights.Shape[row.WeightAxis]; channels > 0 && channels <= max(len(weights.Data), 1<<16) {
		e.SetInput(op, at, graph.Constant(y, "bias", ir.Shape{channels}, make([]float32, channels)...))
	}
}

// useDilation turns SPACE_TO_BATCH_ND, a plain convolution and BATCH_TO_SPACE_ND into one dilated convolution.
func useDilation(e *graph.Editor, op *ir.Op) {
	conv := e.PrivateSource(op.Input(0), "CONV_2D", "DEPTHWISE_CONV_2D")
	if op.Kind != "BATCH_TO_SPACE_ND" || conv == nil || !isPlainConvolution(conv) {
		return
	}
	spread := e.PrivateSource(conv.Inputs[0], "SPACE_TO_BATCH_ND")
	if spread == nil || len(spread.Inputs[0].Shape) != 4 {
		return
	}
	x, block := spread.Inputs[0], graph.ConstantInts(spread.Inputs[1])
	pads, crops := graph.ConstantInts(spread.Inputs[2]), graph.ConstantInts(op.Inputs[2])
	if len(block) != 2 || !slices.Equal(block, graph.ConstantInts(op.Inputs[1])) || len(pads) != 4 || len(crops) != 4 {
		return
	}
	same := true
	for i := range pads {
		pads[i] -= crops[i]
		reach := (conv.Inputs[1].Shape[1+i/2] - 1) * block[i/2]
		same = same && pads[i] == (reach+i%2)/2
	}
	options := maps.Clone(conv.Options)
	options["dilation_h_factor"], options["dilation_w_factor"] = block[0], block[1]
	if same {
		options["padding"] = "SAME"
	} else if slices.ContainsFunc(pads, func(pad int) bool { return pad != 0 }) {
		return
	}
	e.Become(op, conv.Kind, options, slices.Concat([]*ir.Value{x}, conv.Inputs[1:])...)
}

func isPlainConvolution(op *ir.Op) bool {
	notOne := func(option string) bool { return op.Int(option) != 1 }
	return graph.IsFloat(op.Outputs[0]) && len(op.Inputs[1].Shape) == 4 && op.Text("padding") == "VALID" &&
		!slices.ContainsFunc([]string{"stride_w", "stride_h", "dilation_w_factor", "dilation_h_factor"}, notOne)
}
