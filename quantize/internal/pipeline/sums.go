package pipeline

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

const narrowingSums = "narrow-sums"

// narrowSums gives an int32 bias to the int16 layers whose sums always fit it. Only with that does LiteRT leave its
// reference kernels. It comes after fitting, since the proof rests on the final weights.
func narrowSums(_ context.Context, b *Build) error {
	if b.Recipe.Target.Embedded {
		return nil
	}
	b.Quantized = b.Quantized.Clone()
	return rewrite.Run(b.Quantized, []rewrite.Pass{{Name: narrowingSums, Run: rewrite.Rules(narrowSum)}}, b.Watch)
}

func narrowSum(e *graph.Editor, op *ir.Op) {
	x, w, bias := op.Input(0), op.Input(1), op.Input(2)
	if op.Kind != "FULLY_CONNECTED" && op.Kind != "CONV_2D" || !w.Const() || !bias.Const() || bias.DType != ir.Int64 {
		return
	}
	biases := bias.Ints()
	// The 32-bit kernels apply a multiplier over 1 by shifting the sum, for which it has no room.
	if len(w.Data) == 0 || x.Scale()*slices.Max(w.Quant.Scales) >= op.Outputs[0].Scale() {
		return
	}
	for c, depth := 0, len(w.Data)/len(biases); c < len(biases); c++ {
		steps := lists.Sum(w.Data[c*depth:][:depth], func(stored byte) int { return max(int(int8(stored)), -int(int8(stored))) })
		if -math.MinInt16*steps+max(biases[c], -biases[c]) > math.MaxInt32 {
			return
		}
	}
	narrow := new(*bias)
	narrow.DType, narrow.Data = ir.Int32, ir.NewTensor(bias.Shape, lists.Map(biases, func(b int) int32 { return int32(b) })).Data
	options := ir.Options{}
	maps.Copy(options, op.Options)
	options["quantized_bias_type"] = ir.Int32.String()
	e.Become(op, op.Kind, options, x, w, narrow)
}
