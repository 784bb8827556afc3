package arith

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

var l2Normalization = forms{
	ir.Float32: floatL2, ir.Int8: scaled(1, quantizedL2[int8]), ir.Uint8: scaled(1, quantizedL2[uint8]),
}.uniform(1)

func floatL2(n *kernels.Node) (kernels.Eval, error) {
	const leastNorm = 1e-6
	sum := make([]float32, 1)
	return rowwise(n, func(dst, x []float32, _ []int32) error {
		vec.Square.Apply(dst, x)
		vec.Sum(sum, dst, len(dst), 1)
		vec.Affine(0, float32(1/max(math.Sqrt(float64(sum[0])), leastNorm))).Apply(dst, x)
		return nil
	})
}

func quantizedL2[T int8 | uint8](n *kernels.Node) (kernels.Eval, error) {
	lo, hi := vec.Limits[T]()
	if err := wantOutput(n, 1.0/128, lo+128); err != nil {
		return nil, err
	}
	zero, signed := n.In[0].ZeroPoint(), lo < 0
	return rowwise(n, func(dst, x []T, steps []int32) error {
		var sum int32
		for i, x := range x {
			steps[i] = int32(x) - zero
			sum += steps[i] * steps[i]
			if !signed {
				steps[i] <<= 7
			}
		}
		scale := fixed.InvSqrt(sum)
		if signed { // The two types take the factor of 128 at different places, and so round differently.
			scale.Shift += 7
		}
		vec.Requantize(dst, steps, 0, vec.Output{Scale: scale, Zero: lo + 128, Lo: lo, Hi: hi})
		return nil
	})
}

// localResponseNormalization sums over radius channels on each side, as TensorFlow and LiteRT's default kernel do.
// LiteRT's reference kernel leaves out the last of them.
func localResponseNormalization(n *kernels.Node) (kernels.Eval, error) {
	radius, bias, alpha, beta := n.Int("radius"), n.Float("bias"), n.Float("alpha"), n.Float("beta")
	if radius < 0 {
		return nil, fmt.Errorf("the radius is %d; want 0 or more", radius)
	}
	return rowwise(n, func(dst, x []float32, _ []int32) error {
		for c := 0; c < len(x) && !n.Cancelled(); c++ {
			var sum float32
			for _, near := range x[max(c-radius, 0) : c+min(radius, len(x)-1-c)+1] {
				sum += near * near
			}
			dst[c] = x[c] * float32(math.Pow(float64(bias+alpha*sum), float64(-beta)))
		}
		return nil
	})
}
