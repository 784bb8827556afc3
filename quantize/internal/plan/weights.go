package plan

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/grid"
)

// accumulators holds, by precision, the bias type, the most steps that a bias may have (half of what kernels and
// accelerators hold, to leave room for the sum), and the least multiplier at which a bias can still move the output.
var accumulators = map[ir.DType]struct {
	bias                       ir.DType
	biasSteps, leastMultiplier float64
}{
	ir.Int8:  {ir.Int32, 0x1p30, 0x1p-22},
	ir.Int16: {ir.Int64, 0x1p38, 0x1p-28},
}

// safeDepth is how many products of an int16 and a weight always add up within 32 bits.
const safeDepth = 512

// planLayer gives an integer convolution or dense layer its weight and bias formats.
func (p *planner) planLayer(s *step) {
	op, row := s.ops[0], ops.Named(s.kind)
	at := func(role ops.Role) Use { return Use{Op: op, Index: row.Find(role)} }
	x := p.Consumed[at(ops.Data)].Quant.Scales[0]
	if s.weights().Const() {
		scales := p.layerScales(s, float64(x), float64(p.Produced[s.outs[0]].Quant.Scales[0]))
		p.Consumed[at(ops.Weights)] = symmetric(s.weightType(), scales, row.WeightAxis, "weights")
	}
	if s.operand(ops.Bias) != nil {
		p.Consumed[at(ops.Bias)] = biasFormat(accumulators[s.precision].bias, x, p.Consumed[at(ops.Weights)].Quant.Scales)
	}
}

func symmetric(dtype ir.DType, scales []float32, axis int, reason string) Format {
	if len(scales) == 1 {
		axis = 0
	}
	return Format{DType: dtype, Quant: &ir.Quant{Scales: scales, ZeroPoints: make([]int64, len(scales)), Axis: axis}, Reason: reason}
}

func biasFormat(dtype ir.DType, inputScale float32, weightScales []float32) Format {
	scales := lists.Map(weightScales, func(scale float32) float32 { return inputScale * scale })
	return symmetric(dtype, scales, 0, "input scale times weight scale")
}

// weightType is int4 only where a kernel reads it in all of LiteRT's kernel sets.
func (s *step) weightType() ir.DType {
	if s.choice.Weights == ir.Int4 && s.precision == ir.Int8 && s.kind != "TRANSPOSE_CONV" {
		return ir.Int4
	}
	return ir.Int8
}

// layerScales gives the weight scales of a layer between the activation scales x and y.
func (p *planner) layerScales(s *step, x, y float64) []float32 {
	op := s.ops[0]
	if p.peaks[op] == nil {
		p.peaks[op] = weightScales(s.weights(), s.weightType(), s.runLength(s.weights()), s.channels(s.weights()), p.Trained)
	}
	if s.precision == ir.Int16 && s.operand(ops.Bias) == nil && s.weights().Shape.Elements() > safeDepth*s.weights().Shape[0] {
		y *= 0x1p-15 / accumulators[ir.Int16].leastMultiplier // With no bias, the optimized kernel sums in 32 bits.
	}
	return widenForBias(p.peaks[op], s.operand(ops.Bias), s.precision, x, y)
}

// channels is the number of scales that the step's weights w get.
func (s *step) channels(w *ir.Value) int {
	if s.choice.PerTensor || !s.has(ops.PerChannel) {
		return 1
	}
	return w.Shape[ops.Named(s.kind).WeightAxis]
}

// runLength is how many consecutive weights share a scale.
func (s *step) runLength(w *ir.Value) int {
	if s.channels(w) == 1 {
		return w.Shape.Elements()
	}
	return w.Shape[ops.Named(s.kind).WeightAxis+1:].Elements()
}

// widenForBias raises the scales of near-zero weights until their bias fits the accumulator.
func widenForBias(natural []float32, bias *ir.Value, precision ir.DType, x, y float64) []float32 {
	limits, scales := accumulators[precision], slices.Clone(natural)
	for c := range scales {
		scales[c] = max(scales[c], float32(y/x*limits.leastMultiplier), leastScale)
	}
	if bias != nil {
		for c, b := range bias.Floats() {
			c %= len(scales)
			scales[c] = max(scales[c], float32(math.Abs(float64(b))/(x*limits.biasSteps)))
		}
	}
	return scales
}

func weightScales(w *ir.Value, dtype ir.DType, run, count int, trained bool) []float32 {
	return scalesOn(grid.Grid{DType: dtype}, w, run, count, trained)
}

// scalesOn gives count scales to the runs of w in turn. That of an all-zero channel is 0.
func scalesOn(g grid.Grid, w *ir.Value, run, count int, trained bool) []float32 {
	channels := make([][]float32, count)
	for i, values := 0, w.Floats(); len(values) > 0; i, values = (i+1)%count, values[run:] {
		if channels[i] == nil {
			channels[i] = values[:run:run]
		} else {
			channels[i] = append(channels[i], values[:run]...)
		}
	}
	return lists.Map(channels, func(values []float32) float32 {
		if trained {
			return g.Exact(values)
		}
		return g.Scale(values, nil)
	})
}
