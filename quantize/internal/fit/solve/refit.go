package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// ridges lists the penalties to try on a change of weights, as shares of the inputs' mean energy.
var ridges = []float32{10, 1, 0.1, 0.01, 0.001, 0.0001, 0.00001}

// The gain is not smooth in the penalty, so the search goes on past one that keeps nearBest of the best gain, or that
// loses a negligibleGain share of the residual. Both only save time.
const nearBest, negligibleGain = 0.9, 0.0005

// trialOutputs is how many outputs the penalty is chosen on.
const trialOutputs = 16

// refit changes a block's weights to best explain the residual. It returns the change, or nil if none holds on rows
// that it was not fitted on.
func (p *Problem) refit(b *block) []float32 {
	penalty, found := p.choosePenalty(b)
	if !found {
		return nil
	}
	hessian := slices.Clone(b.hessians[0])
	vec.Add.Apply(hessian, hessian, b.hessians[1])
	vec.Add.Apply(b.crosses[0], b.crosses[0], b.crosses[1])
	change := solveRidge(hessian, b.crosses[0], b.size, penalty)
	vec.Add.Apply(b.weights[:len(change)], b.weights, change)
	return change
}

// choosePenalty lowers the penalty until a fit on one half of the rows clearly loses on the other.
func (p *Problem) choosePenalty(b *block) (penalty float32, found bool) {
	var trials [2][]float32
	outputs := min(p.Width, trialOutputs)
	for half := range trials {
		trials[half] = make([]float32, b.size*outputs)
		for i := range trials[half] {
			trials[half][i] = b.crosses[half][i/outputs*p.Width+i%outputs*p.Width/outputs]
		}
	}
	// With few rows one half is a poor judge, so the two take turns.
	turns := 1
	if p.Rows < 8*b.size {
		turns = 2
	}
	energy, best := trace(b.hessians[0], b.size)/float32(b.size), 0.0
	negligible := negligibleGain * p.energy * float64(outputs) / float64(p.Width)
	for _, ridge := range ridges {
		var gains [2]float64
		Parallel(p.Threads, turns, func(half int) {
			gains[half] = gainOn(b.hessians[1-half], trials[1-half], solveRidge(b.hessians[half], trials[half], b.size, ridge*energy), outputs)
		})
		if gain := gains[0] + gains[1]; gain > best {
			best, penalty = gain, ridge*energy
		} else if !(gain > nearBest*best-negligible) {
			break
		}
	}
	return penalty, best > 0
}

// gainOn returns half of what a change takes off the squared residual of some rows: changeᵀ·cross - changeᵀ·hessian·change/2.
func gainOn(hessian, cross, change []float32, width int) float64 {
	if change == nil {
		return math.Inf(-1)
	}
	product := make([]float32, len(change))
	matrix.AddProduct(product, hessian, change, width)
	return blas32.DDot(vector(change), vector(cross)) - blas32.DDot(vector(change), vector(product))/2
}

// solveRidge solves (hessian + penalty·I)·change = cross. It returns nil unless that matrix is positive definite.
func solveRidge(hessian, cross []float32, size int, penalty float32) []float32 {
	c, ok := newCholesky(hessian, size, penalty)
	if !ok {
		return nil
	}
	width := len(cross) / size
	turned, change := make([]float32, c.pitch*width), make([]float32, len(cross))
	matrix.Cross(turned, c.inverse, cross, c.pitch, width)
	matrix.AddProduct(change, c.inverse, turned, width)
	return change
}
