package recurrent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// absent is the position of an operand that an op cannot have.
const absent = 1 << 10

// pass is one direction of an op. Inputs and outputs are rows, one for each time step of each item of the batch.
type pass struct {
	*operands
	// x and aux are the positions of the inputs.
	x, aux             int
	steps, batch       int
	timeMajor, reverse bool
	// Of each row of out, the pass fills width elements from offset on.
	out           *ir.Tensor
	width, offset int
}

// newPass takes an input of [batch, depth] for a single step, and otherwise one with a time axis.
func newPass(n *kernels.Node, x int) (*pass, error) {
	p := &pass{operands: &operands{Node: n}, x: x, aux: absent, out: n.Out[0], timeMajor: n.Bool("time_major")}
	switch shape, single := n.In[x].Shape, !strings.Contains(n.Kind, "SEQUENCE"); {
	case single && len(shape) == 2:
		p.steps, p.batch = 1, shape[0]
	case single:
		return nil, fmt.Errorf("the input has shape %v; want [batch, features]", shape)
	case len(shape) != 3:
		return nil, fmt.Errorf("the input has shape %v; want axes for time, batch and features", shape)
	case p.timeMajor:
		p.steps, p.batch = shape[0], shape[1]
	default:
		p.steps, p.batch = shape[1], shape[0]
	}
	return p, nil
}

// cell checks the operands of a pass, sets its width, and returns its computation.
type cell func(*pass) (func(), error)

func oneWay(n *kernels.Node, prepare cell) (kernels.Eval, error) {
	if len(n.Out) != 1 {
		return nil, fmt.Errorf("it has %d outputs; want 1", len(n.Out))
	}
	p, err := newPass(n, 0)
	if err != nil {
		return nil, err
	}
	run, err := prepare(p)
	if err != nil {
		return nil, err
	}
	p.shapeOutput()
	return func() error { run(); return nil }, nil
}

// twoWays runs a cell in each direction. With weights of its own, the auxiliary input is a second input of both.
// Without, it takes the place of the first for the backward cell.
func twoWays(n *kernels.Node, aux, auxWeights int, cells [2]cell) (kernels.Eval, error) {
	merged := n.Bool("merge_outputs")
	if merged != (len(n.Out) == 1) || len(n.Out) > 2 {
		return nil, fmt.Errorf("it has %d outputs; want 1 if they are merged, and otherwise 2", len(n.Out))
	}
	if x, second := n.In[0], n.Optional(aux); second != nil && (len(x.Shape) != 3 || len(second.Shape) != 3 || !slices.Equal(x.Shape[:2], second.Shape[:2])) {
		return nil, fmt.Errorf("the inputs have shapes %v and %v; want the same time steps and batch", x.Shape, second.Shape)
	}
	var runs [2]func()
	offset := 0
	for way, prepare := range cells {
		p, err := newPass(n, 0)
		if err != nil {
			return nil, err
		}
		if p.reverse = way == 1; n.Optional(auxWeights) != nil {
			p.aux = aux
		} else if p.reverse && n.Optional(aux) != nil {
			p.x = aux
		}
		if p.offset = offset; !merged {
			p.out, p.offset = n.Out[way], 0
		}
		if runs[way], err = prepare(p); err != nil {
			return nil, err
		}
		p.shapeOutput()
		offset = p.width
	}
	return func() error { runs[0](); runs[1](); return nil }, nil
}

func (p *pass) shapeOutput() {
	shape := p.In[p.x].Shape
	p.out.Shape = append(slices.Clone(shape[:len(shape)-1]), p.offset+p.width)
}

func (p *pass) rows() int { return p.steps * p.batch }

// walk yields each item of the batch with each of its rows, in the order of the pass.
func (p *pass) walk(yield func(item, row int) bool) {
	for item := range p.batch {
		for step := range p.steps {
			if p.reverse {
				step = p.steps - 1 - step
			}
			row := item*p.steps + step
			if p.timeMajor {
				row = step*p.batch + item
			}
			if p.Cancelled() || !yield(item, row) {
				return
			}
		}
	}
}

// output returns the part of a row that the pass fills.
func output[T ir.Element](p *pass, row int) []T {
	return ir.View[T](p.out.Data)[row*lastSize(p.out)+p.offset:][:p.width]
}

func rowOf[T ir.Element](t *ir.Tensor, row, width int) []T {
	return ir.View[T](t.Data)[row*width:][:width]
}

func lastSize(t *ir.Tensor) int { return t.Shape[len(t.Shape)-1] }
