package arith

import (
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// combine is the quantized form of ADD, SUB, MUL or SQUARED_DIFFERENCE.
func combine[T vec.Stored](f vec.Binary) kernels.Prepare {
	return scaled(2, func(n *kernels.Node) (kernels.Eval, error) {
		a, b := n.In[0], n.In[1]
		p := &vec.Arithmetic{A: vec.Input{Zero: a.ZeroPoint()}, B: vec.Input{Zero: b.ZeroPoint()}}
		p.Out = output(n, rescaling(n, b.Scale()))
		if f != vec.Mul {
			if err := align(n, f, p); err != nil {
				return nil, err
			}
		}
		return tabulatedPairs(n, func(dst, a, b []T) { vec.Combine(f, dst, a, b, p) })
	})
}

// tabulatedPairs is pairwise, but by a table if the operands are bytes and one of them is a single constant.
func tabulatedPairs[T vec.Stored](n *kernels.Node, f func(dst, a, b []T)) (kernels.Eval, error) {
	eval, err := pairwise(n, f)
	single := slices.IndexFunc(n.Inputs[:2], func(v *ir.Value) bool { return v.Const() && len(v.Data) == 1 })
	if err != nil || single < 0 {
		return eval, err
	}
	var table [256]byte
	var operands [2][len(table)]T
	for i := range table {
		operands[single][i], operands[1-single][i] = in[T](n, single)[0], T(i)
	}
	f(ir.View[T](table[:]), operands[0][:], operands[1][:])
	return func() error {
		vec.Lookup(n.Out[0].Data, n.In[1-single].Data, &table)
		return nil
	}, nil
}

// output stores sums in an op's output, within its fused activation.
func output(n *kernels.Node, scale fixed.Multiplier) vec.Output {
	lo, hi := kernels.StoredClamp(n.Op, n.Out[0].Type)
	return vec.Output{Scale: scale, Zero: n.Out[0].ZeroPoint(), Lo: lo, Hi: hi}
}

// align sets the multipliers that bring both operands to one scale, and the result from there to its own.
func align(n *kernels.Node, f vec.Binary, p *vec.Arithmetic) error {
	a, b, y := float64(n.In[0].Scale()), float64(n.In[1].Scale()), float64(n.Out[0].Scale())
	wide := n.Out[0].DType == ir.Int16
	ea, okA := exponentOfTwo(a)
	eb, okB := exponentOfTwo(b)
	if ey, okY := exponentOfTwo(y); wide && n.Bool("pot_scale_int16") && okA && okB && okY {
		return alignByShifts(p, ey-ea, ey-eb)
	}
	common := 2 * max(a, b)
	p.A.Scale, p.B.Scale = fixed.NewMultiplier(a/common), fixed.NewMultiplier(b/common)
	what, ratio, limit := "the larger input scale over the output scale", max(a, b)/y, 0.0
	switch {
	case f == vec.SquaredDifference:
		p.Headroom, what, ratio, limit = 7, "the square of "+what, max(a, b)*max(a, b)/y, 1<<12
	case wide:
		p.Headroom, limit = 15, 1<<14
	default:
		p.Headroom, limit = 20, 1<<19
	}
	if p.Out.Scale = fixed.NewMultiplier(ratio / limit); p.Out.Scale.Shift > 0 {
		return aborts(what, ratio, limit)
	}
	return nil
}

// alignByShifts is the older int16 form, which rounds the finer operand to the other's scale before the two meet.
func alignByShifts(p *vec.Arithmetic, a, b int32) error {
	if min(a, b) != 0 {
		return errors.New("under pot_scale_int16, with scales that are powers of two, the output must have the larger input scale")
	}
	p.A.Scale, p.B.Scale, p.Out.Scale = rightShifter(a), rightShifter(b), rightShifter(0)
	return nil
}

// rightShifter divides values up to 2^30 by a power of two, rounding once, with ties away from zero.
func rightShifter(bits int32) fixed.Multiplier {
	return fixed.Multiplier{M: math.MaxInt32, Shift: -min(bits, 31)}
}

// exponentOfTwo reports whether x is a power of two, as loosely as LiteRT does.
func exponentOfTwo(x float64) (exponent int32, ok bool) {
	log := math.Log2(x)
	return int32(math.Round(log)), math.Abs(log-math.Round(log)) < 1e-3
}

// quotient is the quantized form of DIV. For a quotient near 0, LiteRT's last shift exceeds 31 bits, which C++
// leaves undefined. Ours gives the quotient.
func quotient[T vec.Stored]() kernels.Prepare {
	return scaled(2, guarded(1, zeroDivisor, func(x, zero T) bool { return x == zero }, func(n *kernels.Node) (kernels.Eval, error) {
		zeroA, zeroB := n.In[0].ZeroPoint(), n.In[1].ZeroPoint()
		y := output(n, scaleRatio(n, float64(n.In[0].Scale()), float64(n.In[1].Scale())*float64(n.Out[0].Scale())))
		return binary(func(storedA, storedB T) T {
			a, b := int32(storedA)-zeroA, int32(storedB)-zeroB
			if b < 0 {
				a, b = -a, -b
			}
			inverse, shift := fixed.Reciprocal(b, 31)
			headroom := int32(bits.LeadingZeros32(uint32(a^a>>31))) - 1
			rescale := fixed.HighMul(fixed.HighMul(a<<headroom, inverse), y.Scale.M)
			steps := math.Round(math.Ldexp(float64(rescale), int(y.Scale.Shift-shift-headroom)))
			return T(min(max(steps+float64(y.Zero), float64(y.Lo)), float64(y.Hi)))
		})(n)
	}))
}

var prelu = forms{
	ir.Float32: forms{ir.Float32: arithmetic[float32](vec.Prelu)}.uniform(2),
	ir.Int8:    leakyBy[int8, int8](ir.Int8), ir.Uint8: leakyBy[uint8, uint8](ir.Uint8), ir.Int16: leakyBy[int16, int8](ir.Int8),
}.uniform(1)

// leakyBy is the quantized form of PRELU, for slopes of the given type.
func leakyBy[T, Slope vec.Stored](slopeType ir.DType) kernels.Prepare {
	return scaled(2, func(n *kernels.Node) (kernels.Eval, error) {
		x, slopes, y := n.In[0], n.In[1], n.Out[0]
		if slopes.DType != slopeType {
			return nil, n.Unsupported()
		}
		above, below := rescaling(n, 1), rescaling(n, slopes.Scale())
		zeroX, zeroSlope, zeroY := x.ZeroPoint(), slopes.ZeroPoint(), y.ZeroPoint()
		lo, hi := vec.Limits[T]()
		return pairwise(n, func(dst, x []T, slopes []Slope) {
			for i := range dst {
				steps := int32(x[i]) - zeroX
				steps = above.Apply(max(steps, 0)) + below.Apply(min(steps, 0)*(int32(slopes[i])-zeroSlope))
				dst[i] = T(min(max(steps+zeroY, lo), hi))
			}
		})
	})
}
