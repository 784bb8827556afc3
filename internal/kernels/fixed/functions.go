package fixed

import (
	"math"
	"math/bits"
)

// The functions of this file round at the same steps as gemmlowp's, so that they give the same bits.

// Logistic16 returns 1 / (1 + e^-x) as a Q0.15, for a Q3.12 x.
func Logistic16(x int16) int16 {
	if x == 0 {
		return 1 << 14
	}
	upper := scale(twoOverOnePlus(exp(min(x, -x), 3)), 1)
	if x < 0 {
		return math.MaxInt16 - upper
	}
	return upper
}

// Tanh16 returns tanh(x) as a Q0.15, for an x with 0 to 6 integer bits.
func Tanh16(x int16, integerBits int) int16 {
	if x == 0 {
		return 0
	}
	size := scale(twoOverOnePlus(exp(min(x, -x), integerBits+1))-1<<13, 2)
	if x < 0 {
		return -size
	}
	return size
}

// Exp returns e^x as a Q0.31, for a Q5.26 x that is not positive.
func Exp(x int32) int32 { return exp(x, 5) }

// decays holds e^-(1/4), e^-(1/2), e^-1 and so on to e^-16.
var decays = func() (powers [7]float64) {
	for i := range powers {
		powers[i] = math.Exp(-math.Ldexp(0.25, i))
	}
	return powers
}()

// exp splits x into a part in [-1/4, 0), for a Taylor series about -1/8, and whole quarters, taken bit by bit.
func exp[T raw](x T, integerBits int) T {
	fractionBits := width[T]() - integerBits
	if x == 0 {
		return constant[T](1, 0)
	}
	if int64(x) < -32<<fractionBits {
		return 0
	}
	quarter := T(1) << (fractionBits - 2)
	part := x&(quarter-1) - quarter

	d := scale(part, integerBits) + constant[T](1.0/8, 0)
	square := mul(d, d)
	series := d + scale(mul(scale(mul(square, square), -2)+mul(square, d), constant[T](1.0/3, 0))+square, -1)
	centre := constant[T](0.8824969025845955, 0) // e^-(1/8)
	y := saturate[T](int64(centre) + int64(mul(centre, series)))

	for i, decay := range decays[:min(integerBits+2, len(decays))] {
		if (part-x)&(quarter<<i) != 0 {
			y = mul(y, constant[T](decay, 0))
		}
	}
	return y
}

// twoOverOnePlus returns 2 / (1+x) as a Q2, for a Q0 x that is not negative, by three Newton steps.
func twoOverOnePlus[T raw](x T) T {
	half := midpoint(x, constant[T](1, 0))
	y := constant[T](48.0/17, 2) + mul(half, constant[T](-32.0/17, 2))
	for range 3 {
		y += scale(mul(y, constant[T](1, 2)-mul(half, y)), 2)
	}
	return y
}

// Reciprocal returns 1/x, for a positive x with the given integer bits, as a Q0.31 to be shifted right.
func Reciprocal(x, integerBits int32) (fraction, shift int32) {
	zeros := int32(bits.LeadingZeros32(uint32(x)))
	return scale(twoOverOnePlus(x<<zeros&math.MaxInt32), 1), integerBits - zeros
}

// InvSqrt returns 1/sqrt(x) for an integer x, and 1 if x is less than 1.
func InvSqrt(x int32) Multiplier {
	if x <= 1 {
		return Multiplier{M: math.MaxInt32}
	}
	shift := int32(11)
	for ; x >= 1<<29; shift++ {
		x >>= 2
	}
	for ; x < 1<<27; shift-- {
		x <<= 2
	}
	half, y := scale(x>>1, -1), constant[int32](1, 3)
	for range 5 {
		cube := scale(mul(mul(y, y), y), 6)
		y = scale(mul(constant[int32](1.5, 3), y)-mul(half, cube), 3)
	}
	return Multiplier{M: mul(y, constant[int32](math.Sqrt2/2, 0)) << max(-shift, 0), Shift: -max(shift, 0)}
}

// Log returns ln(x) as a Q5.26, for a Q12.19 x of at least 1.
func Log(x int32) int32 {
	const root = 1.189207115002721 // 2^(1/4)
	q0 := func(x float64) int32 { return constant[int32](x, 0) }
	headroom := func(x int32) int { return bits.LeadingZeros32(uint32(x)) - 1 }

	// x = r * 2^power, where power is an odd number of quarters and r is near 1/root.
	own, reduced := headroom(x), headroom(mul(x, q0(math.Sqrt2/2)))
	r := min(scale(mul(scale(x, own), q0(math.Sqrt2/2)), 1), scale(x, reduced))
	power := int32(max(4*(11-own)+1, 4*(12-reduced)-1)) << 23

	// A rational approximation gives ln(r * root).
	mean, d := midpoint(r, q0(1/root)), 2*(r-q0(1/root))
	square := mul(d, d)
	above := mul(d, r) + mul(mul(d, square), q0(root*11/240))
	below := mul(mean, q0(2/root-root)+d+mul(q0(root/20), square)) + mul(q0(root/4), d)
	return scale(mul(power, q0(math.Ln2))+mul(scale(above, -6), scale(twoOverOnePlus(below), 1)), 1)
}
