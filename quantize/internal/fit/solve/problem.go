// Package solve finds the integer weights and the bias with which a layer best gives some results from some inputs.
// It knows nothing of graphs: rows of inputs, from which it makes the Hessian, and a weight format go in.
package solve

import (
	"slices"
	"sync"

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

// Gather fills x with the columns from start up to end, of as many rows from first on as it has room for.
type Gather func(x []float32, first, start, end int)

// Problem is the least-squares problem of a group of outputs: results ≈ inputs · weights + bias.
type Problem struct {
	Methods
	Threads, Rows, Width int
	// Whole gives the inputs of WholeRows rows, which need have no results, and so may be many more.
	Inputs, Whole Gather
	WholeRows     int
	// Weights is [depth, Width]. Scales has a row of Width for each run of inputs that share them.
	Weights, Bias, Scales []float32
	// Least and Most bound the integers.
	Least, Most int
	// Rescalable says that each output has a scale of its own.
	Rescalable bool
	// Residual is [Rows, Width]: what the weights so far leave unexplained. It starts as the results.
	Residual []float32
	// energy is the sum of squares of the residual that the given weights leave.
	energy float64
}

// block is some columns of the inputs, less their means.
type block struct {
	start, size int
	x, mean     []float32
	// hessians holds xᵀx, the Hessian of the squared error, for the first and for the second half of the rows,
	// and crosses xᵀ·residual.
	hessians, crosses [2][]float32
	// weights is the block's part of the problem's, and original what they were at first.
	weights, original []float32
}

func (p *Problem) newBlock(start, end int) *block {
	size, weights := end-start, p.Weights[start*p.Width:end*p.Width]
	b := &block{start: start, size: size, mean: make([]float32, size), weights: weights, original: slices.Clone(weights)}
	for half := range 2 {
		b.hessians[half], b.crosses[half] = make([]float32, size*size), make([]float32, len(weights))
	}
	return b
}

// Solve leaves weights that are whole multiples of their scales.
func (p *Problem) Solve() {
	depth := len(p.Weights) / p.Width
	x := inputs.Get().(*[]float32)
	defer inputs.Put(x)
	*x = slices.Grow((*x)[:0], p.Rows*depth)
	blocks := p.gatherBlocks((*x)[:p.Rows*depth])
	for _, b := range blocks {
		p.explain(b, b.weights)
	}
	centres := p.Bias
	if p.CorrectBias {
		centres = p.means(p.Residual)
	}
	subtract(p.Residual, centres)
	if p.energy = squares(p.Residual); p.CorrectBias {
		p.correctBias(blocks, centres)
	}
	for i := 0; i < len(blocks) && p.Refit; i++ {
		b := blocks[i]
		Parallel(p.Threads, 2, func(half int) {
			matrix.Cross(b.crosses[half], p.half(b.x, half), p.half(p.Residual, half), b.size, p.Width)
		})
		if change := p.refit(b); change != nil && i < len(blocks)-1 {
			p.explain(b, change)
		}
	}
	p.finish(blocks)
}

// inputs lends memory for a problem's inputs, which would take longer to map and clear than to fill.
var inputs = sync.Pool{New: func() any { return new([]float32) }}

// finish rounds the weights, and has the bias make up for what that and the refit did to the mean.
func (p *Problem) finish(blocks []*block) {
	p.rescale(blocks)
	p.roundAll(blocks)
	for _, b := range blocks {
		vec.Sub.Apply(b.original, b.weights, b.original)
		b.subtractMean(p.Bias, b.original)
	}
}

// gatherBlocks divides x among the blocks.
func (p *Problem) gatherBlocks(x []float32) []*block {
	depth := len(p.Weights) / p.Width
	blocks := make([]*block, (depth+WidestBlock-1)/WidestBlock)
	for i := range blocks {
		start, end := i*depth/len(blocks), (i+1)*depth/len(blocks)
		blocks[i] = p.newBlock(start, end)
		blocks[i].x = x[start*p.Rows : end*p.Rows]
	}
	eachHalf := func(work func(b *block, half int)) {
		Parallel(p.Threads, 2*len(blocks), func(i int) { work(blocks[i/2], i%2) })
	}
	eachHalf(func(b *block, half int) { p.Inputs(p.half(b.x, half), half*(p.Rows/2), b.start, b.start+b.size) })
	if p.CorrectBias {
		Parallel(p.Threads, len(blocks), func(i int) { blocks[i].mean = p.means(blocks[i].x) })
	}
	eachHalf(func(b *block, half int) {
		if subtract(p.half(b.x, half), b.mean); p.Refit || p.GPTQ {
			matrix.Gram(b.hessians[half], p.half(b.x, half), b.size)
		}
	})
	return blocks
}

// subtractMean takes what the mean input gives with some weights off the results.
func (b *block) subtractMean(results, weights []float32) {
	blas32.Gemv(blas.Trans, -1, blas32.General{Rows: b.size, Cols: len(results), Stride: len(results), Data: weights}, vector(b.mean), 1, vector(results))
}

// half returns the first or the second half of the rows.
func (p *Problem) half(rows []float32, half int) []float32 {
	middle := p.Rows / 2 * (len(rows) / p.Rows)
	return [2][]float32{rows[:middle], rows[middle:]}[half]
}

// means returns that of each column.
func (p *Problem) means(rows []float32) []float32 {
	const band = 64 // The sums run down the columns, so the rows of one go should fit the cache.
	width := len(rows) / p.Rows
	means, sums := make([]float32, width), make([]float32, width)
	for some := range slices.Chunk(rows, band*width) {
		vec.Sum(sums, some, len(some)/width, width)
		vec.Add.Apply(means, means, sums)
	}
	blas32.Scal(1/float32(p.Rows), vector(means))
	return means
}

func subtract(rows, row []float32) {
	const enough = 512 // elements, to pay for starting a loop
	row = slices.Repeat(row, enough/len(row)+1)
	for some := range slices.Chunk(rows, len(row)) {
		vec.Sub.Apply(some, some, row)
	}
}

func squares(values []float32) float64 { return blas32.DDot(vector(values), vector(values)) }

func vector(values []float32) blas32.Vector {
	return blas32.Vector{N: len(values), Inc: 1, Data: values}
}

// explain takes x · weights off the residual.
func (p *Problem) explain(b *block, weights []float32) {
	negated := make([]float32, len(weights))
	vec.Sub.Apply(negated, negated, weights)
	const band = 384 // rows
	Parallel(p.Threads, (p.Rows+band-1)/band, func(i int) {
		first, end := i*band, min((i+1)*band, p.Rows)
		matrix.AddProduct(p.Residual[first*p.Width:end*p.Width], b.x[first*b.size:end*b.size], negated, p.Width)
	})
}

// correctBias moves what the mean result misses into the bias, shrunk by the share of it that is sampling error.
func (p *Problem) correctBias(blocks []*block, meanResults []float32) {
	misses := meanResults
	vec.Sub.Apply(misses, misses, p.Bias)
	for _, b := range blocks {
		b.subtractMean(misses, b.weights)
	}
	if sampled := p.energy / squares(misses) / float64(p.Rows*(p.Rows-1)); sampled < 1 {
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
