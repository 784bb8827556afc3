package signal

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func erf(n *kernels.Node) (kernels.Eval, error) {
	if err := n.WantCounts(1, 1); err != nil {
		return nil, err
	}
	in, out := n.In[0], n.Out[0]
	if in.DType != ir.Float32 || out.DType != ir.Float32 {
		return nil, n.Unsupported()
	}
	out.Shape = in.Shape
	return func() error {
		results := out.Floats()
		for i, x := range in.Floats() {
			results[i] = float32(math.Erf(float64(x)))
		}
		return nil
	}, nil
}

// leastTolerance is the one below which LiteRT reports differences and never fails.
const leastTolerance = 0.1

// numericVerify gives the differences between stored values and the floats that they stand for.
func numericVerify(n *kernels.Node, o options) (kernels.Eval, error) {
	stored, wanted, out := n.In[0], n.In[1], n.Out[0]
	quantized := stored.Quant != nil && slices.Contains([]ir.DType{ir.Int8, ir.Uint8, ir.Int16}, stored.DType)
	if !quantized && stored.DType != ir.Float16 || wanted.DType != ir.Float32 {
		return nil, n.Unsupported()
	}
	if stored.Shape.Elements() != wanted.Shape.Elements() {
		return nil, fmt.Errorf("the operands have shapes %v and %v; want as many elements in both", stored.Shape, wanted.Shape)
	}
	out.Shape = stored.Shape
	limit := math.Inf(1)
	if o["log_if_failed"] != 0 && o["tolerance"] >= leastTolerance {
		limit = float64(float32(o["tolerance"]) * stored.Scale())
	}
	return func() error {
		differences, floats := out.Floats(), wanted.Floats()
		for i, x := range stored.Floats() {
			if differences[i] = x - floats[i]; math.Abs(float64(differences[i])) > limit {
				return fmt.Errorf("element %d is stored as %v and should be %v, which is beyond the op's tolerance of %v steps", i, x, floats[i], o["tolerance"])
			}
		}
		return nil
	}, n.Reserve(out.Bytes())
}

// hadamardRotation multiplies runs of the last axis by Sylvester's matrix. Like LiteRT, it ignores the signs in its options.
func hadamardRotation(n *kernels.Node, o options) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	size, err := o.size("hadamard_size", 1)
	if err != nil {
		return nil, err
	}
	if in.DType != ir.Float32 || len(in.Shape) == 0 || bits.OnesCount(uint(size)) != 1 || in.Shape[len(in.Shape)-1]%size != 0 {
		return nil, fmt.Errorf("the input is %s%v and hadamard_size is %d; want float32, and a power of two that divides the last axis", in.DType, in.Shape, size)
	}
	out.Shape = in.Shape
	return func() error {
		y, scale := out.Floats(), float32(1/math.Sqrt(float64(size)))
		for i, x := range in.Floats() {
			y[i] = x * scale
		}
		for bit := 1; bit < size; bit *= 2 {
			for i := range y {
				if i&bit == 0 {
					y[i], y[i+bit] = y[i]+y[i+bit], y[i]-y[i+bit]
				}
			}
		}
		return nil
	}, nil
}
