package layout

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// moving makes a kernel that moves whole bytes serve every element type. The data operands are those listed,
// or all if none is. They and the outputs must have one type.
func moving(prepare kernels.Prepare, data ...int) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		var operands []int
		for i, in := range n.In {
			if in != nil && (data == nil || slices.Contains(data, i)) {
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

// coder stands an int32 in for each element of a type that has no whole number of bytes. Code 0 is zero, or "".
type coder interface {
	encode(t *ir.Tensor, codes []int32) error
	decode(t *ir.Tensor, codes []int32) error
}

// throughCodes runs a kernel on codes in place of strings or packed integers. Unlike other Evals, it allocates.
func throughCodes(n *kernels.Node, prepare kernels.Prepare, operands []int) (kernels.Eval, error) {
	coded := *n
	coded.In, coded.Out = slices.Clone(n.In), nil
	for _, i := range operands {
		coded.In[i] = &ir.Tensor{Type: ir.Type{DType: ir.Int32, Shape: n.In[i].Shape}}
	}
	for range n.Out {
		coded.Out = append(coded.Out, &ir.Tensor{Type: ir.Type{DType: ir.Int32}})
	}
	eval, err := prepare(&coded)
	if err != nil {
		return nil, err
	}
	for i, out := range n.Out {
		out.Shape = coded.Out[i].Shape
	}
	return func() error {
		var c coder = packedCoder{}
		if n.Out[0].DType == ir.String {
			c = &stringCoder{""}
		}
		for _, i := range operands {
			coded.In[i].Data = make([]byte, coded.In[i].Bytes())
			if err := c.encode(n.In[i], ir.View[int32](coded.In[i].Data)); err != nil {
				return err
			}
		}
		for _, out := range coded.Out {
			out.Data = make([]byte, out.Bytes())
		}
		if err := eval(); err != nil {
			return err
		}
		for i, out := range coded.Out {
			if err := c.decode(n.Out[i], ir.View[int32](out.Data)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// stringCoder lists the strings seen so far. A code is a position in it.
type stringCoder []string

func (c *stringCoder) encode(t *ir.Tensor, codes []int32) error {
	texts := t.Strings()
	if len(texts) != len(codes) {
		return fmt.Errorf("a tensor of shape %v holds %d strings; want %d", t.Shape, len(texts), len(codes))
	}
	for i := range codes {
		codes[i] = int32(len(*c) + i)
	}
	*c = append(*c, texts...)
	return nil
}

func (c *stringCoder) decode(t *ir.Tensor, codes []int32) error {
	texts, bytes := make([]string, len(codes)), 0
	for i, code := range codes {
		texts[i] = (*c)[code]
		bytes += 4 + len(texts[i])
	}
	if bytes > math.MaxInt32-8 {
		return errors.New("the strings would exceed the format's limit of 2 GiB for a tensor")
	}
	t.Data = ir.NewStrings(t.Shape, texts).Data
	return nil
}

// packedCoder uses the bits of an element as its code.
type packedCoder struct{}

func (packedCoder) encode(t *ir.Tensor, codes []int32) error {
	bits := t.DType.Bits()
	for i := range codes {
		codes[i] = int32(t.Data[i*bits/8]>>(i*bits%8)) & (1<<bits - 1)
	}
	return nil
}

func (packedCoder) decode(t *ir.Tensor, codes []int32) error {
	bits := t.DType.Bits()
	clear(t.Data)
	for i, code := range codes {
		t.Data[i*bits/8] |= byte(code) << (i * bits % 8)
	}
	return nil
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

// byType chooses a kernel by the element type of the first operand.
func byType(forms map[ir.DType]kernels.Prepare) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		if prepare := forms[n.In[0].DType]; prepare != nil {
			return prepare(n)
		}
		return nil, n.Unsupported()
	}
}
