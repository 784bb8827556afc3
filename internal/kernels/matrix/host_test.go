package matrix

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// host stands in for the interpreter. Its scratch memory is all NaN, so a kernel that leans on it shows.
type host struct {
	kernels.Host
	shared map[any]any
	// asked says that the kernel wanted to know the threads.
	threads int
	asked   bool
}

func (h *host) Depend(int) error  { return nil }
func (h *host) Reserve(int) error { return nil }
func (h *host) Cancelled() bool   { return false }

func (h *host) Threads() int {
	h.asked = true
	return max(h.threads, 1)
}

func (h *host) Shared(key any, build func() any) any {
	if h.shared[key] == nil {
		h.shared[key] = build()
	}
	return h.shared[key]
}

func (h *host) ScratchBytes(size int) func() []byte {
	memory := bytes.Repeat([]byte{0xff}, size)
	return func() []byte { return memory }
}

// newNode makes a node whose operands are constants, or else all computed.
func newNode(op ir.Op, constant bool, out ir.Type, operands ...ir.Tensor) *kernels.Node {
	n := &kernels.Node{Op: &op, Host: &host{shared: map[any]any{}}, Out: []*ir.Tensor{{Type: out}}}
	for _, t := range operands {
		v := &ir.Value{Tensor: t}
		if !constant {
			v.Data = nil
		}
		n.In, op.Inputs = append(n.In, &t), append(op.Inputs, v)
	}
	return n
}

func prepare(n *kernels.Node) (kernels.Eval, error) { return Kernels[cmp.Or(n.Custom, n.Kind)](n) }

// compute runs a node twice, and checks that the second time allocates nothing.
func compute(t *testing.T, n *kernels.Node) ir.Tensor {
	t.Helper()
	eval, err := prepare(n)
	if err != nil {
		t.Fatal(err)
	}
	n.Out[0].Data = bytes.Repeat([]byte{0xff}, n.Out[0].Bytes())
	// The count is of the whole process, so the Go runtime can add a stray one. An average over more runs drops that.
	over := func(runs int) float64 { return testing.AllocsPerRun(runs, func() { err = eval() }) }
	allocations := over(1)
	if allocations > 0 {
		allocations = over(16)
	}
	if allocations > 0 || err != nil {
		t.Fatalf("eval made %v allocations and returned %v", allocations, err)
	}
	return *n.Out[0]
}

// drawTensor returns small whole numbers if the type is float, and otherwise any stored values.
func drawTensor(random *rand.Rand, dtype ir.DType, q *ir.Quant, shape ...int) ir.Tensor {
	if dtype == ir.Float32 {
		return ir.NewTensor(shape, wholeFloats(random, ir.Shape(shape).Elements()))
	}
	t := ir.Tensor{Type: ir.Type{DType: dtype, Shape: shape, Quant: q}}
	t.Data = make([]byte, t.Bytes())
	for i := range t.Data {
		t.Data[i] = byte(random.Uint32())
	}
	return t
}

func normalFloats(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}
