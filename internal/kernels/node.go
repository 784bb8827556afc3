// Package kernels is the contract between the interpreter and the kernel families in its sub-packages.
//
// Prepare decides and eval computes. The interpreter prepares an op just before it first runs, when its inputs
// hold real data, and again whenever an input's shape, or an operand that prepare depends on, has changed.
package kernels

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/qtool-dev/qtool/ir"
)

// Table holds a family's kernels by op kind, or by name for custom ops.
type Table map[string]Prepare

// Prepare checks an op's operands, assigns the Shape of each output, and returns the computation.
// The verifier has checked only that the required operands are there and that each is sound in itself.
// Only DENSIFY is given a sparse constant. Shapes are never changed in place. The interpreter checks the size of
// the outputs and of the [Scratch] afterwards. Whatever else a kernel allocates in proportion to a shape,
// it first counts with [Host.Reserve].
// An error says what was found and what was wanted; the interpreter adds the place.
type Prepare func(n *Node) (Eval, error)

// ByType chooses a kernel by the element type of the first operand.
func ByType(forms map[ir.DType]Prepare) Prepare {
	return func(n *Node) (Eval, error) {
		if prepare := forms[n.In[0].DType]; prepare != nil {
			return prepare(n)
		}
		return nil, n.Unsupported()
	}
}

// Eval fills the outputs, and allocates nothing. Tensors move, so it takes each one's Data anew on every call.
// Outputs arrive sized and dirty, and overlap no input. One of strings is filled by [Node.SetStrings].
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
	// Reserve counts memory that the op will hold until it is next prepared, and fails if that passes the limit.
	Reserve(bytes int) error
	// Depend has the op prepared again whenever the contents of operand i change.
	// It reserves room for a few copies of them, so prepare may keep them in another form.
	Depend(i int) error
	// Shared returns what build made for this op and key, building it once for all instances of a program.
	// It is for data derived from constants alone, such as packed weights.
	Shared(key any, build func() any) any
	// ScratchBytes is what [Scratch] is built on.
	ScratchBytes(size int) func() []byte
	// Resize sets the size of an output of strings or a list, or of one whose Shape has just been assigned, during Eval.
	Resize(output, bytes int) error
	// Cancelled reports whether nobody waits for the result. A kernel whose time can grow faster than
	// its tensors asks now and then, and leaves its outputs unfinished.
	Cancelled() bool
	// Threads is how many threads the op may use. An op that asks is prepared again when that changes.
	Threads() int
	// Observe shows the instance's observer, if it has one, real values inside a fused op.
	Observe(v *ir.Value, values []float32)
}

// Scratch asks, during prepare, for count elements of a type without pointers. Eval gets them from the function
// that it returns: dirty, on a cache line, and apart from the op's other scratch.
func Scratch[T any](h Host, count int) func() []T {
	memory := h.ScratchBytes(count * int(unsafe.Sizeof(*new(T))))
	return func() []T { return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory()))), count) }
}

// Optional returns operand i, or nil if it is absent or left off.
func (n *Node) Optional(i int) *ir.Tensor {
	if i >= len(n.In) {
		return nil
	}
	return n.In[i]
}

// WantCounts checks the operands and outputs of a custom op, of which the verifier knows nothing.
func (n *Node) WantCounts(operands, outputs int) error {
	if len(n.In) != operands || len(n.Out) != outputs || slices.Contains(n.In, nil) {
		return fmt.Errorf("it goes from %v to %v; want %d operands and %d outputs", dtypes(n.In), dtypes(n.Out), operands, outputs)
	}
	return nil
}

// Indices returns an integer operand, such as a shape or a list of axes, for use in prepare.
func (n *Node) Indices(i int) ([]int, error) {
	if t := n.In[i]; t.DType != ir.Int32 && t.DType != ir.Int64 && t.DType != ir.Int16 {
		return nil, fmt.Errorf("operand %d is %s; want int32 or int64", i, t.DType)
	}
	if err := n.Depend(i); err != nil {
		return nil, err
	}
	return n.In[i].Ints(), nil
}

// SetStrings fills an output of strings.
func (n *Node) SetStrings(output int, texts []string) error {
	bytes := 4 * (len(texts) + 2)
	for _, text := range texts {
		bytes += len(text)
	}
	if bytes > math.MaxInt32 {
		return errors.New("the strings would exceed the format's limit of 2 GiB for a tensor")
	}
	if err := n.Resize(output, bytes); err != nil {
		return err
	}
	copy(n.Out[output].Data, ir.NewStrings(nil, texts).Data)
	return nil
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
