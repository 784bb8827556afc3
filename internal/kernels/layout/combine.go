package layout

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// combiner merges element j of src into element i of dst.
type combiner func(dst []byte, i int, src []byte, j int)

// combinerSet holds them by the names that package hlo gives.
type combinerSet map[string]combiner

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func combining[T number](f func(a, b T) T) combiner {
	return func(dst []byte, i int, src []byte, j int) {
		element := &ir.View[T](dst)[i]
		*element = f(*element, ir.View[T](src)[j])
	}
}

func arithmetic[T number]() combinerSet {
	return combinerSet{
		"ADD": combining(add[T]), "MUL": combining(multiply[T]), "MAXIMUM": combining(greater[T]), "MINIMUM": combining(lesser[T]),
		hlo.Replace: combining(func(_, b T) T { return b }),
	}
}

func withBits[T integer]() combinerSet {
	c := arithmetic[T]()
	c["STABLEHLO_AND"] = combining(func(a, b T) T { return a & b })
	c["STABLEHLO_SHIFT_LEFT"] = combining(func(a, b T) T { return a << uint64(b) })
	return c
}

func logic() combinerSet {
	c := arithmetic[uint8]()
	c["ADD"], c["LOGICAL_OR"], c["ANY"] = c["MAXIMUM"], c["MAXIMUM"], c["MAXIMUM"]
	c["LOGICAL_AND"], c["ALL"] = c["MINIMUM"], c["MINIMUM"]
	return c
}

var combinerSets = map[ir.DType]combinerSet{
	ir.Float32: arithmetic[float32](), ir.Float64: arithmetic[float64](), ir.Bool: logic(),
	ir.Int8: withBits[int8](), ir.Int16: withBits[int16](), ir.Int32: withBits[int32](), ir.Int64: withBits[int64](),
	ir.Uint8: withBits[uint8](), ir.Uint16: withBits[uint16](), ir.Uint32: withBits[uint32](), ir.Uint64: withBits[uint64](),
}

// combinerFor checks that the first operand, another one and the output have one type, which has the combination.
func combinerFor(n *kernels.Node, other int, name string) (combiner, error) {
	dtype := n.Out[0].DType
	if c := combinerSets[dtype][name]; c != nil && n.In[0].DType == dtype && n.In[other].DType == dtype {
		return c, nil
	}
	return nil, fmt.Errorf("%w that combines by %s", n.Unsupported(), name)
}

// elementwise is the kernel of StableHLO's ops on two operands, which neither broadcast nor read scales.
func elementwise(n *kernels.Node) (kernels.Eval, error) {
	a, b, out := n.In[0], n.In[1], n.Out[0]
	name := n.Kind
	if combinerSets[out.DType][name] == nil && hlo.Combinations[name] != "" {
		name = hlo.Combinations[name]
	}
	combine, err := combinerFor(n, 1, name)
	if err != nil {
		return nil, err
	}
	out.Shape = slices.Clone(a.Shape)
	return func() error {
		copy(out.Data, a.Data)
		for i := range out.Shape.Elements() {
			combine(out.Data, i, b.Data, i)
		}
		return nil
	}, wantShape(n, 1, a.Shape)
}
