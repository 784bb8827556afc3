package layout

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// moving makes a kernel that moves whole bytes serve every element type.
// The op's Data operands and its outputs must have one type.
func moving(prepare kernels.Prepare) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		var operands []int
		for i, in := range n.In {
			if in != nil && ops.Named(n.Kind).Role(i) == ops.Data {
				operands = append(operands, i)
			}
		}
		dtype := n.Out[0].DType
		if dtype == ir.Variant || slices.ContainsFunc(operands, func(i int) bool { return n.In[i].DType != dtype }) ||
			slices.ContainsFunc(n.Out, func(out *ir.Tensor) bool { return out.DType != dtype }) {
			return nil, n.Unsupported()
		}
		if dtype.Bits() >= 8 {
			return prepare(n)
		}
		return throughCodes(n, prepare, operands)
	}
}

// realZero returns the element that stands for 0 in a tensor.
func realZero(t *ir.Tensor) []byte {
	element := make([]byte, elementSize(t))
	for i := range element {
		element[i] = byte(t.ZeroPoint() >> (8 * i))
	}
	return element
}

// storeIntegers writes values from an index on, to a tensor that holdsIntegers.
func storeIntegers(t *ir.Tensor, at int, values ...int) {
	switch t.DType {
	case ir.Int16:
		convertIntegers(ir.View[int16](t.Data)[at:], values)
	case ir.Int32:
		convertIntegers(ir.View[int32](t.Data)[at:], values)
	default:
		convertIntegers(ir.View[int64](t.Data)[at:], values)
	}
}

// loadIntegers reads a whole tensor that holdsIntegers.
func loadIntegers(values []int, t *ir.Tensor) {
	switch t.DType {
	case ir.Int16:
		convertIntegers(values, ir.View[int16](t.Data))
	case ir.Int32:
		convertIntegers(values, ir.View[int32](t.Data))
	default:
		convertIntegers(values, ir.View[int64](t.Data))
	}
}

func convertIntegers[To, From int | int16 | int32 | int64](dst []To, src []From) {
	for i, value := range src {
		dst[i] = To(value)
	}
}

func holdsIntegers(t *ir.Tensor) bool {
	return t.DType == ir.Int16 || t.DType == ir.Int32 || t.DType == ir.Int64
}
