package matrix

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

const (
	// crossDepth is how many rows of the operands are packed at a time. A panel of them fits the first cache.
	crossDepth = 256
	// crossRows and crossColumns are how much of the result is made at a time. That and its inputs fit the second cache.
	// The columns are no power of two, whose rows would share cache sets.
	crossRows, crossColumns = 16 * simd.TileRows, 17 * simd.WidePanel
)

// Cross adds the transpose of a [n, aWidth] times b [n, bWidth] to sums [aWidth, bWidth]. All are row-major.
func Cross(sums, a, b []float32, aWidth, bWidth int) {
	if bWidth == 1 {
		addByVector(sums, blas.Trans, a, b, aWidth)
		return
	}
	cross(sums, a, b, aWidth, bWidth, 0, 0)
}

// addByVector serves a product with one column, which would leave most of a tile idle.
func addByVector(sums []float32, turn blas.Transpose, a, x []float32, aWidth int) {
	if impl := blas32.Implementation(); aWidth == 1 && len(sums) == 1 {
		sums[0] += impl.Sdot(len(a), a, 1, x, 1)
	} else {
		impl.Sgemv(turn, len(a)/aWidth, aWidth, 1, a, aWidth, x, 1, 1, sums, 1)
	}
}

// Gram is Cross of a with itself, in less time. The sums must be symmetric, and stay so.
func Gram(sums, a []float32, width int) {
	LowerGram(sums, a, width, 0, 1)
	Mirror(sums, width)
}

// LowerGram is one of some parts of Gram, which may run side by side. All of them leave the sums for [Mirror].
func LowerGram(sums, a []float32, width, part, parts int) {
	cross(sums, a, a, width, width, part, parts)
}

// Mirror copies what lies below the diagonal of a square matrix to above it.
func Mirror(sums []float32, width int) {
	for corner := 0; corner < width; corner += simd.WidePanel {
		for i := corner; i < width; i++ {
			for j, sum := range sums[i*width+corner:][:min(simd.WidePanel, i-corner)] {
				sums[(corner+j)*width+i] = sum
			}
		}
	}
}

// cross leaves out most of what lies above the diagonal, and the bands of rows of the other parts, unless parts is 0.
func cross(sums, a, b []float32, aWidth, bWidth, part, parts int) {
	if len(a) == 0 || len(b) == 0 {
		return
	}
	w := multipliers.Get().(*multiplier)
	defer multipliers.Put(w)
	n := len(a) / aWidth
	most := min(n, crossDepth)
	taps, starts := simd.Strided(most, simd.WidePanel), spread([]int32{0}, crossRows/simd.WidePanel, most*simd.WidePanel)
	starts = spread(starts[:min(len(starts), simd.RoundUp(aWidth, simd.WidePanel)/simd.WidePanel)], simd.WidePanel, 1)
	band, lastBand := simd.NewOffsets(starts), simd.NewOffsets(starts[:(aWidth-1)%crossRows+1])
	for start := 0; start < n; start += crossDepth {
		depth := min(n-start, crossDepth)
		left := packColumns(&w.right, b[start*bWidth:][:depth*bWidth], most, bWidth)
		if parts == 0 {
			left = packColumns(&w.left, a[start*aWidth:][:depth*aWidth], most, aWidth)
		}
		for top := 0; top < aWidth; top += crossRows {
			rows, columns := band, bWidth
			if top+crossRows >= aWidth {
				rows = lastBand
			}
			if parts > 0 {
				// Bands are dealt from the longest on, back and forth, which gives the parts about equal work.
				if turn := (aWidth - 1 - top) / crossRows % (2 * parts); min(turn, 2*parts-1-turn) != part {
					continue
				}
				columns = top + rows.Len()
			}
			w.tile.In, w.tile.Rows, w.tile.Taps = left[top*most:], rows, taps.Slice(0, depth)
			w.addBand(sums[top*bWidth:], bWidth, columns, most)
		}
	}
}

// AddProduct adds a [n, depth] times b [depth, width] to sums [n, width]. It suits a depth of some hundreds at most.
func AddProduct(sums, a, b []float32, width int) {
	if width == 1 {
		addByVector(sums, blas.NoTrans, a, b, len(b))
		return
	}
	w := multipliers.Get().(*multiplier)
	defer multipliers.Put(w)
	depth := len(b) / width
	packColumns(&w.right, b, depth, width)
	w.tile.Taps = simd.Strided(depth, 1)
	for top, n := 0, len(a)/depth; top < n; top += crossRows {
		if top == 0 || top+crossRows > n {
			w.tile.Rows = simd.Strided(min(n-top, crossRows), depth)
		}
		w.tile.In = a[top*depth:]
		w.addBand(sums[top*width:], width, width, depth)
	}
}

// multiplier is the working memory of a product. Small ones come by the thousand, so it is reused.
type multiplier struct {
	left, right []float32
	products    [crossRows * crossColumns]float32
	tile        simd.Tile[float32]
}

var (
	multipliers   = sync.Pool{New: func() any { return new(multiplier) }}
	productPlaces = simd.Strided(crossRows, crossColumns)
)

// addBand adds the tile's rows, times the first columns of the packed right side, to sums that lie a pitch apart.
func (w *multiplier) addBand(sums []float32, pitch, columns, panelDepth int) {
	t := &w.tile
	// The last tile may write past the band's rows, which the products have room for.
	t.Width, t.Places = simd.WidePanel, productPlaces.Slice(0, t.Rows.Len())
	for first := 0; first < columns; first += crossColumns {
		count := min(columns-first, crossColumns)
		for column := 0; column < count; column += simd.WidePanel {
			t.Panel = w.right[(first+column)*panelDepth:]
			simd.MultiplyFloats(w.products[column:], t, &simd.Unclamped)
		}
		for row := range t.Rows.Len() {
			to := sums[row*pitch+first:][:count]
			vec.Add.Apply(to, to, w.products[row*crossColumns:])
		}
	}
}

// packColumns cuts a matrix into panels of columns, and lays those one after another, each with room for so many rows.
func packColumns(buffer *[]float32, matrix []float32, rows, width int) []float32 {
	type line = [simd.WidePanel]float32
	packed := slices.Grow((*buffer)[:0], rows*simd.RoundUp(width, simd.WidePanel))[:rows*simd.RoundUp(width, simd.WidePanel)]
	for k := range len(matrix) / width {
		for column := 0; column < width; column += simd.WidePanel {
			// A line may run on into the next row: the products of those columns are never used.
			if to, from := packed[column*rows+k*simd.WidePanel:], matrix[k*width+column:]; len(from) >= simd.WidePanel {
				moved := line(from) // By way of a variable, it is copied in place of a call.
				*(*line)(to) = moved
			} else {
				clear(to[copy(to, from):simd.WidePanel])
			}
		}
	}
	*buffer = packed
	return packed
}
