package fit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/qtool-dev/qtool/ir"
)

// round makes a block's weights whole multiples of their scales.
//
// With xᵀx = RᵀR, the error that the outputs see is |R·miss|². R is upper triangular, so going from the last input to
// the first, each weight can be aimed at the value that cancels its row's share of the misses made so far.
func (p *problem) round(b *block) {
	order, factor := p.factorize(b)
	misses, aim, shares := make([]float32, len(b.weights)), make([]float32, p.width), make([]float32, b.size)
	for k, input := range slices.Backward(order) {
		weights, later := b.weights[input*p.width:][:p.width], b.size-k-1
		copy(aim, weights)
		if factor != nil && later > 0 {
			for j := range later {
				shares[j] = float32(factor.At(k, k+1+j) / factor.At(k, k))
			}
			earlierMisses := blas32.General{Rows: later, Cols: p.width, Stride: p.width, Data: misses[(k+1)*p.width:]}
			blas32.Gemv(blas.Trans, 1, earlierMisses, vector(shares[:later]), 1, vector(aim))
		}
		for c, w := range weights {
			weights[c] = p.nearest(aim[c], p.scales[c])
			misses[k*p.width+c] = w - weights[c]
		}
	}
}

func (p *problem) nearest(w, scale float32) float32 {
	least, most := -127.0, 127.0 // Optimized kernels rely on there being no -128.
	if p.dtype == ir.Int4 {
		least, most = -8, 7
	}
	return float32(min(max(math.Round(float64(w/scale)), least), most)) * scale
}

// factorize orders the inputs by rising energy, so that the strongest are rounded first and have the most others to
// make up for them. The factor is nil for plain rounding.
func (p *problem) factorize(b *block) (order []int, upper *mat.TriDense) {
	gram := b.gram()
	for input := range b.size {
		order = append(order, input)
	}
	if !p.Compensate {
		return order, nil
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(gram.At(i, i), gram.At(j, j)) })
	var sorted mat.SymDense
	var factor mat.Cholesky
	sorted.SubsetSym(gram, order)
	// The fewer rows there are for each input, the less their correlations are trusted.
	damping := min(max(0.1*float64(b.size)/float64(p.rows), 0.01), 1)
	if !factor.Factorize(damped(&sorted, damping*mat.Trace(gram)/float64(b.size))) {
		return order, nil
	}
	upper = &mat.TriDense{}
	factor.UTo(upper)
	return order, upper
}
