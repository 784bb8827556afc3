package simd

import "math"

import "github.com/qtool-dev/qtool/internal/kernels/fixed"

// Assembly reads the types of this file. Their layout is stated again in gen/tile.

// FloatFinish adds a bias to each channel of a panel, and clamps. NaN stays NaN.
type FloatFinish struct {
	Bias   [WidePanel]float32
	Lo, Hi float32
}

// Unclamped leaves sums as they are. It must not be changed.
var Unclamped = FloatFinish{Lo: float32(math.Inf(-1)), Hi: float32(math.Inf(1))}

func (f *FloatFinish) apply(sum float32, c int) float32 { return min(max(sum+f.Bias[c], f.Lo), f.Hi) }

// ByteFinish adds a bias to each channel of a panel, scales it as [fixed.Multiplier.Apply] does,
// adds the zero point and clamps.
type ByteFinish struct {
	bias, significand [WidePanel]int32
	// shift is all of the right shift but its last bit, which is taken in 16 bits, where rounding cannot overflow.
	shift [WidePanel]int32
	// The arithmetic is that of int8. Flipping the top bit of the result gives uint8.
	zero   int16
	lo, hi int8
	flip   byte
}

// NewByteFinish returns a finish with no channel set. Its arguments are stored values of uint8 or of int8.
func NewByteFinish(unsigned bool, zero, lo, hi int32) ByteFinish {
	var flip int32
	if unsigned {
		flip = 128
	}
	return ByteFinish{zero: int16(zero - flip), lo: int8(lo - flip), hi: int8(hi - flip), flip: byte(flip)}
}

// Set sets channel c. It reports false for a multiplier of one half or more, which this finish cannot apply.
func (f *ByteFinish) Set(c int, bias int32, m fixed.Multiplier) bool {
	f.bias[c], f.significand[c], f.shift[c] = bias, m.M, max(-m.Shift-1, 0)
	return m.Shift < 0 || m.M == 0
}

func (f *ByteFinish) apply(sum int32, c int) byte {
	scaled := fixed.Multiplier{M: f.significand[c], Shift: -f.shift[c] - 1}.Apply(sum + f.bias[c])
	return byte(min(max(scaled+int32(f.zero), int32(f.lo)), int32(f.hi))) ^ f.flip
}

// WordFinish adds a 64-bit bias to each channel of a panel, scales it as [fixed.Multiplier.Apply64] does, and clamps.
type WordFinish struct {
	_           [WidePanel]int32 // The sums start from zero.
	significand [WidePanel]int32
	// AVX2 shifts 64 bits only without their sign. So addend, which holds the scaled bias and the rounding,
	// also lifts the product by 2^63, and excess is what the shift leaves of that.
	excess [WidePanel]int32
	// These hold the even channels, then the odd ones.
	addend, shift [2][WidePanel / 2]uint64
	Lo, Hi        int16
}

// Set sets channel c.
func (f *WordFinish) Set(c int, bias int64, m fixed.Multiplier) {
	significand, shift := min((int64(m.M)+1<<15)>>16, 1<<15-1), max(15-m.Shift, 1)
	f.significand[c], f.excess[c] = int32(significand), int32(uint64(1)<<63>>shift)
	f.addend[c%2][c/2], f.shift[c%2][c/2] = uint64(bias*significand+1<<(shift-1))+1<<63, uint64(shift)
}

func (f *WordFinish) apply(sum int32, c int) int16 {
	lifted := uint64(int64(sum)*int64(f.significand[c])) + f.addend[c%2][c/2]
	return int16(min(max(int32(lifted>>f.shift[c%2][c/2])-f.excess[c], int32(f.Lo)), int32(f.Hi)))
}
