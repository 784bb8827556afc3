package vec

import "math"

// Unary is a function of one float32.
type Unary struct {
	op   operation
	p, q float32
}

// The functions that take no parameters. GeluTanh is the approximation of GELU by tanh.
var (
	Abs       = Unary{op: opAbs}
	Square    = Unary{op: opSquare}
	Sqrt      = Unary{op: opSqrt}
	Rsqrt     = Unary{op: opRsqrt}
	HardSwish = Unary{op: opHardSwish}
	Exp       = Unary{op: opExp}
	Log       = Unary{op: opLog}
	Logistic  = Unary{op: opLogistic}
	Tanh      = Unary{op: opTanh}
	Gelu      = Unary{op: opGelu}
	GeluTanh  = Unary{op: opGeluTanh}
)

// Clamp limits x to [lo, hi], and keeps NaN.
func Clamp(lo, hi float32) Unary { return Unary{opClamp, lo, hi} }

// Affine is (x - origin) * scale.
func Affine(origin, scale float32) Unary { return Unary{opAffine, origin, scale} }

// Leaky multiplies negative values by slope.
func Leaky(slope float32) Unary { return Unary{op: opLeaky, p: slope} }

// Apply sets dst[i] to the function of x[i].
func (u Unary) Apply(dst, x []float32) {
	x = first(x, len(dst))
	if loop := vectorLoop[func(dst, x []float32, p, q float32)](u.op); loop != nil {
		loop(dst, x, u.p, u.q)
		return
	}
	u.Exact(dst, x)
}

// Exact is Apply by the Go loop, which rounds at the same steps as LiteRT does when it fills a table.
// The conversions around products keep them from being fused with sums.
func (u Unary) Exact(dst, x []float32) {
	switch u.op {
	case opClamp:
		each(dst, x, func(x float32) float32 { return min(max(x, u.p), u.q) })
	case opAffine:
		each(dst, x, func(x float32) float32 { return (x - u.p) * u.q })
	case opLeaky:
		each(dst, x, func(x float32) float32 { return leak(x, u.p) })
	case opAbs:
		each(dst, x, func(x float32) float32 { return narrowed(math.Abs, x) })
	case opSquare:
		each(dst, x, func(x float32) float32 { return x * x })
	case opSqrt:
		each(dst, x, func(x float32) float32 { return narrowed(math.Sqrt, x) })
	case opRsqrt:
		each(dst, x, func(x float32) float32 { return 1 / narrowed(math.Sqrt, x) })
	case opHardSwish:
		each(dst, x, func(x float32) float32 { return x * min(max(x+3, 0), 6) / 6 })
	case opExp:
		each(dst, x, func(x float32) float32 { return narrowed(math.Exp, x) })
	case opLog:
		each(dst, x, func(x float32) float32 { return narrowed(math.Log, x) })
	case opLogistic:
		each(dst, x, func(x float32) float32 { return 1 / (1 + narrowed(math.Exp, -x)) })
	case opTanh:
		each(dst, x, func(x float32) float32 { return narrowed(math.Tanh, x) })
	case opGelu:
		each(dst, x, func(x float32) float32 { return 0.5 * x * narrowed(math.Erfc, x*(-1/math.Sqrt2)) })
	case opGeluTanh:
		each(dst, x, func(x float32) float32 {
			return 0.5 * x * (1 + narrowed(math.Tanh, math.Sqrt2/math.SqrtPi*(x+float32(0.044715*x*x*x))))
		})
	}
}

func each(dst, x []float32, f func(float32) float32) {
	for i, x := range first(x, len(dst)) {
		dst[i] = f(x)
	}
}

func narrowed(f func(float64) float64, x float32) float32 { return float32(f(float64(x))) }
