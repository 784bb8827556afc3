package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// widestBlock is how many inputs are solved for together, which keeps the work linear in a layer's depth.
const widestBlock = 256

// problem is the least-squares problem of a group of outputs: results ≈ inputs · weights + bias.
type problem struct {
	Options
	workers, rows, width int
	// inputs returns some columns of every row, which the caller may change.
	inputs func(start, end int) []float32
	// weights is [depth, width].
	weights, bias, scales []float32
	dtype                 ir.DType
	// rescalable says that each output has a scale of its own.
	rescalable bool
	// residual is [rows, width]: what the weights so far leave unexplained.
	residual []float32
}

// block is some columns of the inputs, less their means.
type block struct {
	size    int
	x, mean []float32
	// grams holds xᵀx for the first and for the second half of the rows.
	grams [2][]float32
	// weights is the block's part of the problem's, and original what they were at first.
	weights, original []float32
}

// solve leaves weights that are whole multiples of their scales.
func (p *problem) solve() {
	blocks := p.blocks()
	for _, b := range blocks {
		p.explain(b, b.weights)
	}
	if p.Bias {
		p.correctBias(blocks)
	} else {
		subtract(p.residual, p.bias)
	}
	for i, b := range blocks {
		if change := p.refit(b); change != nil {
			vec.Add.Apply(b.weights, b.weights, change)
			if i < len(blocks)-1 {
				p.explain(b, change)
			}
		}
	}
	p.rescale(blocks)
	inParallel(p.workers, len(blocks), func(_, i int) {
		p.round(blocks[i])
	})
	for _, b := range blocks {
		for i, w := range b.weights {
			p.bias[i%p.width] -= b.mean[i/p.width] * (w - b.original[i])
		}
	}
}

func (p *problem) blocks() []*block {
	depth, rows := len(p.weights)/p.width, p.rows
	blocks := make([]*block, (depth+widestBlock-1)/widestBlock)
	inParallel(p.workers, len(blocks), func(_, i int) {
		start, end := i*depth/len(blocks), (i+1)*depth/len(blocks)
		b := &block{size: end - start, x: p.inputs(start, end), weights: p.weights[start*p.width : end*p.width]}
		b.original, b.mean = append(b.original, b.weights...), make([]float32, b.size)
		if p.Bias {
			b.mean = centre(b.x, b.size)
		}
		for half, x := range halves(b.x, rows) {
			if b.grams[half] = make([]float32, b.size*b.size); p.Refit || p.Compensate {
				matrix.Gram(b.grams[half], x, b.size)
			}
		}
		blocks[i] = b
	})
	return blocks
}

func halves(values []float32, rows int) [2][]float32 {
	middle := rows / 2 * (len(values) / rows)
	return [2][]float32{values[:middle], values[middle:]}
}

// centre takes its mean off each column, and returns the means.
func centre(values []float32, width int) []float32 {
	means, rows := make([]float32, width), len(values)/width
	vec.Sum(means, values, rows, width)
	blas32.Scal(1/float32(rows), vector(means))
	subtract(values, means)
	return means
}

func subtract(rows, row []float32) {
	if len(row) < 16 {
		for start := 0; start < len(rows); start += len(row) {
			for i, x := range row {
				rows[start+i] -= x
			}
		}
		return
	}
	for ; len(rows) > 0; rows = rows[len(row):] {
		vec.Sub.Apply(rows[:len(row)], rows, row)
	}
}

func vector(values []float32) blas32.Vector {
	return blas32.Vector{N: len(values), Inc: 1, Data: values}
}

// explain takes x · weights off the residual.
func (p *problem) explain(b *block, weights []float32) {
	if p.width == 1 {
		blas32.Gemv(blas.NoTrans, -1, blas32.General{Rows: p.rows, Cols: b.size, Stride: b.size, Data: b.x}, vector(weights), 1, vector(p.residual))
		return
	}
	const band = 120 // Not a power of two, whose columns would share cache sets.
	negated := make([][]float32, p.workers)
	inParallel(p.workers, (p.rows+band-1)/band, func(worker, i int) {
		count := min(band, p.rows-i*band)
		negated[worker] = slices.Grow(negated[worker][:0], count*b.size)[:count*b.size]
		transposed := negated[worker]
		for row := range count {
			for column, value := range b.x[(i*band+row)*b.size:][:b.size] {
				transposed[column*count+row] = -value
			}
		}
		matrix.Cross(p.residual[i*band*p.width:][:count*p.width], transposed, weights, count, p.width)
	})
}

// correctBias centres the residual, and moves its mean into the bias as far as that stands out from chance.
func (p *problem) correctBias(blocks []*block) {
	misses := centre(p.residual, p.width)
	vec.Sub.Apply(misses, misses, p.bias)
	for _, b := range blocks {
		for i, w := range b.weights {
			misses[i%p.width] -= b.mean[i/p.width] * w
		}
	}
	rows := float64(p.rows)
	chance := math.Pow(float64(blas32.Nrm2(vector(p.residual))/blas32.Nrm2(vector(misses))), 2) / (rows * (rows - 1))
	if chance < 1 {
		blas32.Axpy(float32(1-chance), vector(misses), vector(p.bias))
	}
}

// rescale lets a scale follow refitted weights. It grows only as far as the plan's margin to the kernels' limits
// allows, and does not shrink if the plan widened it for a bias.
func (p *problem) rescale(blocks []*block) {
	if !p.rescalable || !p.Refit {
		return
	}
	before, after := make([]float32, p.width), make([]float32, p.width)
	for _, b := range blocks {
		for i, w := range b.weights {
			c := i % p.width
			before[c], after[c] = max(before[c], b.original[i], -b.original[i]), max(after[c], w, -w)
		}
	}
	for c, planned := range p.scales {
		least := planned
		if before[c]/127 >= planned {
			least /= 64
		}
		p.scales[c] = min(max(after[c]/127, least), 2*planned)
	}
}
