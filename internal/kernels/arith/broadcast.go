package arith

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// blockBytes is the most of an operand that is spelled out at once. Three such blocks stay in the first cache.
const blockBytes = 4096

// axis is a run of dimensions along which each operand either moves or, with stride 0, repeats.
type axis struct {
	size    int
	strides [2]int
}

// broadcastAxes returns the shape of the result, and its axes from the innermost out.
func broadcastAxes(a, b ir.Shape) (result ir.Shape, axes []axis, err error) {
	rank := max(len(a), len(b))
	result = make(ir.Shape, rank)
	padded := [2]ir.Shape{withRank(a, rank), withRank(b, rank)}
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
				return nil, nil, fmt.Errorf("shapes %v and %v do not broadcast; want sizes that are equal or 1", a, b)
			}
		}
		result[d] = next.size
		if last := len(axes) - 1; last >= 0 && axes[last].continuesAs(next) {
			axes[last].size *= next.size
		} else if next.size != 1 {
			axes = append(axes, next)
		}
	}
	if len(axes) == 0 {
		axes = []axis{{size: 1, strides: [2]int{1, 1}}}
	}
	return result, axes, nil
}

func withRank(shape ir.Shape, rank int) ir.Shape {
	return append(slices.Repeat(ir.Shape{1}, rank-len(shape)), shape...)
}

func (x axis) continuesAs(next axis) bool {
	return next.strides == [2]int{x.size * x.strides[0], x.size * x.strides[1]}
}

// broadcast walks the result of two operands in blocks, and spells out each operand's repeats in a buffer,
// so that an op needs only a loop over slices of one length.
// A block is some steps along the split axis, with all of the axes inside it.
type broadcast struct {
	split        axis
	outer        []axis
	steps, inner int
	patterns     [2]pattern
}

// pattern says how an operand fills a block. At most one field is set; with none, its elements lie as the block's do.
type pattern struct {
	run     int   // each element comes this many times in a row
	period  int   // this many elements come again and again
	offsets []int // anything else
}

// newBroadcast sets the shape of an op's output, and plans blocks of at most the given length.
func newBroadcast(n *kernels.Node, length int) (*broadcast, error) {
	shape, axes, err := broadcastAxes(n.In[0].Shape, n.In[1].Shape)
	if err != nil {
		return nil, err
	}
	n.Out[0].Shape = shape
	p, split := &broadcast{inner: 1}, 0
	if slices.Contains(shape, 0) {
		return p, nil
	}
	for ; split+1 < len(axes) && axes[split].size <= length/(2*p.inner); split++ {
		p.inner *= axes[split].size
	}
	p.split, p.outer, p.steps = axes[split], axes[split+1:], min(length/p.inner, axes[split].size)
	block := append(axes[:split:split], axis{p.steps, p.split.strides})
	for i := range p.patterns {
		p.patterns[i] = newPattern(block, i)
	}
	return p, nil
}

func newPattern(block []axis, operand int) pattern {
	repeats := func(x axis) bool { return x.strides[operand] == 0 }
	switch {
	case !slices.ContainsFunc(block, repeats):
		return pattern{}
	case len(block) <= 2 && repeats(block[0]):
		return pattern{run: block[0].size}
	case len(block) == 2:
		return pattern{period: block[0].size}
	}
	offsets := []int{0}
	for _, x := range block {
		offsets = stepped(offsets, x.size, x.strides[operand])
	}
	return pattern{offsets: offsets}
}

// stepped gives a list of offsets a further, outer axis.
func stepped(offsets []int, size, stride int) []int {
	for i := range len(offsets) * (size - 1) {
		offsets = append(offsets, offsets[i]+stride)
	}
	return offsets
}

// source is one operand during a walk.
type source[T any] struct {
	data, buffer []T
	// The buffer holds the first filled elements of the block that starts at held.
	held, filled int
}

func (s *source[T]) block(p *pattern, start, length int) []T {
	data, block := s.data[start:], s.buffer[:length]
	switch {
	case s.held == start && s.filled >= length:
	case p.run > 0:
		vec.Repeat(block, data, min(p.run, length))
	case p.period > 0:
		for done := copy(block, data[:p.period]); done < length; {
			done += copy(block[done:], block[:done])
		}
	case p.offsets != nil:
		for i, offset := range p.offsets[:length] {
			block[i] = data[offset]
		}
	default:
		return data[:length]
	}
	s.held, s.filled = start, length
	return block
}

// walk calls f on each block of dst, with the elements of a and b that belong to it.
func walk[O, A, B any](p *broadcast, dst []O, a source[A], b source[B], f func(dst []O, a []A, b []B)) {
	for line := 0; len(dst) > 0; line++ {
		start := p.start(line)
		for step := 0; step < p.split.size; step += p.steps {
			length := min(p.steps, p.split.size-step) * p.inner
			f(dst[:length],
				a.block(&p.patterns[0], start[0]+step*p.split.strides[0], length),
				b.block(&p.patterns[1], start[1]+step*p.split.strides[1], length))
			dst = dst[length:]
		}
	}
}

// start returns where a line along the split axis begins in each operand.
func (p *broadcast) start(line int) (start [2]int) {
	for _, x := range p.outer {
		start[0] += line % x.size * x.strides[0]
		start[1] += line % x.size * x.strides[1]
		line /= x.size
	}
	return start
}

// pairwise prepares an op that applies f to its two operands, broadcast against each other.
func pairwise[O, A, B ir.Element](n *kernels.Node, f func(dst []O, a []A, b []B)) (kernels.Eval, error) {
	length := blockBytes / sizeOf[A]()
	plan, err := newBroadcast(n, length)
	left, right := kernels.Scratch[A](n, length), kernels.Scratch[B](n, length)
	return func() error {
		walk(plan, out[O](n), source[A]{data: in[A](n, 0), buffer: left()}, source[B]{data: in[B](n, 1), buffer: right()}, f)
		return nil
	}, err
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
