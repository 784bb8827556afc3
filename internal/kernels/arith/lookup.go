package arith

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// tabulated is the quantized form of f: a table of every byte, or a curve for int16.
func tabulated(f func(float32) float32) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		x, y := n.In[0], n.Out[0]
		if x.DType == ir.Int16 {
			return unary(newCurve(f, x.Scale(), x.ZeroPoint(), y.Scale(), y.ZeroPoint()).at)(n)
		}
		return stepwise(n, func(steps int32) int32 { return rounded(f(x.Scale()*float32(steps)) * (1 / y.Scale())) })
	}
}

// curve is a function of an int16, as the ends of 512 straight segments.
type curve [513]int16

// newCurve samples f. The start of each segment is moved by half the error that its middle would have.
func newCurve[F float32 | float64](f func(F) F, scaleX F, zeroX int32, scaleY F, zeroY int32) *curve {
	bounds := func(scale F, zero int32) (lo, hi F) {
		return unfused(scale, F(math.MinInt16-zero)), unfused(scale, F(math.MaxInt16-zero))
	}
	first, last := bounds(scaleX, zeroX)
	lo, hi := bounds(scaleY, zeroY)
	step, toSteps := unfused(last-first, 1.0/512), 65536/(hi-lo)
	sample := func(x F) F { return unfused(f(x), toSteps) }
	round := func(x F) F { return F(math.Round(float64(x))) }

	var c curve
	for i := range 512 {
		x := first + unfused(F(i), step)
		start, end := round(sample(x)), sample(first+unfused(F(i+1), step))
		miss := round((end+start)/2) - round(sample(x+unfused(step, 0.5)))
		c[i] = saturated[int16](rounded(start - round(miss/2)))
	}
	c[512] = saturated[int16](rounded(sample(last)))
	return &c
}

// unfused rounds a product by itself. Fused with the sum that follows, it would change a table on some processors.
func unfused[F float32 | float64](a, b F) F { return F(a * b) } //nolint:unconvert // The conversion is what rounds.

func (c *curve) at(x int16) int16 {
	i := 256 + int(x>>7)
	return c[i] + int16((int32(c[i+1]-c[i])*int32(x&127)+64)>>7)
}

// sigmoid holds 65536 * logistic(i/24), each raised by half of what a straight line would miss the next midpoint by.
var sigmoid = func() (table [256]int32) {
	f := func(i float64) float64 { return 65536 / (1 + math.Exp(-i/24)) }
	for i := range table {
		x := float64(i)
		table[i] = int32(math.Round(f(x) + (f(x+0.5)-(f(x)+f(x+1))/2)/2))
	}
	table[255] = math.MaxUint16
	return table
}()

// sigmoidAt reads the table at a position with the given fraction bits, which its result has too.
// Past the end, it gives top.
func sigmoidAt(position, fractionBits, top int32) int32 {
	i := uint32(position) >> fractionBits
	if i >= 255 {
		return top << fractionBits
	}
	return sigmoid[i]<<fractionBits + position&(1<<fractionBits-1)*(sigmoid[i+1]-sigmoid[i])
}

// logistic16 and tanh16 take x in steps of 1/(3*4096) and give a Q0.15, rounding the two signs alike.
func logistic16(x int32) int32 {
	y := sigmoidAt(magnitude(x), 9, 65534)
	if x < 0 {
		y = 1<<25 - y - 1
	}
	return (y + 1<<9) >> 10
}

func tanh16(x int32) int32 {
	y := sigmoidAt(magnitude(x), 8, 65535) - 1<<23
	if x < 0 {
		y = -y - 1
	}
	return (y + 1<<7) >> 8
}

// squashed is the int16 form of LOGISTIC or TANH. Input scales of 2^-12 to 2^largestExact are taken as exact.
func squashed(f func(int32) int32, largestExact int32) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		if err := wantOutput(n, 1.0/32768, 0); err != nil {
			return nil, err
		}
		factor, shift := float64(n.In[0].Scale())*3*4096, 0
		if exponent, ok := exponentOfTwo(float64(n.In[0].Scale())); ok && exponent >= -12 && exponent <= largestExact {
			factor = math.Ldexp(3, int(exponent+12))
		}
		for ; factor <= 32767.0/2 && shift <= 30; shift++ {
			factor *= 2
		}
		multiplier, half := convertFloat[int32](factor, ir.Int32), int32(1<<shift>>1)
		return stepwise(n, func(x int32) int32 { return f((x*multiplier + half) >> shift) })
	}
}

// squashing is LOGISTIC or TANH, from its float function and its quantized forms.
func squashing(u vec.Unary, bytes, words kernels.Prepare) kernels.Prepare {
	return forms{
		ir.Float32: mapping(u.Apply), ir.Int8: scaled(1, bytes), ir.Uint8: scaled(1, bytes), ir.Int16: scaled(1, words),
	}.uniform(1)
}

func logistic8(n *kernels.Node) (kernels.Eval, error) {
	if err := wantOutput(n, 1.0/256, n.Out[0].ZeroPoint()); err != nil {
		return nil, err
	}
	return tabulated(exact(vec.Logistic))(n)
}
