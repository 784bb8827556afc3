package solve

import (
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
)

// panelRows is how many rows are eliminated one by one. All other work is products of matrices.
const panelRows = 96

// panel is some rows of a Cholesky factor R, each divided by its diagonal element.
type panel struct {
	first, size int
	// inner is their square part, and outer the transpose of all that lies to the right of it.
	inner, outer []float32
}

// factorize finds R with RᵀR = H, where H is a symmetric matrix in the given order, with a share of its mean diagonal
// added to that diagonal. It returns nil if there is none.
func factorize(hessian []float32, order []int, damping float32) (panels []panel) {
	n := len(order)
	// What is left to eliminate is kept negative, since Gram can only add.
	left, added := make([]float32, n*n), damping*trace(hessian, n)/float32(n)
	for i, row := range order {
		from, to := hessian[row*n:][:n], left[i*n:][:n]
		for j, column := range order {
			to[j] = -from[column]
		}
		to[i] -= added
	}
	for first := 0; first < len(order); first += panelRows {
		size := min(panelRows, n)
		rest := n - size
		r, right := panel{first, size, make([]float32, size*size), make([]float32, rest*size)}, make([]float32, size*rest)
		for k := range size {
			row := left[k*n:][:n]
			pivot := -row[k]
			if !(pivot > 0 && pivot <= math.MaxFloat32) {
				return nil
			}
			for j := k + 1; j < size; j++ {
				r.inner[k*size+j] = -row[j] / pivot
				blas32.Axpy(row[j]/pivot, vector(row[j:]), vector(left[j*n+j:][:n-j]))
			}
			root := float32(math.Sqrt(float64(pivot)))
			for j, x := range row[size:] {
				r.outer[j*size+k], right[k*rest+j] = -x/pivot, x/root
			}
		}
		for i := range rest {
			copy(left[i*rest:][:rest], left[(size+i)*n+size:])
		}
		n, left, panels = rest, left[:rest*rest], append(panels, r)
		matrix.Gram(left, right, rest)
	}
	return panels
}
