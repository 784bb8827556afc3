package matrix

import (
	"math"

	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/simd/vec"
)

const (
	// crossDepth is how many rows of the operands are packed at a time. A panel of them fits the first cache.
	crossDepth = 256
	// crossRows is how many rows of the result are made at a time. Their inputs fit the second cache.
	crossRows = 32 * simd.TileRows
)

// Cross adds the transpose of a [n, aWidth] times b [n, bWidth] to sums [aWidth, bWidth]. All are row-major.
func Cross(sums, a, b []float32, aWidth, bWidth int) { cross(sums, a, b, aWidth, bWidth, 0, 0) }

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
	n, pitch := len(a)/aWidth, (bWidth+simd.WidePanel-1)&^(simd.WidePanel-1)
	most, strip := min(n, crossDepth), aWidth
	right, products := make([]float32, most*pitch), make([]float32, min(aWidth, crossRows)*pitch)
	var left []float32
	if aWidth > crossRows { // Short rows are read in place. Long ones would each cost a tile a cache miss.
		left, strip = make([]float32, most*(aWidth+simd.TileRows)), simd.TileRows
	}
	finish := &simd.FloatFinish{Lo: float32(math.Inf(-1)), Hi: float32(math.Inf(1))}
	t := &simd.Tile[float32]{Width: simd.WidePanel}
	for start := 0; start < n; start += crossDepth {
		depth, in := min(n-start, crossDepth), a[start*aWidth:]
		if left != nil {
			in = packColumns(left, in, depth, aWidth, strip)
		}
		packColumns(right, b[start*bWidth:], depth, bWidth, simd.WidePanel)
		t.Taps = simd.Strided(depth, strip)
		for top := 0; top < aWidth; top += crossRows {
			rows, columns := min(aWidth-top, crossRows), bWidth
			if parts > 0 {
				// Bands are dealt from the longest on, back and forth, which gives the parts about equal work.
				if turn := (aWidth - 1 - top) / crossRows % (2 * parts); min(turn, 2*parts-1-turn) != part {
					continue
				}
				columns = top + rows
			}
			starts := spread(spread([]int32{0}, (rows+strip-1)/strip, depth*strip), strip, 1)
			t.In, t.Rows, t.Places = in[top*depth:], simd.NewOffsets(starts[:rows]), simd.Strided(rows, pitch)
			for column := 0; column < columns; column += simd.WidePanel {
				t.Panel = right[column*depth:]
				simd.MultiplyFloats(products[column:], t, finish)
			}
			for row := range rows {
				to := sums[(top+row)*bWidth:][:columns]
				vec.Add.Apply(to, to, products[row*pitch:][:columns])
			}
		}
	}
}

// packColumns cuts the first rows of a matrix into strips of columns, and lays those one after another.
func packColumns(dst, src []float32, rows, width, strip int) []float32 {
	for k := range rows {
		row := src[k*width:][:width]
		for column := 0; column < width; column += strip {
			copy(dst[column*rows+k*strip:][:strip], row[column:])
		}
	}
	return dst
}
