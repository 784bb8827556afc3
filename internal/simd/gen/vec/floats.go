package main

import (
	"math"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/qtool-dev/qtool/internal/simd/gen/series"
)

const signBit = 1 << 31

var unaries = []struct {
	name string
	f    func(x, p, q vector) vector
}{
	{"clamp", clamp},
	{"affine", func(x, p, q vector) vector { return mul(sub(x, p), q) }},
	{"leaky", func(x, p, _ vector) vector { return leak(x, p) }},
	{"abs", alone(abs)},
	{"square", alone(square)},
	{"sqrt", alone(func(x vector) vector { return do(x86.VSQRTPS, x) })},
	{"rsqrt", alone(func(x vector) vector { return do(x86.VDIVPS, load(float(1)), do(x86.VSQRTPS, x)) })},
	{"hardSwish", alone(func(x vector) vector { return mul(x, within(mul(add(x, float(3)), float(1.0/6)), 0, 1)) })},
	{"exp", alone(func(x vector) vector { half := halfExp(x); return add(half, half) })},
	{"log", alone(log)},
	{"logistic", alone(logistic)},
	{"tanh", alone(tanh)},
	{"gelu", alone(gelu)},
	{"geluTanh", alone(func(x vector) vector {
		const slope = 2 * math.Sqrt2 / math.SqrtPi
		return mul(x, logistic(mul(x, polynomial(square(x), slope, slope*0.044715))))
	})},
}

var binaries = []struct {
	name string
	f    func(a, b vector) vector
}{
	{"add", by(x86.VADDPS)}, {"sub", by(x86.VSUBPS)}, {"mul", by(x86.VMULPS)}, {"div", by(x86.VDIVPS)},
	{"maximum", by(x86.VMAXPS)}, {"minimum", by(x86.VMINPS)}, {"prelu", leak},
	{"squaredDifference", func(a, b vector) vector { return square(sub(a, b)) }},
}

func emitFloats() {
	for _, op := range unaries {
		function(op.name, "(dst, x []float32, p, q float32)", func() {
			p, q := splat("p"), splat("q")
			masked([]string{"x"}, func(x ...vector) vector { return op.f(x[0], p, q) })
		})
	}
	for _, op := range binaries {
		function(op.name, "(dst, a, b []float32, lo, hi float32)", func() {
			lo, hi := splat("lo"), splat("hi")
			masked([]string{"a", "b"}, func(x ...vector) vector { return clamp(op.f(x[0], x[1]), lo, hi) })
		})
	}
}

func alone(f func(vector) vector) func(x, p, q vector) vector {
	return func(x, _, _ vector) vector { return f(x) }
}

func by(emit instruction) func(a, b vector) vector {
	return func(a, b vector) vector { return do(emit, a, b) }
}

func add(a vector, b source) vector { return do(x86.VADDPS, a, b) }
func sub(a vector, b source) vector { return do(x86.VSUBPS, a, b) }
func mul(a vector, b source) vector { return do(x86.VMULPS, a, b) }
func square(x vector) vector        { return mul(x, x) }
func abs(x vector) vector           { return do(x86.VANDPS, x, constant(signBit-1)) }

// mulAdd overwrites a with a*b + c.
func mulAdd(a, b vector, c source) vector {
	x86.VFMADD213PS(c, b, a)
	return a
}

// clamp keeps NaN, since these instructions give their second source if either is one.
func clamp(x, lo, hi vector) vector { return do(x86.VMINPS, hi, do(x86.VMAXPS, lo, x)) }

func within(x vector, lo, hi float64) vector { return clamp(x, load(float(lo)), load(float(hi))) }

func leak(x, slope vector) vector {
	return do(x86.VBLENDVPS, x, mul(x, slope), do(x86.VCMPPS, x, float(0), less))
}

// splitExp returns scale and rest such that e^x * 2^power = scale + scale*rest, where scale is a power of two.
// Just below the normal floats, scale is 0.
func splitExp(x vector, power float64) (scale, rest vector) {
	// Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
	rounder := float(0x1.8p23 + 127 + power)
	biased := mulAdd(load(float(math.Log2E)), x, rounder)
	doublings, r := sub(biased, rounder), load(x)
	x86.VFNMADD231PS(float(math.Ln2), doublings, r)
	x86.VFNMADD231PS(float(math.Ln2-float64(float32(math.Ln2))), doublings, r)
	return do(x86.VPSLLD, biased, operand.U8(23)), mulAdd(polynomial(r, series.Exp...), square(r), r)
}

// halfExp returns e^x / 2, which is finite wherever e^x is. Below e^-87 it gives 0.
func halfExp(x vector) vector {
	scale, rest := splitExp(within(x, -87.3, 89), -1)
	return mulAdd(rest, scale, scale)
}

// log takes x as (1+f) * 2^e, with 1+f between the roots of a half and of two.
func log(x vector) vector {
	const lift = 24 // doublings that make any float normal
	tiny := do(x86.VCMPPS, x, float(0x1p-126), less)
	normal := do(x86.VBLENDVPS, x, mul(x, float(1<<lift)), tiny)
	e := do(x86.VPSRAD, do(x86.VPSUBD, normal, float(math.Sqrt2/2)), operand.U8(23))
	f := sub(do(x86.VPSUBD, normal, do(x86.VPSLLD, e, operand.U8(23))), float(1))
	doublings := do(x86.VCVTDQ2PS, do(x86.VPSUBD, e, do(x86.VPAND, tiny, constant(lift))))
	y := mulAdd(doublings, load(float(math.Ln2)), mulAdd(polynomial(f, series.Log...), square(f), f))

	// This equals the logarithm at 0, at infinity, and wherever that is NaN.
	edge := sub(do(x86.VSQRTPS, x), do(x86.VRSQRTPS, abs(normal)))
	return do(x86.VBLENDVPS, edge, y, do(x86.VCMPPS, abs(edge), float(math.Inf(1)), less))
}

func logistic(x vector) vector {
	return do(x86.VDIVPS, load(float(0.5)), add(halfExp(do(x86.VXORPS, x, constant(signBit))), float(0.5)))
}

// tanh is m / (m+2) for m = e^2x - 1, which keeps its precision near 0.
func tanh(x vector) vector {
	scale, rest := splitExp(within(add(x, x), -20, 20), 0)
	m := mulAdd(rest, scale, sub(scale, float(1)))
	return do(x86.VDIVPS, m, add(m, float(2)))
}

// gelu is max(x, 0) - |x| * tail(|x|). The normal distribution's tail is e^(-x²/2) times a smooth function of t.
func gelu(x vector) vector {
	size := do(x86.VMINPS, abs(x), float(series.TailReach))
	t := do(x86.VDIVPS, load(float(1)), polynomial(size, 1, series.TailBend))
	tail := mul(halfExp(mul(square(size), float(-0.5))), polynomial(t, series.Tail...))
	return sub(do(x86.VMAXPS, load(float(0)), x), mul(size, tail))
}

// polynomial takes its coefficients from the constant term up.
func polynomial(x vector, coefficients ...float64) vector {
	if len(coefficients) == 1 {
		return load(float(coefficients[0]))
	}
	return mulAdd(polynomial(x, coefficients[1:]...), x, float(coefficients[0]))
}
