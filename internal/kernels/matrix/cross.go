package matrix

import (
	"math"

	"github.com/qtool-dev/qtool/internal/simd"
)

const (
	// crossDepth is how many rows of the operands are packed at a time. A panel of them fits the first cache.
	crossDepth = 256
	// crossRows is how many rows of the result are made at a time. Their inputs fit the second cache.
	crossRows = 32 * simd.TileRows
)

// Cross adds the transpose of a [n, aWidth] times b [n, bWidth] to sums [aWidth, bWidth]. All are row-major.
func Cross(sums, a, b []float32, aWidth, bWidth int) { cross(sums, a, b, aWidth, bWidth, false) }

// Gram is Cross of a with itself, in half the time. The sums must be symmetric, and stay so.
func Gram(sums, a []float32, width int) {
	cross(sums, a, a, width, width, true)
	for corner := 0; corner < width; corner += simd.WidePanel {
		for i := corner; i < width; i++ {
			for j, sum := range sums[i*width+corner:][:min(simd.WidePanel, i-corner)] {
				sums[(corner+j)*width+i] = sum
			}
		}
	}
}

// cross leaves out most of what lies above the diagonal, if lower is set.
func cross(sums, a, b []float32, aWidth, bWidth int, lower bool) {
	if aWidth == 0 || bWidth == 0 {
		return
	}
	n := len(a) / aWidth
	most := min(n, crossDepth)
	left, right := make([]float32, most*(aWidth+simd.TileRows)), make([]float32, most*(bWidth+simd.WidePanel))
	products := make([]float32, min(aWidth, crossRows)*simd.WidePanel)
	finish := &simd.FloatFinish{Lo: float32(math.Inf(-1)), Hi: float32(math.Inf(1))}
	t := &simd.Tile[float32]{Width: simd.WidePanel}
	for start := 0; start < n; start += crossDepth {
		depth := min(n-start, crossDepth)
		packColumns(left, a[start*aWidth:], depth, aWidth, simd.TileRows)
		packColumns(right, b[start*bWidth:], depth, bWidth, simd.WidePanel)
		t.Taps = simd.Strided(depth, simd.TileRows)
		for top := 0; top < aWidth; top += crossRows {
			rows := min(aWidth-top, crossRows)
			starts := spread(spread([]int32{0}, (rows+simd.TileRows-1)/simd.TileRows, depth*simd.TileRows), simd.TileRows, 1)
			t.In, t.Rows, t.Places = left[top*depth:], simd.NewOffsets(starts[:rows]), simd.Strided(rows, simd.WidePanel)
			for column := 0; column < bWidth && (!lower || column < top+rows); column += simd.WidePanel {
				t.Panel = right[column*depth:]
				simd.MultiplyFloats(products, t, finish)
				addRows(sums[top*bWidth+column:], products[:rows*simd.WidePanel], bWidth, min(bWidth-column, simd.WidePanel))
			}
		}
	}
}

// packColumns cuts the first rows of a matrix into strips of columns, and lays those one after another.
func packColumns(dst, src []float32, rows, width, strip int) {
	for k := range rows {
		row := src[k*width:][:width]
		for column := 0; column < width; column += strip {
			copy(dst[column*rows+k*strip:][:strip], row[column:])
		}
	}
}

func addRows(sums, products []float32, stride, count int) {
	for row := range len(products) / simd.WidePanel {
		to := sums[row*stride:][:count]
		for c, product := range products[row*simd.WidePanel:][:count] {
			to[c] += product
		}
	}
}
