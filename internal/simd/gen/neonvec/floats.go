package main

import (
	"math"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
	"github.com/qtool-dev/qtool/internal/simd/gen/series"
)

var unaries = []struct {
	name string
	f    func(x vector) vector
}{
	{"clamp", func(x vector) vector { return clamp(x, splat("p"), splat("q")) }},
	{"affine", func(x vector) vector { return mul(sub(x, splat("p")), splat("q")) }},
	{"leaky", func(x vector) vector { return leak(x, splat("p")) }},
	{"abs", func(x vector) vector { return do(arm.Fabs, x) }},
	{"square", square},
	{"sqrt", func(x vector) vector { return do(arm.Fsqrt, x) }},
	{"rsqrt", func(x vector) vector { return div(float(1), do(arm.Fsqrt, x)) }},
	{"hardSwish", func(x vector) vector { return mul(x, within(mul(add(x, float(3)), float(1.0/6)), 0, 1)) }},
	{"exp", func(x vector) vector { half := halfExp(x); return add(half, half) }},
	{"log", logarithm},
	{"logistic", logistic},
	{"tanh", tanh},
	{"gelu", gelu},
	{"geluTanh", geluTanh},
}

var binaries = []struct {
	name string
	f    func(a, b vector) vector
}{
	{"add", add}, {"sub", sub}, {"mul", mul}, {"div", div}, {"prelu", leak},
	{"maximum", func(a, b vector) vector { return choose(less(b, a), a, b) }},
	{"minimum", func(a, b vector) vector { return choose(less(a, b), a, b) }},
	{"squaredDifference", func(a, b vector) vector { return square(sub(a, b)) }},
}

func emitFloats() {
	for _, op := range unaries {
		function(op.name, "(dst, x []float32, p, q float32)", func() {
			x := param("x", float32s)
			inPlace(func(width int) vector { return op.f(x.read(width)[0]) })
		})
	}
	for _, op := range binaries {
		function(op.name, "(dst, a, b []float32, lo, hi float32)", func() {
			a, b := param("a", float32s), param("b", float32s)
			inPlace(func(width int) vector {
				return clamp(op.f(a.read(width)[0], b.read(width)[0]), splat("lo"), splat("hi"))
			})
		})
	}
}

// inPlace fills the parameter dst without stepping back. NEON has no masked loads, so the last floats go singly.
func inPlace(f func(width int) vector) {
	dst, left := param("dst", float32s), length("dst")
	for _, width := range []int{4, 1} {
		whole(left, width, func(int) { dst.write(width, f(width)) })
	}
}

func by(instruction arm.Instruction) func(a, b vector) vector {
	return func(a, b vector) vector { return do(instruction, a, b) }
}

var add, sub, mul, div = by(arm.Fadd), by(arm.Fsub), by(arm.Fmul), by(arm.Fdiv)

func square(x vector) vector                 { return mul(x, x) }
func mulAdd(a, b, c vector) vector           { return onto(arm.Fmla, c, a, b) }
func less(a, b vector) vector                { return do(arm.Fcmgt, b, a) }
func choose(mask, yes, no vector) vector     { return onto(arm.Bsl, mask, yes, no) }
func clamp(x, lo, hi vector) vector          { return do(arm.Fmin, do(arm.Fmax, x, lo), hi) }
func within(x vector, lo, hi float64) vector { return clamp(x, float(lo), float(hi)) }
func leak(x, slope vector) vector            { return choose(less(x, float(0)), mul(x, slope), x) }

func polynomial(x vector, coefficients ...float64) vector {
	if len(coefficients) == 1 {
		return float(coefficients[0])
	}
	return mulAdd(polynomial(x, coefficients[1:]...), x, float(coefficients[0]))
}

// The functions below round at the same steps as their namesakes in gen/vec, which explain them.

func splitExp(x vector, power float64) (scale, rest vector) {
	rounder := float(0x1.8p23 + 127 + power)
	biased := mulAdd(x, float(math.Log2E), rounder)
	doublings := sub(biased, rounder)
	r := onto(arm.Fmls, x, doublings, float(math.Ln2))
	update(arm.Fmls, r, doublings, float(math.Ln2-float64(float32(math.Ln2))))
	return do(arm.ToExponent32, biased), mulAdd(polynomial(r, series.Exp...), square(r), r)
}

func halfExp(x vector) vector {
	scale, rest := splitExp(within(x, -87.3, 89), -1)
	return mulAdd(rest, scale, scale)
}

func logarithm(x vector) vector {
	const lift = 24
	tiny, infinity := less(x, float(0x1p-126)), float(math.Inf(1))
	lifted := do(arm.And, tiny, constant(lift))
	normal := choose(tiny, mul(x, float(1<<lift)), x)
	e := do(arm.FromExponent32, do(arm.Sub32, normal, float(math.Sqrt2/2)))
	f := sub(do(arm.Sub32, normal, do(arm.ToExponent32, e)), float(1))
	y := mulAdd(do(arm.Scvtf, do(arm.Sub32, e, lifted)), float(math.Ln2), mulAdd(polynomial(f, series.Log...), square(f), f))

	edge := choose(do(arm.Fcmeq, x, float(0)), float(math.Inf(-1)), float(math.NaN()))
	return choose(less(float(0), x), choose(less(x, infinity), y, infinity), edge)
}

func logistic(x vector) vector { return div(float(0.5), add(halfExp(do(arm.Fneg, x)), float(0.5))) }

func tanh(x vector) vector {
	scale, rest := splitExp(within(add(x, x), -20, 20), 0)
	m := mulAdd(rest, scale, sub(scale, float(1)))
	return div(m, add(m, float(2)))
}

func gelu(x vector) vector {
	size := do(arm.Fmin, do(arm.Fabs, x), float(series.TailReach))
	bell := halfExp(mul(square(size), float(-0.5)))
	tail := mul(bell, polynomial(div(float(1), polynomial(size, 1, series.TailBend)), series.Tail...))
	return sub(do(arm.Fmax, x, float(0)), mul(size, tail))
}

func geluTanh(x vector) vector {
	const slope = 2 * math.Sqrt2 / math.SqrtPi
	return mul(x, logistic(mul(x, polynomial(square(x), slope, slope*0.044715))))
}
