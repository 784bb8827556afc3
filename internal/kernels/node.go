// Package kernels is the contract between the interpreter and the kernel families in its sub-packages.
//
// Prepare decides and eval computes. The interpreter prepares an op just before it first runs, when its inputs
// hold real data, and again whenever an input's shape, or an operand that prepare depends on, has changed.
package kernels

import (
	"fmt"

	"github.com/qtool-dev/qtool/ir"
)

// Table holds a family's kernels by op kind, or by name for custom ops.
type Table map[string]Prepare

// Prepare checks an op's operands, assigns the Shape of each output, and returns the computation.
// The verifier has checked only that the required operands are there and that each is sound in itself.
// Only DENSIFY is given a sparse constant. Shapes are never changed in place. The interpreter checks the size of
// the outputs afterwards, so Prepare must not allocate in proportion to one that an operand gave.
// An error says what was found and what was wanted; the interpreter adds the place.
type Prepare func(n *Node) (Eval, error)

// Eval fills the outputs, and allocates nothing. Tensors move, so it takes each one's Data anew on every call.
// Outputs arrive sized and dirty, and overlap no input. For strings, Eval assigns the output's Data itself.
type Eval func() error

// Node is an op in one instance of a program.
type Node struct {
	*ir.Op
	Host
	// In holds nil for an absent operand. Each tensor of Out arrives with its declared DType and Quant.
	In, Out []*ir.Tensor
	// FloatRounding follows the reference kernels of current LiteRT where those of TensorFlow 2.19 differ.
	FloatRounding bool
}

// Host is what the interpreter does for a kernel.
type Host interface {
	// Depend has the op prepared again whenever the contents of operand i change.
	Depend(i int)
	// Shared returns what build made for this op and key, building it once for all instances of a program.
	// It is for data derived from constants alone, such as packed weights.
	Shared(key any, build func() any) any
	// Scratch returns dirty, 64-byte aligned memory that lasts for the current Eval. Call it once per Eval.
	Scratch(bytes int) []byte
	// Observe shows the instance's observer, if it has one, real values inside a fused op.
	Observe(v *ir.Value, values []float32)
}

// Optional returns operand i, or nil if it is absent or left off.
func (n *Node) Optional(i int) *ir.Tensor {
	if i >= len(n.In) {
		return nil
	}
	return n.In[i]
}

// Indices returns an integer operand, such as a shape or a list of axes, for use in prepare.
func (n *Node) Indices(i int) ([]int, error) {
	if t := n.In[i]; t.DType != ir.Int32 && t.DType != ir.Int64 && t.DType != ir.Int16 {
		return nil, fmt.Errorf("operand %d is %s; want int32 or int64", i, t.DType)
	}
	n.Depend(i)
	return n.In[i].Ints(), nil
}

// Unsupported is the error for a mix of element types that a kernel has no form for.
func (n *Node) Unsupported() error {
	return fmt.Errorf("there is no kernel from %v to %v", dtypes(n.In), dtypes(n.Out))
}

func dtypes(tensors []*ir.Tensor) []ir.DType {
	var types []ir.DType
	for _, t := range tensors {
		if t != nil {
			types = append(types, t.DType)
		}
	}
	return types
}
