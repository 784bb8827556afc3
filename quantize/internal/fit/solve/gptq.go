package solve

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// round makes a block's weights whole multiples of their scales, by GPTQ in activation order if that is asked for.
//
// With the Hessian xᵀx = RᵀR, the error that the outputs see is |R·miss|². R is upper triangular, so going from the last input to
// the first, each weight can be aimed at the value that cancels its row's share of the misses made so far.
func (p *Problem) round(b *block) {
	order, factor := p.factorize(b)
	misses, aim, shares := make([]float32, len(b.weights)), make([]float32, p.Width), make([]float32, b.size)
	for k, input := range slices.Backward(order) {
		weights, later := b.weights[input*p.Width:][:p.Width], b.size-k-1
		copy(aim, weights)
		if factor != nil && later > 0 {
			for j := range later {
				shares[j] = float32(factor.At(k, k+1+j) / factor.At(k, k))
			}
			earlierMisses := blas32.General{Rows: later, Cols: p.Width, Stride: p.Width, Data: misses[(k+1)*p.Width:]}
			blas32.Gemv(blas.Trans, 1, earlierMisses, vector(shares[:later]), 1, vector(aim))
		}
		for c, w := range weights {
			weights[c] = p.nearest(aim[c], p.Scales[c])
			misses[k*p.Width+c] = w - weights[c]
		}
	}
}

func (p *Problem) nearest(w, scale float32) float32 {
	least, most := -127.0, 127.0 // Optimized kernels rely on there being no -128.
	if p.DType == ir.Int4 {
		least, most = -8, 7
	}
	return float32(min(max(math.Round(float64(w/scale)), least), most)) * scale
}

// factorize orders the inputs by rising energy, so that the strongest are rounded first and have the most others to
// make up for them. The factor is nil for plain rounding.
func (p *Problem) factorize(b *block) (order []int, upper *mat.TriDense) {
	hessian, order := b.hessian(), lists.Below(b.size)
	if !p.GPTQ {
		return order, nil
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(hessian.At(i, i), hessian.At(j, j)) })
	var sorted mat.SymDense
	var factor mat.Cholesky
	sorted.SubsetSym(hessian, order)
	// The fewer rows there are for each input, the less their correlations are trusted.
	damping := min(max(0.1*float64(b.size)/float64(p.Rows), 0.01), 1)
	if !factor.Factorize(damped(&sorted, damping*mat.Trace(hessian)/float64(b.size))) {
		return order, nil
	}
	upper = &mat.TriDense{}
	factor.UTo(upper)
	return order, upper
}
