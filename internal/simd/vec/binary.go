package vec

import "math"

// Binary is a function of two numbers.
type Binary operation

// The functions. Maximum and Minimum give b if either is NaN. Prelu multiplies a by b where a is negative.
const (
	Add               = Binary(opAdd)
	Sub               = Binary(opSub)
	Mul               = Binary(opMul)
	Div               = Binary(opDiv)
	Maximum           = Binary(opMaximum)
	Minimum           = Binary(opMinimum)
	SquaredDifference = Binary(opSquaredDifference)
	Prelu             = Binary(opPrelu)
)

var infinity = float32(math.Inf(1))

// Apply sets dst[i] to the function of a[i] and b[i].
func (f Binary) Apply(dst, a, b []float32) { Pairwise(f, dst, a, b, -infinity, infinity) }

// Pairwise sets dst[i] to f of a[i] and b[i], limited to [lo, hi]. Integers wrap, and must not be divided by zero.
func Pairwise[T Number](f Binary, dst, a, b []T, lo, hi T) {
	a, b = first(a, len(dst)), first(b, len(dst))
	if loop := vectorLoop[func(dst, a, b []T, lo, hi T)](operation(f)); loop != nil {
		loop(dst, a, b, lo, hi)
		return
	}
	switch f {
	case Add:
		eachPair(dst, a, b, lo, hi, func(a, b T) T { return a + b })
	case Sub:
		eachPair(dst, a, b, lo, hi, func(a, b T) T { return a - b })
	case Mul:
		eachPair(dst, a, b, lo, hi, func(a, b T) T { return a * b })
	case Div:
		eachPair(dst, a, b, lo, hi, func(a, b T) T { return a / b })
	case Maximum:
		eachPair(dst, a, b, lo, hi, larger)
	case Minimum:
		eachPair(dst, a, b, lo, hi, smaller)
	case SquaredDifference:
		eachPair(dst, a, b, lo, hi, func(a, b T) T { return (a - b) * (a - b) })
	case Prelu:
		eachPair(dst, a, b, lo, hi, leak)
	}
}

func eachPair[T Number](dst, a, b []T, lo, hi T, f func(a, b T) T) {
	for i := range dst {
		dst[i] = min(max(f(a[i], b[i]), lo), hi)
	}
}

func larger[T Number](a, b T) T {
	if a > b {
		return a
	}
	return b
}

func smaller[T Number](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func leak[T Number](x, slope T) T {
	if x < 0 {
		return x * slope
	}
	return x
}

// Mix sets dst[i] to a[i]*wa + b[i]*wb.
func Mix[Wide, T Number](dst []Wide, a, b []T, wa, wb Wide) {
	a, b = first(a, len(dst)), first(b, len(dst))
	if loop := vectorLoop[func(dst []Wide, a, b []T, wa, wb Wide)](opMix); loop != nil && len(dst) >= lanes {
		loop(dst, a, b, wa, wb)
		return
	}
	for i := range dst {
		dst[i] = Wide(Wide(a[i])*wa) + Wide(Wide(b[i])*wb) //nolint:unconvert // It stops fusion.
	}
}

// Repeat fills dst with each element of x in turn, the given number of times, as far as whole runs fit.
func Repeat[T any](dst, x []T, times int) {
	x = first(x, len(dst)/times)
	dst = dst[:len(x)*times]
	if loop := vectorLoop[func(dst, x []T, times int)](opRepeat); loop != nil && times >= wholeVector {
		loop(dst, x, times)
		return
	}
	for i, x := range x {
		run := dst[i*times:][:times]
		for j := range run {
			run[j] = x
		}
	}
}
