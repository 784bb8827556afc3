package layout

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// anyCount lets an operand hold any number of values.
const anyCount = -1

// anyRank is no upper bound on a rank.
const anyRank = math.MaxInt

// integers returns the count values of operand i, for use in prepare.
func integers(n *kernels.Node, i, count int) ([]int, error) {
	values, err := n.Indices(i)
	if err == nil && count != anyCount && len(values) != count {
		err = fmt.Errorf("operand %d has %d values; want %d", i, len(values), count)
	}
	return values, err
}

// sizes is integers for values that become dimensions. They are small enough for a sum or a product of two.
func sizes(n *kernels.Node, i, count int) (ir.Shape, error) {
	values, err := integers(n, i, count)
	if err == nil && slices.ContainsFunc(values, func(v int) bool { return v < 0 || v > math.MaxInt32 }) {
		err = fmt.Errorf("operand %d holds %v; want sizes from 0 to %d", i, values, math.MaxInt32)
	}
	return values, err
}

// wantRank checks the rank of operand i.
func wantRank(n *kernels.Node, i, least, most int) error {
	switch shape := n.In[i].Shape; {
	case len(shape) < least:
		return fmt.Errorf("operand %d has shape %v; want rank %d or more", i, shape, least)
	case len(shape) > most:
		return fmt.Errorf("operand %d has shape %v; want rank %d or less", i, shape, most)
	}
	return nil
}

// wantShape checks the shape of operand i.
func wantShape(n *kernels.Node, i int, want ir.Shape) error {
	if shape := n.In[i].Shape; !slices.Equal(shape, want) {
		return fmt.Errorf("operand %d has shape %v; want %v", i, shape, want)
	}
	return nil
}

// wantSingle checks that each of the given operands has one element.
func wantSingle(n *kernels.Node, operands ...int) error {
	for _, i := range operands {
		if shape := n.In[i].Shape; shape.Elements() != 1 {
			return fmt.Errorf("operand %d has shape %v; want a single value", i, shape)
		}
	}
	return nil
}

// indexReader returns a function that gives the current contents of an operand that is read in eval.
func indexReader(n *kernels.Node, i int) (func() []int, error) {
	t := n.In[i]
	if !holdsIntegers(t) {
		return nil, fmt.Errorf("operand %d is %s; want int32 or int64", i, t.DType)
	}
	scratch := kernels.Scratch[int](n, t.Shape.Elements())
	return func() []int {
		indices := scratch()
		loadIntegers(indices, t)
		return indices
	}, nil
}

// checkIndices checks that all indices lie in a dimension of the given size.
func checkIndices(size int, indices ...int) error {
	for _, index := range indices {
		if index < 0 || index >= size {
			return fmt.Errorf("index %d is out of range for a dimension of size %d", index, size)
		}
	}
	return nil
}

// withDim returns shape with one dimension replaced by any number of others.
func withDim(shape ir.Shape, axis int, dims ...int) ir.Shape {
	return slices.Concat(shape[:axis], dims, shape[axis+1:])
}

// withNewDim returns shape with a dimension inserted before axis.
func withNewDim(shape ir.Shape, axis, size int) ir.Shape {
	return slices.Insert(slices.Clone(shape), axis, size)
}
