// Package hadamard turns vectors by an orthogonal matrix whose elements are all of about one size, which spreads a large
// element over all. The matrix depends only on the length. Files name it in their origins, so it must never change.
package hadamard

import (
	"math"
	"math/big"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/internal/lists"
)

// Longest is the greatest length that has a matrix.
const Longest = 1 << 16

// Turn multiplies, in place, each run of size values by the matrix.
func Turn(values []float32, size int) {
	m := newMatrix(size)
	for run := range slices.Chunk(values, size) {
		m.flip(run)
		m.mix(run, m.order, 1)
	}
}

// TurnBack undoes [Turn].
func TurnBack(values []float32, size int) {
	m := newMatrix(size)
	for run := range slices.Chunk(values, size) {
		m.mix(run, 1, m.order)
		m.flip(run)
	}
}

// Fast reports whether a length has factors that make turning quick.
func Fast(size int) bool {
	return size > 1 && size <= Longest && size>>bits.TrailingZeros(uint(size)) < 128
}

// matrix is the Kronecker product of a small dense matrix and Sylvester's, after signs that keep patterns from adding up.
type matrix struct {
	order        int
	dense, spare []float32
	signs        []float32
}

func newMatrix(size int) matrix {
	m := matrix{order: size >> bits.TrailingZeros(uint(size)), spare: make([]float32, size), signs: make([]float32, size)}
	element := hartley
	if order := 4 * m.order; m.order > 1 && size%order == 0 && big.NewInt(int64(order-1)).ProbablyPrime(0) {
		m.order, element = order, paley
	}
	for i := range m.order * m.order {
		m.dense = append(m.dense, float32(element(i/m.order, i%m.order, m.order)/math.Sqrt(float64(size))))
	}
	for i := range m.signs {
		scrambled := uint64(i+1) * 0x9e3779b97f4a7c15
		m.signs[i] = float32(1 - 2*int((scrambled^scrambled>>29)*0xbf58476d1ce4e5b9>>63))
	}
	return m
}

func hartley(i, j, order int) float64 {
	sin, cos := math.Sincos(2 * math.Pi * float64(i*j%order) / float64(order))
	return sin + cos
}

// paley gives ±1, for an order that is a multiple of 4 and follows a prime.
func paley(i, j, order int) float64 {
	switch {
	case i == 0 || i == j:
		return 1
	case j == 0:
		return -1
	}
	return float64(big.Jacobi(big.NewInt(int64(i-j)), big.NewInt(int64(order-1))))
}

func (m matrix) flip(run []float32) {
	for i := range run {
		run[i] *= m.signs[i]
	}
}

// mix reads the dense matrix with the given strides, and so can transpose it. Sylvester's is symmetric.
func (m matrix) mix(run []float32, down, across int) {
	width := len(run) / m.order
	for half := 1; half < width; half *= 2 {
		for pair := range slices.Chunk(run, 2*half) {
			for i, x := range pair[:half] {
				pair[i], pair[half+i] = x+pair[half+i], x-pair[half+i]
			}
		}
	}
	copy(m.spare, run)
	clear(run)
	for i := range m.order {
		for j := range m.order {
			blas32.Implementation().Saxpy(width, m.dense[i*down+j*across], m.spare[j*width:], 1, run[i*width:], 1)
		}
	}
}

// Center takes its mean off each run of size values, in place. A layer norm needs that done before a turn.
func Center(values []float32, size int) {
	for run := range slices.Chunk(values, size) {
		mean := float32(lists.Sum(run, func(x float32) float64 { return float64(x) }) / float64(size))
		for i := range run {
			run[i] -= mean
		}
	}
}
