package solve

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

// cholesky is a small matrix H as L·Lᵀ. Zeros fill up the rows of both parts to the pitch.
type cholesky struct {
	// lower is L, and inverse is M = L⁻ᵀ, so that H⁻¹ = M·Mᵀ.
	lower, inverse []float32
	pitch          int
}

// newCholesky factorizes a symmetric matrix, of which it reads the upper triangle, with something added to its diagonal.
// It reports whether that is positive definite. It goes a column at a time. The rows of the identity, set below the
// matrix and eliminated with it, become M.
func newCholesky(square []float32, size int, added float32) (c cholesky, ok bool) {
	const lanes, rowsAtOnce = 8, 4             // Dot products are fastest in whole vectors and groups of rows.
	pitch := simd.RoundUp(size, lanes) | lanes // An odd count of vectors keeps a column out of one cache set.
	rows, sums := make([]float32, (2*size+rowsAtOnce)*pitch), make([]float32, simd.RoundUp(size+1, rowsAtOnce))
	for j := range size {
		left := rows[j*pitch:] // These are the rest of the matrix, and the rows of the identity that have begun.
		simd.DotFloats(sums, left[:simd.RoundUp(j+1, lanes)], left, pitch)
		vec.Sub.Apply(sums[:size-j], sums, square[j*size+j:])
		sums[0] -= added
		sums[size]--
		if !(sums[0] < 0 && sums[0] >= -math.MaxFloat32) {
			return c, false
		}
		scale := -1 / float32(math.Sqrt(float64(-sums[0])))
		for i, sum := range sums[:size+1] {
			left[i*pitch+j] = sum * scale
		}
	}
	return cholesky{rows[:size*pitch], rows[size*pitch:][:size*pitch], pitch}, true
}

// panelRows is how many rows of a large matrix are eliminated at once.
const panelRows = 96

// panel is some rows of the Cholesky factor R = Lᵀ, each divided by its diagonal element.
type panel struct {
	first, size int
	// inner is their square part, and outer the transpose of all that lies to the right of it.
	inner, outer []float32
}

// factorize finds R with RᵀR = H, where H is a symmetric matrix in the given order, with a share of its mean diagonal
// added to that diagonal. It returns nil if there is none.
func factorize(hessian []float32, order []int, damping float32, threads int) (panels []panel) {
	n := len(order)
	// What is left to eliminate is kept in the lower triangle, and negative, since Gram can only add.
	left, added := make([]float32, n*n), damping*trace(hessian, n)/float32(n)
	for i, row := range order {
		from, to := hessian[row*n:][:n], left[i*n:][:n]
		for j, column := range order[:i+1] {
			to[j] = -from[column]
		}
	}
	for first := 0; first < len(order); first += panelRows {
		size := min(panelRows, n)
		rest, corner := n-size, make([]float32, size*size)
		for i := range size {
			for j, x := range left[i*n:][:i+1] {
				corner[j*size+i] = -x
			}
		}
		c, ok := newCholesky(corner, size, added)
		if !ok {
			return nil
		}
		r, divisors, columns := panel{first, size, corner, make([]float32, rest*size)}, make([]float32, size), make([]float32, rest*size)
		for k := range size {
			divisors[k] = -c.lower[k*c.pitch+k]
			for j := k + 1; j < size; j++ {
				r.inner[k*size+j] = -c.lower[j*c.pitch+k] / divisors[k]
			}
		}
		if panels = append(panels, r); rest == 0 {
			break
		}
		for i := range rest {
			copy(columns[i*size:][:size], left[(size+i)*n:])
			copy(left[i*rest:][:i+1], left[(size+i)*n+size:])
		}
		below := make([]float32, rest*c.pitch) // This is the negative of L, below the corner.
		matrix.AddProduct(below, columns, c.inverse, c.pitch)
		for i := range rest {
			vec.Div.Apply(r.outer[i*size:][:size], below[i*c.pitch:], divisors)
		}
		n, left = rest, left[:rest*rest]
		addLowerGram(left, lists.Transposed(below, rest)[:size*rest], rest, threads)
	}
	return panels
}

func addLowerGram(sums, x []float32, width, threads int) {
	Parallel(threads, threads, func(part int) { matrix.LowerGram(sums, x, width, part, threads) })
}

func trace(square []float32, size int) (sum float32) {
	for i := range size {
		sum += square[i*size+i]
	}
	return sum
}
