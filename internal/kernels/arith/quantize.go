package arith

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

var quantize = forms{
	ir.Float32: quantizeFloats,
	ir.Int8:    requantize, ir.Uint8: requantize, ir.Int16: requantize, ir.Int32: requantize,
}.prepare

var requantize = scaled(1, func(n *kernels.Node) (kernels.Eval, error) { return stepwise(n, requantizing(n).Apply) })

// requantizing is the multiplier from input steps to output steps, worked out in float64.
func requantizing(n *kernels.Node) fixed.Multiplier {
	return fixed.NewMultiplier(float64(n.In[0].Scale()) / float64(n.Out[0].Scale()))
}

func quantizeFloats(n *kernels.Node) (kernels.Eval, error) {
	y := n.Out[0]
	y.Shape = n.In[0].Shape
	whole := forms{ir.Int8: quantizing[int8](y), ir.Uint8: quantizing[uint8](y), ir.Int16: quantizing[int16](y)}[y.DType]
	if whole != nil && (y.Quant == nil || len(y.Quant.Scales) == 1) {
		return scaled(0, whole)(n)
	}
	if whole == nil && y.DType != ir.Int4 && y.DType != ir.Uint4 {
		return nil, n.Unsupported()
	}
	if err := checkScales(y); err != nil {
		return nil, fmt.Errorf("the output %w", err)
	}
	return mapping(func(dst []byte, x []float32) { copy(dst, ir.Quantize(y.Type, x).Data) })(n)
}

func quantizing[T vec.Stored](y *ir.Tensor) kernels.Prepare {
	return mapping(func(dst []T, x []float32) { vec.Quantize(dst, x, y.Scale(), y.ZeroPoint()) })
}

// checkScales checks that a tensor's scales cover the shape that it has now.
func checkScales(t *ir.Tensor) error {
	q := t.Quant
	switch {
	case q == nil:
		return checkScale(t)
	case q.BlockSize > 0 && len(q.Scales)*q.BlockSize != t.Shape.Elements():
		return fmt.Errorf("has shape %v; want %d blocks of %d", t.Shape, len(q.Scales), q.BlockSize)
	case q.BlockSize <= 0 && len(q.Scales) > 1 && (q.Axis >= len(t.Shape) || t.Shape[q.Axis] != len(q.Scales)):
		return fmt.Errorf("has shape %v; want size %d on axis %d, one for each scale", t.Shape, len(q.Scales), q.Axis)
	}
	return nil
}

// dequantize takes any quantized tensor, also those that LiteRT does not, such as biases.
func dequantize(n *kernels.Node) (kernels.Eval, error) {
	x := n.In[0]
	_, most := x.DType.Limits()
	if n.Out[0].DType != ir.Float32 || most == 0 && x.DType != ir.Float16 && x.DType != ir.BFloat16 {
		return nil, n.Unsupported()
	}
	if most != 0 || x.Quant != nil {
		if err := checkScales(x); err != nil {
			return nil, fmt.Errorf("the input %w", err)
		}
	}
	whole := forms{ir.Int8: dequantizing[int8](x), ir.Uint8: dequantizing[uint8](x), ir.Int16: dequantizing[int16](x)}[x.DType]
	if whole != nil && len(x.Quant.Scales) == 1 {
		return whole(n)
	}
	// The other forms are those of weights, so they run once and may allocate.
	return mapping(func(dst []float32, _ []byte) { copy(dst, x.Floats()) })(n)
}

func dequantizing[T vec.Stored](x *ir.Tensor) kernels.Prepare {
	return mapping(func(dst []float32, q []T) { vec.Dequantize(dst, q, x.Scale(), x.ZeroPoint()) })
}

func fakeQuant(n *kernels.Node) (kernels.Eval, error) {
	low, high, scale, err := kernels.FakeSteps(n.Op)
	if err != nil {
		return nil, err
	}
	round := narrowed(math.Round)
	return unary(func(x float32) float32 {
		return float32(round((min(max(x, low), high)-low)*(1/scale))*scale) + low
	})(n)
}
