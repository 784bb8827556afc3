package fixed

import "unsafe"

// raw holds a fixed-point number. Qm stands for m integer bits, so Q0 spans [-1, 1).
// The product of a Qm and a Qn is a Q(m+n).
type raw interface{ int16 | int32 }

// width is the number of bits of T beside its sign.
func width[T raw]() int { return 8*int(unsafe.Sizeof(T(0))) - 1 }

func saturate[T raw](x int64) T { return T(min(max(x, -1<<width[T]()), 1<<width[T]()-1)) }

// constant rounds x to a Q of the given integer bits, by way of 32 bits.
func constant[T raw](x float64, integerBits int) T {
	halves := int64(x * float64(int64(1)<<(32-integerBits)))
	wide := (halves + 1 + halves>>63) >> 1
	return T(min((wide+1<<(31-width[T]())>>1)>>(31-width[T]()), 1<<width[T]()-1))
}

func mul[T raw](a, b T) T {
	return saturate[T]((int64(a)*int64(b) + 1<<(width[T]()-1)) >> width[T]())
}

// scale returns a * 2^exponent, saturated or rounded.
func scale[T raw](a T, exponent int) T {
	if exponent < 0 {
		return T(RoundShift(int32(a), int32(-exponent)))
	}
	return saturate[T](int64(a) << exponent)
}

// midpoint returns (a+b)/2 for a sum that is not negative, with ties rounded up.
func midpoint[T raw](a, b T) T { return T((int64(a) + int64(b) + 1) >> 1) }
