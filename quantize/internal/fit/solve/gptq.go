package solve

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// deepestWhole bounds the layers whose whole Hessian is taken, which then has 256 MiB.
const deepestWhole = 8192

// roundAll makes the weights whole multiples of their scales. Inputs that lie in different blocks are correlated too,
// so GPTQ takes the Hessian of all, where there are rows enough to tell it.
func (p *Problem) roundAll(blocks []*block) {
	depth := len(p.Weights) / p.Width
	if p.GPTQ && len(blocks) > 1 && depth <= deepestWhole && p.WholeRows >= depth/2 {
		p.Round(0, depth, Factorize(p.wholeHessian(blocks), depth, p.WholeRows, p.Threads), p.Threads)
		return
	}
	Parallel(p.Threads, len(blocks), func(i int) {
		b := blocks[i]
		var factor Factor
		if vec.Add.Apply(b.hessians[0], b.hessians[0], b.hessians[1]); p.GPTQ {
			factor = Factorize(b.hessians[0], b.size, p.Rows, 1)
		}
		p.Round(b.start, b.size, factor, max(p.Threads/len(blocks), 1))
	})
}

func (p *Problem) wholeHessian(blocks []*block) []float32 {
	const rowsAtOnce = 1024
	means := slices.Concat(lists.Map(blocks, func(b *block) []float32 { return b.mean })...)
	depth := len(means)
	sums, buffer := make([]float32, depth*depth), make([]float32, rowsAtOnce*depth)
	for first := 0; first < p.WholeRows; first += rowsAtOnce {
		rows := min(rowsAtOnce, p.WholeRows-first)
		Parallel(p.Threads, p.Threads, func(part int) {
			from, to := part*rows/p.Threads, (part+1)*rows/p.Threads
			p.Whole(buffer[from*depth:to*depth], first+from, 0, depth)
			subtract(buffer[from*depth:to*depth], means)
		})
		addLowerGram(sums, buffer[:rows*depth], depth, p.Threads)
	}
	matrix.Mirror(sums, depth)
	return sums
}

// Factor is a Hessian as GPTQ uses it. With the zero value, each weight is rounded to nearest.
type Factor struct {
	order  []int
	panels []panel
}

// Factorize takes the Hessian of so many inputs, which was summed over so many rows.
func Factorize(hessian []float32, size, rows, threads int) Factor {
	// The strongest inputs are rounded first, and so have the most others to make up for them.
	order := lists.Below(size)
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(hessian[i*size+i], hessian[j*size+j]) })
	// The fewer rows there are for each input, the less their correlations are trusted.
	return Factor{order, factorize(hessian, order, min(max(0.1*float32(size)/float32(rows), 0.01), 1), threads)}
}

// Round rounds the weights of size inputs from start on, by GPTQ in activation order. Of the problem it needs only the
// weights, their width, scales and bounds.
//
// With the Hessian xᵀx = RᵀR, the error that the outputs see is |R·miss|². R is upper triangular, so going from the last
// input to the first, each weight can be aimed at the value that cancels its row's share of the misses made so far.
func (p *Problem) Round(start, size int, f Factor, threads int) {
	order, panels := f.order, f.panels
	if panels == nil {
		for input := start; input < start+size; input++ {
			weights := p.Weights[input*p.Width:][:p.Width]
			p.nearest(weights, weights, input, 0)
		}
		return
	}
	const outputsAtOnce = 384
	Parallel(threads, (p.Width+outputsAtOnce-1)/outputsAtOnce, func(i int) {
		first := i * outputsAtOnce
		width := min(outputsAtOnce, p.Width-first)
		misses := make([]float32, size*width)
		for _, r := range slices.Backward(panels) {
			end, aims := r.first+r.size, make([]float32, r.size*width)
			matrix.Cross(aims, r.outer, misses[end*width:], r.size, width)
			for k := r.size - 1; k >= 0; k-- {
				at, later := r.first+k, r.size-k-1
				input, aim, miss := start+order[at], aims[k*width:][:width], misses[at*width:][:width]
				matrix.Cross(aim, misses[(at+1)*width:][:later*width], r.inner[k*r.size+k+1:][:later], width, 1)
				weights := p.Weights[input*p.Width+first:][:width]
				vec.Add.Apply(aim, aim, weights)
				p.nearest(aim, aim, input, first)
				vec.Sub.Apply(miss, weights, aim)
				copy(weights, aim)
			}
		}
	})
}

// nearest rounds the weights of one input, for the outputs from first on.
func (p *Problem) nearest(rounded, weights []float32, input, first int) {
	run := len(p.Weights) / len(p.Scales)
	least, most := float64(p.Least), float64(p.Most)
	for c, scale := range p.Scales[input/run*p.Width+first:][:len(weights)] {
		rounded[c] = float32(min(max(math.RoundToEven(float64(weights[c]/scale)), least), most)) * scale
	}
}
