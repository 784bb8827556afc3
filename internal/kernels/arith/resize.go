package arith

import (
	"errors"
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

var resizeBilinear = forms{
	ir.Float32: bilinear(floatTap, resizeFloats), ir.Uint8: bilinear(floatTap, resizeBytes),
	ir.Int8: bilinear(fixedTap[int32], resizeInt8), ir.Int16: bilinear(fixedTap[int64], resizeInt16),
}.uniform(1)

// longestSide is as far as a float32 counts exactly.
const longestSide = 1 << 24

// tap is where an output index falls between two input indices, and the weight of each.
type tap[W vec.Number] struct {
	low, high             int
	lowWeight, highWeight W
}

// stretch maps the indices of one axis: the step between outputs is from/to inputs.
type stretch struct {
	size, from, to int
	halfPixel      bool
}

func floatTap(s stretch, i int) tap[float32] {
	step := float32(s.from) / float32(s.to)
	at := float32(float32(i) * step)
	if s.halfPixel {
		at = float32((float32(i)+0.5)*step) - 0.5
	}
	low := min(max(int(at), 0), s.size-1)
	return tap[float32]{low, min(int(math.Ceil(float64(at))), s.size-1), 1 - (at - float32(low)), at - float32(low)}
}

// fixedTap places the index with 10 fraction bits. The rounded step can carry it past the end, where it stops.
func fixedTap[W int32 | int64](s stretch, i int) tap[W] {
	const one = 1 << 10
	step := (one*s.from + s.to/2) / s.to
	at := i * step
	if s.halfPixel {
		at += step/2 - one/2
	}
	at = min(max(at, 0), (s.size-1)*one)
	return tap[W]{at / one, (at + one - 1) / one, W(one - at%one), W(at % one)}
}

// resizeRow makes one row of the output from the two rows of the input that it falls between.
// Line has room for one of those, and wide for the row of the output.
type resizeRow[T, W vec.Number] func(dst, low, high []T, row tap[W], columns []tap[W], line, wide []W)

func bilinear[T, W vec.Number](place func(stretch, int) tap[W], resize resizeRow[T, W]) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		stretches, err := resizedAxes(n)
		if err != nil {
			return nil, err
		}
		from, to := n.In[0].Shape, n.Out[0].Shape
		fromRow, toRow := from[2]*from[3], to[2]*to[3]
		columnScratch := kernels.Scratch[tap[W]](n, to[2])
		lineScratch, wideScratch := kernels.Scratch[W](n, fromRow), kernels.Scratch[W](n, toRow)
		return func() error {
			dst, x := out[T](n), in[T](n, 0)
			if len(dst) == 0 {
				return nil
			}
			columns, line, wide := columnScratch(), lineScratch(), wideScratch()
			for i := range columns {
				columns[i] = place(stretches[1], i)
			}
			for i := range to[0] * to[1] {
				image, row := x[i/to[1]*from[1]*fromRow:], place(stretches[0], i%to[1])
				resize(dst[i*toRow:][:toRow], image[row.low*fromRow:], image[row.high*fromRow:], row, columns, line, wide)
			}
			return nil
		}, nil
	}
}

// resizedAxes checks the operands and sets the shape of the output.
func resizedAxes(n *kernels.Node) (stretches [2]stretch, err error) {
	shape, aligned, halfPixel := n.In[0].Shape, n.Bool("align_corners"), n.Bool("half_pixel_centers")
	sizes, err := n.Indices(1)
	switch {
	case err != nil:
		return stretches, err
	case len(shape) != 4 || shape[1] == 0 || shape[2] == 0:
		return stretches, fmt.Errorf("the input has shape %v; want rank 4, with a height and a width", shape)
	case len(sizes) != 2 || min(sizes[0], sizes[1]) < 1 || max(sizes[0], sizes[1]) > longestSide:
		return stretches, fmt.Errorf("the new size is %v; want a positive height and width, of at most %d", sizes, longestSide)
	case aligned && halfPixel:
		return stretches, errors.New("align_corners and half_pixel_centers are both set; want at most one")
	}
	for i, to := range sizes {
		stretches[i] = stretch{size: shape[i+1], from: shape[i+1], to: to, halfPixel: halfPixel}
		if aligned && to > 1 {
			stretches[i].from, stretches[i].to = shape[i+1]-1, to-1
		}
	}
	n.Out[0].Shape = ir.Shape{shape[0], sizes[0], sizes[1], shape[3]}
	return stretches, nil
}

// interpolate mixes two rows into line, and then pixels of that into dst.
func interpolate[T, W vec.Number](dst []W, low, high []T, row tap[W], columns []tap[W], line []W) {
	vec.Mix(line, low, high, row.lowWeight, row.highWeight)
	depth := len(dst) / len(columns)
	for i, c := range columns {
		vec.Mix(dst[i*depth:][:depth], line[c.low*depth:], line[c.high*depth:], c.lowWeight, c.highWeight)
	}
}

func resizeFloats(dst, low, high []float32, row tap[float32], columns []tap[float32], line, _ []float32) {
	interpolate(dst, low, high, row, columns, line)
}

func resizeInt8(dst, low, high []int8, row tap[int32], columns []tap[int32], line, wide []int32) {
	interpolate(wide, low, high, row, columns, line)
	vec.Requantize(dst, wide, 0, vec.Output{Scale: rightShifter(20), Lo: math.MinInt8, Hi: math.MaxInt8})
}

func resizeInt16(dst, low, high []int16, row tap[int64], columns []tap[int64], line, wide []int64) {
	interpolate(wide, low, high, row, columns, line)
	for i, x := range wide {
		dst[i] = int16((x + 1<<19 + x>>63) >> 20)
	}
}

// resizeBytes rounds a float32 sum, so it takes the four corners in LiteRT's order, with no product fused.
func resizeBytes(dst, low, high []uint8, row tap[float32], columns []tap[float32], _, _ []float32) {
	depth := len(dst) / len(columns)
	corner := func(x uint8, down, across float32) float32 { return float32(float32(x) * down * across) }
	for i := range dst {
		c := columns[i/depth]
		left, right := c.low*depth+i%depth, c.high*depth+i%depth
		dst[i] = uint8(corner(low[left], row.lowWeight, c.lowWeight) + corner(high[left], row.highWeight, c.lowWeight) +
			corner(low[right], row.lowWeight, c.highWeight) + corner(high[right], row.highWeight, c.highWeight) + 0.5)
	}
}
