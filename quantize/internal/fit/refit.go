package fit

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// ridges lists the penalties to try on a change of weights, as shares of the inputs' mean energy.
var ridges = []float64{10, 1, 0.1, 0.01, 0.001, 0.0001, 0.00001}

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

// choosePenalty lowers the penalty until a fit on one half of the rows clearly loses on the other.
func (p *problem) choosePenalty(b *block, crosses [2][]float32) (penalty float64, found bool) {
	var grams [2]*mat.SymDense
	var trials [2]*mat.Dense
	outputs := min(p.width, trialOutputs)
	for half := range trials {
		grams[half], trials[half] = symmetric(b.size, b.grams[half]), mat.NewDense(b.size, outputs, nil)
		trials[half].Apply(func(k, i int, _ float64) float64 { return float64(crosses[half][k*p.width+i*p.width/outputs]) }, trials[half])
	}
	// With few rows one half is a poor judge, so the two take turns.
	gains := make([]float64, 1)
	if p.rows < 8*b.size {
		gains = make([]float64, 2)
	}
	energy, best := mat.Trace(grams[0])/float64(b.size), 0.0
	chance := 0.0005 * math.Pow(float64(blas32.Nrm2(vector(p.residual))), 2) * float64(outputs) / float64(p.width)
	for _, ridge := range ridges {
		inParallel(p.workers, len(gains), func(_, half int) {
			gains[half] = gainOn(grams[1-half], trials[1-half], damped(grams[half], ridge*energy), trials[half])
		})
		if gain := floats.Sum(gains); gain > best {
			best, penalty = gain, ridge*energy
		} else if !(gain > 0.9*best-chance) {
			break
		}
	}
	return penalty, best > 0
}

// gainOn solves fitGram·change = fitCross, and returns half of what the change takes off the squared residual of other
// rows: changeᵀ·cross - changeᵀ·gram·change/2.
func gainOn(gram *mat.SymDense, cross *mat.Dense, fitGram *mat.SymDense, fitCross *mat.Dense) float64 {
	var factor mat.Cholesky
	var change, gains mat.Dense
	if !factor.Factorize(fitGram) || factor.SolveTo(&change, fitCross) != nil {
		return math.Inf(-1)
	}
	gains.Mul(gram, &change)
	gains.Scale(-0.5, &gains)
	gains.Add(&gains, cross)
	gains.MulElem(&gains, &change)
	return mat.Sum(&gains)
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
