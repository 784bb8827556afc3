package kernels

import (
	"fmt"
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

// FakeSteps gives the grid that a FAKE_QUANT rounds to: that of its range, moved so that it holds zero.
func FakeSteps(op *ir.Op) (lo, hi, step float32, err error) {
	lo, hi, bits := op.Float("min"), op.Float("max"), op.Int("num_bits")
	steps := float32(int(1)<<min(max(bits, 0), 16) - 1)
	if op.Bool("narrow_range") {
		steps--
	}
	if !(lo < hi) || steps < 1 || bits > 16 {
		return 0, 0, 0, fmt.Errorf("the range is [%v, %v] in %d bits; want min below max, and from 2 values to 16 bits", lo, hi, bits)
	}
	step = (hi - lo) / steps
	zero := float32(math.Round(float64(min(max(-lo/step, 0), steps))))
	return -zero * step, (steps - zero) * step, step, nil
}
