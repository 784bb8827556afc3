package arith

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// mapping is the form that passes all of its operand to f.
func mapping[O, T ir.Element](f func(dst []O, x []T)) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		n.Out[0].Shape = n.In[0].Shape
		return func() error {
			f(out[O](n), in[T](n, 0))
			return nil
		}, nil
	}
}

// unary is the form that applies f to each element.
func unary[O, T ir.Element](f func(T) O) kernels.Prepare {
	return mapping(func(dst []O, x []T) {
		for i, x := range x {
			dst[i] = f(x)
		}
	})
}

// narrowed makes a float32 function of a float64 one.
func narrowed(f func(float64) float64) func(float32) float32 {
	return func(x float32) float32 { return float32(f(float64(x))) }
}

// exact is u for a single value, as LiteRT computes it for a table.
func exact(u vec.Unary) func(float32) float32 {
	return func(x float32) float32 {
		value := [1]float32{x}
		u.Exact(value[:], value[:])
		return value[0]
	}
}

func floatOnly(form kernels.Prepare) kernels.Prepare { return forms{ir.Float32: form}.uniform(1) }

// activation is an op with a float form, and a quantized one that serves each of the given types.
func activation(float, quantized kernels.Prepare, types ...ir.DType) kernels.Prepare {
	byType := forms{ir.Float32: float}
	for _, t := range types {
		byType[t] = scaled(1, quantized)
	}
	return byType.uniform(1)
}

func rectifier(lo, hi float32) kernels.Prepare {
	return activation(mapping(vec.Clamp(lo, hi).Apply), rectified(lo, hi), ir.Int8, ir.Uint8, ir.Int16)
}

func leakyRelu(n *kernels.Node) (kernels.Eval, error) {
	return activation(mapping(vec.Leaky(n.Float("alpha")).Apply), leaked, ir.Int8, ir.Uint8, ir.Int16)(n)
}

func gelu(n *kernels.Node) (kernels.Eval, error) {
	f := vec.Gelu
	if n.Bool("approximate") {
		f = vec.GeluTanh
	}
	return activation(mapping(f.Apply), tabulated(exact(f)), ir.Int8, ir.Uint8, ir.Int16)(n)
}

func elu(x float32) float32 {
	if x < 0 {
		return float32(math.Expm1(float64(x)))
	}
	return x
}

var abs = forms{
	ir.Float32: mapping(vec.Abs.Apply), ir.Int32: unary(magnitude[int32]), ir.Int64: unary(magnitude[int64]),
	ir.Int8: scaled(1, rescaledAbs), ir.Int16: either(unary(magnitude[int16]), scaled(1, rescaledAbs)),
}.uniform(1)

func magnitude[T signed](x T) T { return max(x, -x) }

// neg negates stored integers whatever their scale, as LiteRT does.
var neg = forms{
	ir.Float32: mapping(vec.Affine(0, -1).Apply),
	ir.Int8:    unary(negative[int8]), ir.Int16: unary(negative[int16]),
	ir.Int32: unary(negative[int32]), ir.Int64: unary(negative[int64]),
}.uniform(1)

func negative[T signed](x T) T { return -x }

var sign = forms{
	ir.Float32: unary(signOf[float32]), ir.Float64: unary(signOf[float64]), ir.Int32: unary(signOf[int32]),
}.uniform(1)

func signOf[T float32 | float64 | int32](x T) T {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return 0
}

var sqrt = forms{
	ir.Float32: mapping(vec.Sqrt.Apply), ir.Int8: rooting[int8](truncatedSqrt), ir.Int16: rooting[int16](truncatedSqrt),
}.uniform(1)

var rsqrt = forms{
	ir.Float32: mapping(vec.Rsqrt.Apply), ir.Int8: rooting[int8](rsqrt8), ir.Int16: rooting[int16](rsqrt16),
}.uniform(1)

func rooting[T vec.Stored](form kernels.Prepare) kernels.Prepare {
	return scaled(1, guarded(0, "negative, and has no square root", func(x, zero T) bool { return x < zero }, form))
}
