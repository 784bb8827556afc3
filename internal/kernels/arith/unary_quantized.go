package arith

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// stepwise prepares an op that maps each quantized value by f. Both f's argument and its result count steps
// from the zero point, and the result is saturated. Between bytes, f only fills a table.
func stepwise(n *kernels.Node, f func(steps int32) int32) (kernels.Eval, error) {
	x, y := n.In[0], n.Out[0]
	least, most := y.DType.Limits()
	zeroX, zeroY, lo, hi := x.ZeroPoint(), y.ZeroPoint(), int32(least), int32(most)
	stored := func(q int32) int32 { return min(max(f(q-zeroX)+zeroY, lo), hi) }
	if x.DType.Bits() == 8 && y.DType.Bits() == 8 {
		first, _ := x.DType.Limits()
		var table [256]byte
		for i := range int32(len(table)) {
			q := int32(first) + i
			table[byte(q)] = byte(stored(q))
		}
		return mapping(func(dst, x []byte) { vec.Lookup(dst, x, &table) })(n)
	}
	return forms{
		ir.Int8: storedFrom[int8](stored), ir.Uint8: storedFrom[uint8](stored),
		ir.Int16: storedFrom[int16](stored), ir.Int32: storedFrom[int32](stored),
	}.prepare(n)
}

func storedFrom[T vec.Stored | int32](f func(int32) int32) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		switch n.Out[0].DType {
		case ir.Int8, ir.Uint8:
			return unary(func(x T) uint8 { return uint8(f(int32(x))) })(n)
		case ir.Int16:
			return unary(func(x T) int16 { return int16(f(int32(x))) })(n)
		case ir.Int32:
			return unary(func(x T) int32 { return f(int32(x)) })(n)
		}
		return nil, n.Unsupported()
	}
}

// rounded returns the nearest integer to x, within bounds that lie beyond every stored type. NaN gives the lower.
func rounded[F float32 | float64](x F) int32 {
	const bound = 1 << 24
	if x > -bound {
		return int32(math.Round(float64(min(x, bound))))
	}
	return -bound
}

// rescaling is the multiplier from input steps to output steps, times a factor.
func rescaling(n *kernels.Node, factor float32) fixed.Multiplier {
	return scaleRatio(n, float64(n.In[0].Scale())*float64(factor), float64(n.Out[0].Scale()))
}

// scaleRatio divides products of scales. TensorFlow 2.19 does that in float32, and LiteRT 2.4 in float64.
func scaleRatio(n *kernels.Node, above, below float64) fixed.Multiplier {
	if n.FloatRounding {
		return fixed.NewMultiplier(above / below)
	}
	return fixed.NewMultiplier(float64(float32(above) / float32(below)))
}

func rectified(low, high float32) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		m, lo, hi := rescaling(n, 1), rounded(low/n.Out[0].Scale()), rounded(high/n.Out[0].Scale())
		return stepwise(n, func(x int32) int32 { return min(max(m.Apply(x), lo), hi) })
	}
}

func leaked(n *kernels.Node) (kernels.Eval, error) {
	alpha := n.Float("alpha")
	above, below, sign := rescaling(n, 1), rescaling(n, max(alpha, -alpha)), int32(signOf(alpha))
	return stepwise(n, func(x int32) int32 { return above.Apply(max(x, 0)) + sign*below.Apply(min(x, 0)) })
}

func rescaledAbs(n *kernels.Node) (kernels.Eval, error) {
	m := rescaling(n, 1)
	return stepwise(n, func(x int32) int32 { return m.Apply(magnitude(x)) })
}

// truncatedSqrt rounds down, as LiteRT does.
func truncatedSqrt(n *kernels.Node) (kernels.Eval, error) {
	from, to, root := n.In[0].Scale(), n.Out[0].Scale(), narrowed(math.Sqrt)
	return stepwise(n, func(x int32) int32 { return rounded(math.Floor(float64(root(from*float32(x)) / to))) })
}

func rsqrt8(n *kernels.Node) (kernels.Eval, error) {
	const precision = 20
	m := fixed.NewMultiplier(1 / float64(narrowed(math.Sqrt)(n.In[0].Scale())*n.Out[0].Scale()))
	m.Shift = max(m.Shift-precision, -31)
	return stepwise(n, func(x int32) int32 {
		if x == 0 {
			return math.MaxUint8
		}
		root := fixed.InvSqrt(x)
		root.Shift += precision
		return m.Apply(root.Apply(1))
	})
}

func rsqrt16(n *kernels.Node) (kernels.Eval, error) {
	return tabulated(positiveOr(math.MaxInt16*n.Out[0].Scale(), exact(vec.Rsqrt)))(n)
}

func quantizedLog(n *kernels.Node) (kernels.Eval, error) {
	y := n.Out[0]
	lo, _ := y.DType.Limits()
	return tabulated(positiveOr(float32(int32(lo)-y.ZeroPoint())*y.Scale(), exact(vec.Log)))(n)
}

// positiveOr is f for positive values, and a constant for the others.
func positiveOr(otherwise float32, f func(float32) float32) func(float32) float32 {
	return func(x float32) float32 {
		if x <= 0 {
			return otherwise
		}
		return f(x)
	}
}

// hardSwish8 multiplies x by a ramp from -3 to 3, both held in 16 bits.
func hardSwish8(n *kernels.Node) (kernels.Eval, error) {
	const precision = 7
	fine := n.In[0].Scale() / (1 << precision)
	toOutput, toRamp := fixed.NewMultiplier(float64(fine/n.Out[0].Scale())), fixed.NewMultiplier(float64(fine/(3.0/32768)))
	if toOutput.Shift > 0 {
		return nil, fmt.Errorf("the input scale is %v times the output scale; want less than 128",
			n.In[0].Scale()/n.Out[0].Scale())
	}
	times := func(x int32, m fixed.Multiplier) int32 {
		return int32(int64(x)*min((int64(m.M)+1<<15)>>16, math.MaxInt16)+1<<14) >> 15
	}
	doubled := func(x, shift int32) int32 { return int32(saturated[int16](x << min(max(shift, 0), 16))) }
	return stepwise(n, func(x int32) int32 {
		x <<= precision
		ramp := doubled(times(doubled(x, toRamp.Shift-1), toRamp), min(toRamp.Shift, 1))
		ramp = (fixed.RoundShift(ramp, max(-toRamp.Shift, 0)) + 1<<15) >> 1
		return fixed.RoundShift(ramp*times(x, toOutput)/(1<<15), -toOutput.Shift)
	})
}
