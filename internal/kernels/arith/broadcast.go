package arith

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// blockLength is the most elements that a broadcast spells out at once. Three such blocks stay in the first cache.
const blockLength = 1024

// broadcast walks the result of two operands in blocks, and spells out each operand's repeats in a buffer,
// so that an op needs only a loop over slices of one length.
type broadcast struct {
	shape      ir.Shape
	outer      []axis // innermost first
	rows, cols axis
}

// axis is a run of dimensions along which each operand either moves or, with stride 0, repeats.
type axis struct {
	size    int
	strides [2]int
}

func newBroadcast(a, b ir.Shape) (*broadcast, error) {
	rank := max(len(a), len(b))
	plan := &broadcast{shape: make(ir.Shape, rank)}
	padded := [2]ir.Shape{withRank(a, rank), withRank(b, rank)}
	var axes []axis
	inner := [2]int{1, 1}
	for d := rank - 1; d >= 0; d-- {
		next := axis{size: padded[0][d]}
		if next.size == 1 {
			next.size = padded[1][d]
		}
		for i, shape := range padded {
			if shape[d] == next.size {
				next.strides[i] = inner[i]
				inner[i] *= next.size
			} else if shape[d] != 1 {
				return nil, fmt.Errorf("shapes %v and %v do not broadcast; want sizes that are equal or 1", a, b)
			}
		}
		plan.shape[d] = next.size
		if last := len(axes) - 1; last >= 0 && axes[last].continuesAs(next) {
			axes[last].size *= next.size
		} else if next.size != 1 {
			axes = append(axes, next)
		}
	}
	for len(axes) < 2 {
		axes = append(axes, axis{size: 1, strides: [2]int{1, 1}})
	}
	plan.cols, plan.rows, plan.outer = axes[0], axes[1], axes[2:]
	return plan, nil
}

func withRank(shape ir.Shape, rank int) ir.Shape {
	return append(slices.Repeat(ir.Shape{1}, rank-len(shape)), shape...)
}

func (x axis) continuesAs(next axis) bool {
	return next.strides == [2]int{x.size * x.strides[0], x.size * x.strides[1]}
}

// source is one operand during a walk.
type source[T any] struct {
	data, buffer []T
	// The buffer holds the first filled elements of the block that starts at held.
	held, filled int
}

// block returns rows * cols elements of an operand, which start at data[start].
func (s *source[T]) block(start, rows, cols, rowStride, colStride int) []T {
	length := rows * cols
	switch {
	case colStride == 1 && (rows == 1 || rowStride != 0):
		return s.data[start:][:length]
	case s.held == start && s.filled >= length:
		return s.buffer[:length]
	case colStride == 0:
		vec.Repeat(s.buffer[:length], s.data[start:], cols)
	default:
		for done := copy(s.buffer, s.data[start:][:cols]); done < length; {
			done += copy(s.buffer[done:length], s.buffer[:done])
		}
	}
	s.held, s.filled = start, length
	return s.buffer[:length]
}

// walk calls f on each block of dst, with the elements of a and b that belong to it.
func walk[O, A, B any](p *broadcast, dst []O, a source[A], b source[B], f func(dst []O, a []A, b []B)) {
	for plane := 0; len(dst) > 0; plane++ {
		start := p.planeStart(plane)
		rowStep := max(blockLength/p.cols.size, 1)
		for row := 0; row < p.rows.size; row += rowStep {
			for col := 0; col < p.cols.size; col += blockLength {
				rows, cols := min(rowStep, p.rows.size-row), min(blockLength, p.cols.size-col)
				down, across := p.rows.strides, p.cols.strides
				f(dst[:rows*cols],
					a.block(start[0]+row*down[0]+col*across[0], rows, cols, down[0], across[0]),
					b.block(start[1]+row*down[1]+col*across[1], rows, cols, down[1], across[1]))
				dst = dst[rows*cols:]
			}
		}
	}
}

func (p *broadcast) planeStart(plane int) (start [2]int) {
	for _, x := range p.outer {
		start[0] += plane % x.size * x.strides[0]
		start[1] += plane % x.size * x.strides[1]
		plane /= x.size
	}
	return start
}

// pairwise prepares an op that applies f to its two operands, broadcast against each other.
func pairwise[O, A, B ir.Element](n *kernels.Node, f func(dst []O, a []A, b []B)) (kernels.Eval, error) {
	plan, err := newBroadcast(n.In[0].Shape, n.In[1].Shape)
	if err != nil {
		return nil, err
	}
	n.Out[0].Shape = plan.shape
	return func() error {
		left, right := scratch[A, B](n, blockLength, blockLength)
		walk(plan, out[O](n), source[A]{data: in[A](n, 0), buffer: left}, source[B]{data: in[B](n, 1), buffer: right}, f)
		return nil
	}, nil
}

// binary is the form that applies f to each pair of elements.
func binary[O, A, B ir.Element](f func(A, B) O) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		return pairwise(n, func(dst []O, a []A, b []B) {
			for i := range dst {
				dst[i] = f(a[i], b[i])
			}
		})
	}
}
