package arith

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// forms holds an op's kernels by the element type of its first operand.
type forms map[ir.DType]kernels.Prepare

// prepare chooses the form. The form itself checks the types of the other operands and of the output.
func (f forms) prepare(n *kernels.Node) (kernels.Eval, error) { return kernels.ByType(f)(n) }

// uniform is prepare for an op whose output and first count operands all have one element type.
func (f forms) uniform(count int) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		if slices.ContainsFunc(n.In[:count], func(t *ir.Tensor) bool { return t.DType != n.Out[0].DType }) {
			return nil, n.Unsupported()
		}
		return f.prepare(n)
	}
}

// scaled guards a form that reads the quantization of its output and of its first count operands.
func scaled(count int, form kernels.Prepare) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		for i, t := range n.In[:count] {
			if err := checkScale(t); err != nil {
				return nil, fmt.Errorf("operand %d %w", i, err)
			}
		}
		if n.Out[0].DType != ir.Bool {
			if err := checkScale(n.Out[0]); err != nil {
				return nil, fmt.Errorf("the output %w", err)
			}
		}
		return form(n)
	}
}

func checkScale(t *ir.Tensor) error {
	lo, hi := t.DType.Limits()
	switch {
	case t.Quant == nil:
		return fmt.Errorf("is %s with no scale; want a quantized tensor", t.DType)
	case len(t.Quant.Scales) != 1:
		return fmt.Errorf("has %d scales; want one", len(t.Quant.Scales))
	case !(t.Scale() > 0 && t.Scale() <= math.MaxFloat32):
		return fmt.Errorf("has scale %v; want a positive, finite one", t.Scale())
	case t.Quant.ZeroPoints[0] < lo || t.Quant.ZeroPoints[0] > hi:
		return fmt.Errorf("has zero point %d; want one from %d to %d", t.Quant.ZeroPoints[0], lo, hi)
	}
	return nil
}

// either chooses by whether the first operand is quantized.
func either(plain, quantized kernels.Prepare) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		if n.In[0].Quant == nil {
			return plain(n)
		}
		return quantized(n)
	}
}

// guarded has a form refuse, on each run, any stored value of operand i for which bad is true.
func guarded[T vec.Number](i int, fault string, bad func(x, zeroPoint T) bool, form kernels.Prepare) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		eval, err := form(n)
		zero := T(n.In[i].ZeroPoint())
		return func() error {
			if at := slices.IndexFunc(in[T](n, i), func(x T) bool { return bad(x, zero) }); at >= 0 {
				return fmt.Errorf("element %d of operand %d is %s", at, i, fault)
			}
			return eval()
		}, err
	}
}

// wantOutput checks the output parameters of a kernel that has fixed ones.
func wantOutput(n *kernels.Node, scale float32, zero int32) error {
	if t := n.Out[0]; math.Abs(float64(t.Scale()/scale-1)) > 1e-3 || t.ZeroPoint() != zero {
		return fmt.Errorf("the output has scale %v and zero point %d; want %v and %d", t.Scale(), t.ZeroPoint(), scale, zero)
	}
	return nil
}

// aborts is the error for scales at which LiteRT stops the process or computes noise.
func aborts(what string, found, limit float64) error {
	return fmt.Errorf("%s is %.4g, which LiteRT cannot compute with; its limit is %.4g", what, found, limit)
}

func in[T ir.Element](n *kernels.Node, i int) []T { return ir.View[T](n.In[i].Data) }

func out[T ir.Element](n *kernels.Node) []T { return ir.View[T](n.Out[0].Data) }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// saturated returns x as the nearest value of T.
func saturated[T vec.Stored](x int32) T {
	lo, hi := vec.Limits[T]()
	return T(min(max(x, lo), hi))
}
