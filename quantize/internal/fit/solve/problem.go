// Package solve finds the integer weights and the bias with which a layer best gives some results from some inputs.
// It knows nothing of graphs: rows of inputs, from which it makes the Hessian, and a weight format go in.
package solve

import (
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// WidestBlock is how many inputs are refitted together, which keeps the work linear in a layer's depth.
const WidestBlock = 256

// Methods says what may change.
type Methods struct {
	// CorrectBias removes the mean error, Refit has the weights undo errors in the inputs, and GPTQ rounds each weight
	// to make up for those rounded before it.
	CorrectBias, Refit, GPTQ bool
}

// Problem is the least-squares problem of a group of outputs: results ≈ inputs · weights + bias.
type Problem struct {
	Methods
	Threads, Rows, Width int
	// Inputs returns some columns of every row, which the caller may change.
	Inputs func(start, end int) []float32
	// Whole returns all columns of some of WholeRows rows, which need have no results, and so may be many more.
	Whole     func(first, end int) []float32
	WholeRows int
	// Weights is [depth, Width]. Scales has a row of Width for each run of inputs that share them.
	Weights, Bias, Scales []float32
	// Least and Most bound the integers.
	Least, Most int
	// Rescalable says that each output has a scale of its own.
	Rescalable bool
	// Residual is [Rows, Width]: what the weights so far leave unexplained. It starts as the results.
	Residual []float32
}

// block is some columns of the inputs, less their means.
type block struct {
	start, size int
	x, mean     []float32
	// hessians holds xᵀx, the Hessian of the squared error, for the first and for the second half of the rows.
	hessians [2][]float32
	// weights is the block's part of the problem's, and original what they were at first.
	weights, original []float32
}

// Solve leaves weights that are whole multiples of their scales.
func (p *Problem) Solve() {
	blocks := p.blocks()
	for _, b := range blocks {
		p.explain(b, b.weights)
	}
	if p.CorrectBias {
		p.correctBias(blocks)
	} else {
		subtract(p.Residual, p.Bias)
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
	p.roundAll(blocks)
	for _, b := range blocks {
		vec.Sub.Apply(b.original, b.weights, b.original)
		b.subtractMean(p.Bias, b.original)
	}
}

func (p *Problem) blocks() []*block {
	depth, rows := len(p.Weights)/p.Width, p.Rows
	blocks := make([]*block, (depth+WidestBlock-1)/WidestBlock)
	Parallel(p.Threads, len(blocks), func(i int) {
		start, end := i*depth/len(blocks), (i+1)*depth/len(blocks)
		b := &block{start: start, size: end - start, x: p.Inputs(start, end), weights: p.Weights[start*p.Width : end*p.Width]}
		b.original, b.mean = append(b.original, b.weights...), make([]float32, b.size)
		if p.CorrectBias {
			b.mean = centre(b.x, b.size)
		}
		for half, x := range halves(b.x, rows) {
			if b.hessians[half] = make([]float32, b.size*b.size); p.Refit || p.GPTQ {
				matrix.Gram(b.hessians[half], x, b.size)
			}
		}
		blocks[i] = b
	})
	return blocks
}

// subtractMean takes what the mean input gives with some weights off the results.
func (b *block) subtractMean(results, weights []float32) {
	blas32.Gemv(blas.Trans, -1, blas32.General{Rows: b.size, Cols: len(results), Stride: len(results), Data: weights}, vector(b.mean), 1, vector(results))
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
func (p *Problem) explain(b *block, weights []float32) {
	if p.Width == 1 {
		blas32.Gemv(blas.NoTrans, -1, blas32.General{Rows: p.Rows, Cols: b.size, Stride: b.size, Data: b.x}, vector(weights), 1, vector(p.Residual))
		return
	}
	const band = 120 // Not a power of two, whose columns would share cache sets.
	Parallel(p.Threads, p.Threads, func(worker int) {
		negated := make([]float32, min(band, p.Rows)*b.size)
		for first := worker * band; first < p.Rows; first += p.Threads * band {
			count := min(band, p.Rows-first)
			for row := range count {
				for column, value := range b.x[(first+row)*b.size:][:b.size] {
					negated[column*count+row] = -value
				}
			}
			matrix.Cross(p.Residual[first*p.Width:][:count*p.Width], negated[:count*b.size], weights, count, p.Width)
		}
	})
}

// correctBias centres the residual, and moves its mean into the bias shrunk by the share of it that is sampling error.
func (p *Problem) correctBias(blocks []*block) {
	misses := centre(p.Residual, p.Width)
	vec.Sub.Apply(misses, misses, p.Bias)
	for _, b := range blocks {
		b.subtractMean(misses, b.weights)
	}
	rows := float64(p.Rows)
	sampled := math.Pow(float64(blas32.Nrm2(vector(p.Residual))/blas32.Nrm2(vector(misses))), 2) / (rows * (rows - 1))
	if sampled < 1 {
		blas32.Axpy(float32(1-sampled), vector(misses), vector(p.Bias))
	}
}

// rescale lets a scale follow refitted weights. It grows only as far as the plan's margin to the kernels' limits
// allows, and does not shrink if the plan widened it for a bias.
func (p *Problem) rescale(blocks []*block) {
	if !p.Rescalable || !p.Refit {
		return
	}
	ranges := slices.Collect(slices.Chunk(make([]float32, 4*p.Width), p.Width))
	for _, b := range blocks {
		for start := 0; start < len(b.weights); start += p.Width {
			vec.WidenRanges(ranges[0], ranges[1], b.original[start:][:p.Width])
			vec.WidenRanges(ranges[2], ranges[3], b.weights[start:][:p.Width])
		}
	}
	for c, planned := range p.Scales {
		before, after := max(-ranges[0][c], ranges[1][c]), max(-ranges[2][c], ranges[3][c])
		least := planned
		if before/127 >= planned {
			least /= 64
		}
		p.Scales[c] = min(max(after/127, least), 2*planned)
	}
}

// Parallel calls work with each number below n, on at most so many threads.
func Parallel(threads, n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(threads)
	for i := range n {
		if threads == 1 { // Tiny problems come by the thousand.
			work(i)
			continue
		}
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait()
}
