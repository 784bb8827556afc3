package fit

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// ridges lists the penalties to try on a change of weights, as shares of the inputs' mean energy.
var ridges = []float64{3, 0.3, 0.03, 0.003, 0.0003, 0.00003}

// trialOutputs is how many outputs the penalty is chosen on.
const trialOutputs = 16

// refit returns the change of a block's weights that best explains the residual, or nil if none holds on rows
// that it was not fitted on.
func (p *problem) refit(b *block) []float32 {
	if !p.Refit {
		return nil
	}
	rows := p.rows
	var crosses [2][]float32
	inParallel(p.workers, 2, func(_, half int) {
		crosses[half] = make([]float32, b.size*p.width)
		matrix.Cross(crosses[half], halves(b.x, rows)[half], halves(p.residual, rows)[half], b.size, p.width)
	})
	penalty, found := p.choosePenalty(b, crosses)
	if !found {
		return nil
	}
	vec.Add.Apply(crosses[0], crosses[0], crosses[1])
	var factor mat.Cholesky
	var inverse mat.SymDense
	if !factor.Factorize(damped(b.gram(), penalty)) || factor.InverseTo(&inverse) != nil {
		return nil
	}
	narrow, change := make([]float32, b.size*b.size), make([]float32, b.size*p.width)
	for i := range narrow {
		narrow[i] = float32(inverse.At(i/b.size, i%b.size))
	}
	matrix.Cross(change, narrow, crosses[0], b.size, p.width)
	return change
}

// choosePenalty fits on the first half of the rows, and lowers the penalty until the second half clearly loses.
func (p *problem) choosePenalty(b *block, crosses [2][]float32) (penalty float64, found bool) {
	var trials [2]*mat.Dense
	outputs := min(p.width, trialOutputs)
	for half := range trials {
		trials[half] = mat.NewDense(b.size, outputs, nil)
		trials[half].Apply(func(k, i int, _ float64) float64 { return float64(crosses[half][k*p.width+i*p.width/outputs]) }, trials[half])
	}
	fitted, judge := symmetric(b.size, b.grams[0]), symmetric(b.size, b.grams[1])
	energy, best := mat.Trace(fitted)/float64(b.size), 0.0
	noise := 0.002 * math.Pow(float64(blas32.Nrm2(vector(p.residual))), 2) * float64(outputs) / float64(4*p.width)
	for _, ridge := range ridges {
		var factor mat.Cholesky
		var change, gains mat.Dense
		if !factor.Factorize(damped(fitted, ridge*energy)) || factor.SolveTo(&change, trials[0]) != nil {
			break
		}
		// The squared residual falls by 2·changeᵀ·cross - changeᵀ·gram·change.
		gains.Mul(judge, &change)
		gains.Scale(-0.5, &gains)
		gains.Add(&gains, trials[1])
		gains.MulElem(&gains, &change)
		if gain := mat.Sum(&gains); gain > best {
			best, penalty = gain, ridge*energy
		} else if gain < 0.9*best-noise {
			break
		}
	}
	return penalty, best > 0
}

// gram is xᵀx over all rows.
func (b *block) gram() *mat.SymDense { return symmetric(b.size, b.grams[:]...) }

// symmetric adds up square matrices.
func symmetric(size int, parts ...[]float32) *mat.SymDense {
	sum := make([]float64, size*size)
	for _, part := range parts {
		for i, x := range part {
			sum[i] += float64(x)
		}
	}
	return mat.NewSymDense(size, sum)
}

func damped(gram *mat.SymDense, penalty float64) *mat.SymDense {
	result := mat.NewSymDense(gram.SymmetricDim(), nil)
	result.CopySym(gram)
	for i := range gram.SymmetricDim() {
		result.SetSym(i, i, gram.At(i, i)+penalty)
	}
	return result
}
