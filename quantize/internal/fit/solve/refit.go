package solve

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

// The gain is not smooth in the penalty, so the search goes on past one that keeps nearBest of the best gain, or that
// loses a negligibleGain share of the residual. Both only save time.
const nearBest, negligibleGain = 0.9, 0.0005

// trialOutputs is how many outputs the penalty is chosen on.
const trialOutputs = 16

// refit returns the change of a block's weights that best explains the residual, or nil if none holds on rows
// that it was not fitted on.
func (p *Problem) refit(b *block) []float32 {
	if !p.Refit {
		return nil
	}
	rows := p.Rows
	var crosses [2][]float32
	Parallel(p.Threads, 2, func(half int) {
		crosses[half] = make([]float32, b.size*p.Width)
		matrix.Cross(crosses[half], halves(b.x, rows)[half], halves(p.Residual, rows)[half], b.size, p.Width)
	})
	penalty, found := p.choosePenalty(b, crosses)
	if !found {
		return nil
	}
	vec.Add.Apply(crosses[0], crosses[0], crosses[1])
	var factor mat.Cholesky
	var inverse mat.SymDense
	if !factor.Factorize(damped(b.hessian(), penalty)) || factor.InverseTo(&inverse) != nil {
		return nil
	}
	narrow, change := make([]float32, b.size*b.size), make([]float32, b.size*p.Width)
	for i := range narrow {
		narrow[i] = float32(inverse.At(i/b.size, i%b.size))
	}
	matrix.Cross(change, narrow, crosses[0], b.size, p.Width)
	return change
}

// choosePenalty lowers the penalty until a fit on one half of the rows clearly loses on the other.
func (p *Problem) choosePenalty(b *block, crosses [2][]float32) (penalty float64, found bool) {
	var hessians [2]*mat.SymDense
	var trials [2]*mat.Dense
	outputs := min(p.Width, trialOutputs)
	for half := range trials {
		hessians[half], trials[half] = symmetric(b.size, b.hessians[half]), mat.NewDense(b.size, outputs, nil)
		trials[half].Apply(func(k, i int, _ float64) float64 { return float64(crosses[half][k*p.Width+i*p.Width/outputs]) }, trials[half])
	}
	// With few rows one half is a poor judge, so the two take turns.
	gains := make([]float64, 1)
	if p.Rows < 8*b.size {
		gains = make([]float64, 2)
	}
	energy, best := mat.Trace(hessians[0])/float64(b.size), 0.0
	negligible := negligibleGain * math.Pow(float64(blas32.Nrm2(vector(p.Residual))), 2) * float64(outputs) / float64(p.Width)
	for _, ridge := range ridges {
		Parallel(p.Threads, len(gains), func(half int) {
			gains[half] = gainOn(hessians[1-half], trials[1-half], damped(hessians[half], ridge*energy), trials[half])
		})
		if gain := floats.Sum(gains); gain > best {
			best, penalty = gain, ridge*energy
		} else if !(gain > nearBest*best-negligible) {
			break
		}
	}
	return penalty, best > 0
}

// gainOn solves fitHessian·change = fitCross, and returns half of what the change takes off the squared residual of other
// rows: changeᵀ·cross - changeᵀ·hessian·change/2.
func gainOn(hessian *mat.SymDense, cross *mat.Dense, fitHessian *mat.SymDense, fitCross *mat.Dense) float64 {
	var factor mat.Cholesky
	var change, gains mat.Dense
	if !factor.Factorize(fitHessian) || factor.SolveTo(&change, fitCross) != nil {
		return math.Inf(-1)
	}
	gains.Mul(hessian, &change)
	gains.Scale(-0.5, &gains)
	gains.Add(&gains, cross)
	gains.MulElem(&gains, &change)
	return mat.Sum(&gains)
}

// hessian is xᵀx over all rows.
func (b *block) hessian() *mat.SymDense { return symmetric(b.size, b.hessians[:]...) }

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

func damped(hessian *mat.SymDense, penalty float64) *mat.SymDense {
	result := mat.NewSymDense(hessian.SymmetricDim(), nil)
	result.CopySym(hessian)
	for i := range hessian.SymmetricDim() {
		result.SetSym(i, i, hessian.At(i, i)+penalty)
	}
	return result
}
