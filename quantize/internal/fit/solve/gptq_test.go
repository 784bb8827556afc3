package solve

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
)

// Each input has a near twin in another block, which only the whole Hessian knows of.
func TestWholeHessianBeatsItsBlocks(t *testing.T) {
	const rows, depth, width = 2048, 2 * WidestBlock, 8
	random, x, weights := rand.New(rand.NewPCG(1, 1)), make([]float32, rows*depth), make([]float32, depth*width)
	for i := range x {
		if x[i] = float32(random.NormFloat64()); i%depth >= WidestBlock {
			x[i] = x[i-WidestBlock] + x[i]/8
		}
	}
	for i := range weights {
		weights[i] = float32(random.NormFloat64())
	}
	hessian := make([]float32, depth*depth)
	matrix.Gram(hessian, x, depth)
	miss := func(gptq bool, wholeRows int) (squares float64) {
		p := Problem{
			Methods: Methods{GPTQ: gptq}, Threads: 2, Rows: rows, Width: width, Weights: slices.Clone(weights), Bias: make([]float32, width),
			Scales: slices.Repeat([]float32{0.05}, width), Least: -127, Most: 127, Residual: make([]float32, rows*width), WholeRows: wholeRows,
			Inputs: columnsOf(x, depth), Whole: columnsOf(x, depth),
		}
		p.Solve()
		for i := range p.Weights {
			p.Weights[i] -= weights[i]
		}
		product := make([]float32, depth*width)
		matrix.Cross(product, hessian, p.Weights, depth, width)
		for i, x := range product {
			squares += float64(x * p.Weights[i])
		}
		return squares
	}
	if plain, blocks, whole := miss(false, 0), miss(true, 0), miss(true, rows); whole > 0.65*min(plain, blocks) {
		t.Errorf("the squared error is %.0f with the whole, %.0f with blocks and %.0f with neither; want about half", whole, blocks, plain)
	}
}

func columnsOf(matrix []float32, width int) Gather {
	return func(x []float32, first, start, end int) {
		for i := range len(x) / (end - start) {
			copy(x[i*(end-start):], matrix[(first+i)*width:][start:end])
		}
	}
}
