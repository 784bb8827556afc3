package idioms

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// JoinPairs makes a FAKE_QUANT of each QUANTIZE and DEQUANTIZE with which a float model rounds a value.
func JoinPairs(m *ir.Module) (err error) {
	for _, f := range m.Funcs {
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			round := e.Source(op.Input(0), "QUANTIZE")
			if op.Kind != "DEQUANTIZE" || round == nil {
				return
			}
			stored := op.Inputs[0]
			if stored.Quant == nil || len(stored.Quant.Scales) != 1 {
				err = fmt.Errorf("training did not round %q with one scale, as integer kernels need; export the model without that step", stored.Name)
				return
			}
			least, most := stored.DType.Limits()
			end := func(steps int64) float32 { return float32(steps-int64(stored.ZeroPoint())) * stored.Scale() }
			e.Become(op, "FAKE_QUANT", ir.Options{"min": end(least), "max": end(most), "num_bits": stored.DType.Bits()}, round.Inputs[0])
		})
	}
	return err
}

// TakeRanges leaves only the clamp of each FAKE_QUANT, unless its steps are too coarse for int16 to stand for.
// It returns, for the results of both ends of the clamp, the range in which int8 has the same steps. Where that range
// is the clamp's own, rounding will do the clamp's work too.
func TakeRanges(m *ir.Module, activations ir.DType) map[*ir.Value][2]float64 {
	ranges := map[*ir.Value][2]float64{}
	for _, f := range m.Funcs {
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			bits := op.Int("num_bits")
			if op.Kind != "FAKE_QUANT" || !graph.IsFloat(op.Inputs[0]) || activations == ir.Int16 && bits < 8 {
				return
			}
			lo, hi, step, err := kernels.FakeSteps(op)
			if err != nil { // Running the op says what is wrong.
				return
			}
			y := op.Outputs[0]
			raised := e.Add(graph.Like(y, y, "raised"), "MAXIMUM", nil, op.Inputs[0], graph.Constant(y, "least", nil, lo))
			e.Become(op, "MINIMUM", nil, raised, graph.Constant(y, "most", nil, hi))
			if bits <= activations.Bits() { // A range that was meant for finer steps may be far too wide.
				ranges[y] = [2]float64{float64(lo), math.Max(float64(hi), float64(lo)+255*float64(step))}
				ranges[raised] = ranges[y]
			}
		})
	}
	return ranges
}
