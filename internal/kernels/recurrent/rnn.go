package recurrent

import (
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func rnn(n *kernels.Node) (kernels.Eval, error) { return oneWay(n, rnnCell(1, absent)) }

func bidirectionalRNN(n *kernels.Node) (kernels.Eval, error) {
	return twoWays(n, 9, 10, [2]cell{rnnCell(1, 10), rnnCell(5, 11)})
}

// rnnCell is h = activation(bias + W·x + A·aux + R·h). W, R, the bias and h are the operands from first on.
func rnnCell(first, auxWeights int) cell {
	return func(p *pass) (func(), error) {
		p.requireFloat()
		p.width = p.size(first, 0)
		l := p.newLayer(p.width, first, auxWeights, first+1, p.reals(first+2, p.width))
		state, activation := p.state(first+3, ir.Float32, p.batch, p.width), p.activation()
		return func() {
			p.multiplyInputs(l)
			for item, row := range p.walk {
				h := rowOf[float32](state, item, p.width)
				activation.Apply(h, l.step(row, h))
				p.Observe(p.Inputs[first+3], h)
				copy(output[float32](p, row), h)
			}
		}, p.err
	}
}
