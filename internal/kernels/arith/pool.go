package arith

import (
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// windows are the places of a filter along one axis. With SAME padding, any odd cell of padding goes after the image.
type windows struct{ size, filter, stride, count, before int }

func newWindows(size, filter, stride int, padded bool) windows {
	count := max(size-filter+stride, 0) / stride
	if padded {
		count = (size + stride - 1) / stride
	}
	return windows{size, filter, stride, count, max((count-1)*stride+filter-size, 0) / 2}
}

// at returns the part of window i that lies inside the image.
func (w *windows) at(i int) (start, length int) {
	start = i*w.stride - w.before
	return max(start, 0), min(start+w.filter, w.size) - max(start, 0)
}

// abutting counts the windows from i on that are alike, and follow one another without gap or overlap.
func (w *windows) abutting(i int) int {
	start, length := w.at(i)
	if length != w.filter || length != w.stride {
		return 1
	}
	return min((w.size-start)/length, w.count-i)
}

// pool is a pooling op in two steps: down folds the rows of a window over the image's whole width,
// and across folds each group of so many columns of that into a pixel. Its work slice is as long as dst.
type pool[T, Wide vec.Number] struct {
	down   func(dst []Wide, x []T, count, inner int)
	across func(dst []T, x, work []Wide, columns, rows, depth int)
}

func (p pool[T, Wide]) prepare(n *kernels.Node) (kernels.Eval, error) {
	shape := n.In[0].Shape
	if len(shape) != 4 {
		return nil, fmt.Errorf("the input has shape %v; want rank 4", shape)
	}
	for _, option := range []string{"filter_height", "filter_width", "stride_h", "stride_w"} {
		if size := n.Int(option); size < 1 || size > math.MaxInt32 {
			return nil, fmt.Errorf("%s is %d; want a positive size", option, size)
		}
	}
	height, width, depth, padded := shape[1], shape[2], shape[3], n.Text("padding") == "SAME"
	rows := newWindows(height, n.Int("filter_height"), n.Int("stride_h"), padded)
	columns := newWindows(width, n.Int("filter_width"), n.Int("stride_w"), padded)
	n.Out[0].Shape = ir.Shape{shape[0], rows.count, columns.count, depth}
	activate := activating[T](n)
	lineScratch, workScratch := kernels.Scratch[Wide](n, width*depth), kernels.Scratch[Wide](n, columns.count*depth)
	return func() error {
		dst, x := out[T](n), in[T](n, 0)
		if len(dst) == 0 {
			return nil
		}
		line, work := lineScratch(), workScratch()
		for row := 0; len(dst) > 0; row, dst = row+1, dst[columns.count*depth:] {
			top, tall := rows.at(row % rows.count)
			p.down(line, x[(row/rows.count*height+top)*len(line):], tall, len(line))
			for i, count := 0, 0; i < columns.count; i += count {
				if n.Cancelled() {
					return nil
				}
				left, wide := columns.at(i)
				count = columns.abutting(i)
				p.across(dst[i*depth:][:count*depth], line[left*depth:], work[:count*depth], wide, tall, depth)
			}
			activate(dst[:columns.count*depth])
		}
		return nil
	}, nil
}

// activating returns a function that applies an op's fused activation in place.
func activating[T vec.Number](n *kernels.Node) func([]T) {
	low, high := kernels.Clamp(n.Op)
	if math.IsInf(float64(low), 0) {
		return func([]T) {}
	}
	lo, hi := T(low), T(high)
	if n.Out[0].DType != ir.Float32 {
		least, most := kernels.StoredClamp(n.Op, n.Out[0].Type)
		lo, hi = T(least), T(most)
	}
	return func(x []T) { vec.Pairwise(vec.Maximum, x, x, x, lo, hi) }
}

// Quantized pools work on the stored values, whatever the output's scale.

var maxPool = forms{
	ir.Float32: greatestOf[float32](),
	ir.Int8:    scaled(1, greatestOf[int8]()), ir.Uint8: scaled(1, greatestOf[uint8]()), ir.Int16: scaled(1, greatestOf[int16]()),
}.uniform(1)

func greatestOf[T vec.Number]() kernels.Prepare {
	return pool[T, T]{vec.Max[T], func(dst, x, _ []T, columns, _, depth int) { vec.Max(dst, x, columns, depth) }}.prepare
}

var averagePool = forms{
	ir.Float32: pool[float32, float32]{vec.Sum[float32, float32], average}.prepare,
	ir.Int8:    roundedAverage[int8](), ir.Uint8: roundedAverage[uint8](), ir.Int16: roundedAverage[int16](),
}.uniform(1)

func average(dst, x, _ []float32, columns, rows, depth int) {
	vec.Sum(dst, x, columns, depth)
	vec.Affine(0, 1/float32(columns*rows)).Apply(dst, dst)
}

func roundedAverage[T vec.Stored]() kernels.Prepare {
	return scaled(1, pool[T, int32]{vec.Sum[int32, T], func(dst []T, x, sums []int32, columns, rows, depth int) {
		vec.Sum(sums, x, columns, depth)
		count := int32(columns * rows)
		for i, sum := range sums {
			dst[i] = T((sum + (sum>>31|1)*(count/2)) / count)
		}
	}}.prepare)
}

var l2Pool = floatOnly(pool[float32, float32]{
	down: func(dst, x []float32, count, inner int) {
		clear(dst)
		for i, x := range x[:count*inner] {
			dst[i%inner] += x * x
		}
	},
	across: func(dst, x, _ []float32, columns, rows, depth int) {
		average(dst, x, nil, columns, rows, depth)
		vec.Sqrt.Apply(dst, dst)
	},
}.prepare)
