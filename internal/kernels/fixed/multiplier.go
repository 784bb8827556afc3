// Package fixed is the fixed-point arithmetic of TFLite's reference kernels.
package fixed

import "math"

// Multiplier stands for the real number M * 2^(Shift-31).
type Multiplier struct {
	M     int32
	Shift int32
}

// NewMultiplier rounds m to 31 significant bits. Below 2^-32 it gives zero.
func NewMultiplier(m float64) Multiplier {
	fraction, shift := math.Frexp(m)
	significand := int64(math.Round(fraction * (1 << 31)))
	if significand == 1<<31 {
		significand, shift = significand/2, shift+1
	}
	if shift < -31 {
		return Multiplier{}
	}
	return Multiplier{M: int32(significand), Shift: int32(shift)}
}

// Apply multiplies with TFLite's double rounding. The left shift wraps, as it does there.
func (m Multiplier) Apply(a int32) int32 {
	return RoundShift(HighMul(a<<max(m.Shift, 0), m.M), max(-m.Shift, 0))
}

// Apply64 multiplies a 64-bit accumulator of less than 2^47, using 15 bits of the multiplier and one rounding.
func (m Multiplier) Apply64(a int64) int32 {
	reduced := min((int64(m.M)+1<<15)>>16, 1<<15-1)
	shift := max(15-m.Shift, 1)
	return int32((a*reduced + 1<<(shift-1)) >> shift)
}

// HighMul returns a*b / 2^31, saturated, with ties rounded up.
func HighMul(a, b int32) int32 {
	return int32(min((int64(a)*int64(b)+1<<30)>>31, math.MaxInt32))
}

// RoundShift returns a / 2^shift, with ties rounded away from zero.
func RoundShift(a, shift int32) int32 {
	if shift == 0 {
		return a
	}
	return int32((int64(a) + 1<<(shift-1) + int64(a>>31)) >> shift)
}
