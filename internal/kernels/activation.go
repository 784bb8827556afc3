package kernels

import (
	"math"

	"github.com/qtool-dev/qtool/ir"
)

var clamps = map[string][2]float32{
	"RELU":         {0, math.MaxFloat32},
	"RELU6":        {0, 6},
	"RELU_N1_TO_1": {-1, 1},
}

// Clamp returns the bounds of an op's fused activation. Like LiteRT, it ignores an activation that is no clamp.
func Clamp(op *ir.Op) (lo, hi float32) {
	if bounds, ok := clamps[op.Text("fused_activation_function")]; ok {
		return bounds[0], bounds[1]
	}
	return float32(math.Inf(-1)), float32(math.Inf(1))
}

// StoredClamp returns the bounds of an op's fused activation as integers of the quantized type t.
func StoredClamp(op *ir.Op, t ir.Type) (lo, hi int32) {
	least, most := t.DType.Limits()
	stored := func(bound float32) int32 {
		steps := math.Round(float64(bound/t.Scale())) + float64(t.ZeroPoint())
		return int32(min(max(steps, float64(least)), float64(most)))
	}
	low, high := Clamp(op)
	return stored(low), stored(high)
}
