package decoder

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/grid"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Matrix is the weights of a dense layer or a table. All the ops and signatures that share them get the same integers.
type Matrix struct {
	// Name is that of its first op in the decode signature.
	Name        string
	Rows, Depth int
	Format
	// Fitted says that its rounding saw samples, and Exact that training had put it on the grid.
	Fitted, Exact bool
	// Trained, if not 0, is the size of the 4-bit blocks that training left it in, and that its format cannot hold.
	Trained int
	// Harm is the KL divergence that it alone causes in 4 bits, or 0 if that was not measured.
	Harm float64

	weights []float32
	users   []*ir.Op
	// pinned says that a rule sets its bits.
	pinned bool
	*basis
	// rounded is in its format, and wide in 8 bits, once that is needed.
	rounded, wide ir.Tensor
}

// Format is a way to store a matrix.
type Format struct {
	grid.Grid
	// Block is how many weights share a scale, or 0 for a whole row.
	Block int
}

// blockStep is what the kernels for blocks need their size to be a multiple of.
const blockStep = 32

func (m *Matrix) formatFor(dtype ir.DType, block int) Format {
	const leastRows = 4 // of the kernel for blocks
	if dtype != ir.Int4 || block == 0 || m.Depth%block != 0 || m.Depth == block || m.Rows < leastRows {
		return Format{Grid: grid.Grid{DType: dtype, Narrow: true}}
	}
	return Format{grid.Grid{DType: dtype, HalfScales: true}, block}
}

var eightBits = Format{Grid: grid.Grid{DType: ir.Int8, Narrow: true}}

// bytes is what a format takes in the file.
func (m *Matrix) bytes(f Format) int {
	weights := m.Rows * m.Depth
	if f.Block > 0 {
		return weights/2 + 2*weights/f.Block
	}
	return weights*f.DType.Bits()/8 + 4*m.Rows
}

// weightsOf returns the matrix that op multiplies whole rows by, or looks rows up in, or nil.
func weightsOf(op *ir.Op) *ir.Value {
	if layer := graph.AsDense(op); layer != nil && !layer.Data().Const() {
		return layer.Weights()
	}
	return graph.Table(op)
}

// findMatrices lists those that hybrid kernels can read as the recipe would have them, in the order in which decoding
// reads them. The planner decides about any other weights.
func findMatrices(m *ir.Module, r recipe.Recipe) (matrices []*Matrix) {
	const leastWeights = 1024
	choices, users, pinned := r.Choices(m), graph.ConstantUsers(m), map[*ir.Op]bool{}
	for _, rule := range r.Rules {
		for _, op := range rule.Covered(m) {
			pinned[op] = pinned[op] || rule.WeightBits != 0
		}
	}
	bases := map[*ir.Value]*basis{}
	for _, op := range slices.Concat(graph.AsDecoder(m).Step.Func.Ops, graph.Ops(m)) {
		w := weightsOf(op)
		if w == nil || w.Shape.Elements() < leastWeights || w.Shape[1]%2 != 0 {
			continue
		}
		all := users[memory.RegionOf(w.Data)]
		delete(users, memory.RegionOf(w.Data))
		unsuited := func(op *ir.Op) bool {
			c, own := choices[op], weightsOf(op)
			return own == nil || !slices.Equal(own.Shape, w.Shape) || !c.Dynamic || c.PerTensor || c.BlockSize%blockStep != 0 || c.Weights.Bits() > 8
		}
		if _, _, nonFinite := vec.FiniteRange(w.Floats()); all == nil || nonFinite > 0 || slices.ContainsFunc(all, unsuited) {
			continue
		}
		x := &Matrix{Name: op.Outputs[0].Name, Rows: w.Shape[0], Depth: w.Shape[1], weights: w.Floats(), users: all, basis: &basis{}}
		widest := choices[slices.MaxFunc(all, func(a, b *ir.Op) int { return choices[a].Weights.Bits() - choices[b].Weights.Bits() })]
		x.Format, x.pinned = x.formatFor(widest.Weights, widest.BlockSize), slices.ContainsFunc(all, func(op *ir.Op) bool { return pinned[op] })
		if op.Kind == "FULLY_CONNECTED" { // Layers that read one value share what is done to it.
			x.basis = cmp.Or(bases[op.Inputs[0]], x.basis)
			bases[op.Inputs[0]] = x.basis
		}
		matrices = append(matrices, x)
	}
	return matrices
}

// byWeights finds matrices by the ops that read them, in any module that shares their data.
func byWeights(matrices []*Matrix) func(*ir.Op) *Matrix {
	found := map[memory.Region]*Matrix{}
	for _, m := range matrices {
		found[memory.RegionOf(ir.NewTensor(nil, m.weights).Data)] = m
	}
	return func(op *ir.Op) *Matrix {
		if w := weightsOf(op); w != nil {
			return found[memory.RegionOf(w.Data)]
		}
		return nil
	}
}

// widened reports whether a rule gives it 8 bits. It is then treated as if the mix had, so that a saved recipe gives the same bytes.
func (m *Matrix) widened() bool { return m.pinned && m.DType == ir.Int8 }

func (m *Matrix) multiplies() bool {
	return slices.ContainsFunc(m.users, func(op *ir.Op) bool { return op.Kind == "FULLY_CONNECTED" })
}

// ids numbers the ops that read some matrices, as rules do.
func ids(matrices []*Matrix) (numbers []int) {
	for _, m := range matrices {
		numbers = append(numbers, lists.Map(m.users, func(op *ir.Op) int { return op.Outputs[0].ID })...)
	}
	return slices.Sorted(slices.Values(numbers))
}
