package recurrent

import (
	"cmp"
	"fmt"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// requireFloat checks what every float or hybrid pass needs.
func (p *pass) requireFloat() {
	p.check(p.x, nil, ir.Float32)
	if p.aux != absent {
		p.check(p.aux, nil, ir.Float32)
	}
	if p.out.DType != ir.Float32 {
		p.err = cmp.Or(p.err, p.Unsupported())
	}
}

// product prepares the multiplication of rows by weights of [width, depth].
func (o *operands) product(weights, rows, width, depth int) matrix.Product {
	if !o.check(weights, ir.Shape{width, depth}, ir.Float32, ir.Int8, ir.Uint8) {
		return nil
	}
	product, err := matrix.NewProduct(o.Node, weights, rows)
	o.err = err
	return product
}

func (o *operands) activation() vec.Unary {
	switch name := o.Text("fused_activation_function"); name {
	case "TANH":
		return vec.Tanh
	case "SIGN_BIT":
		o.err = cmp.Or(o.err, fmt.Errorf("its activation is %s; want TANH, a RELU or none", name))
	}
	return vec.Clamp(kernels.Clamp(o.Op))
}

// layer is bias + W·x + A·aux + R·h, the sum that feeds a gate or a plain RNN's activation.
// The products with the inputs do not wait for the state, so they are made for all rows at once.
type layer struct {
	bias                  []float32
	input, aux, recurrent matrix.Product
	// fromInput and fromAux hold a row for each of the pass's, and sum the current step.
	fromInput, fromAux, sum, fromState []float32
}

// newLayer takes the positions of the weights. bias may be nil.
func (p *pass) newLayer(width, input, aux, recurrent int, bias []float32) *layer {
	l := &layer{bias: bias, sum: make([]float32, width), fromState: make([]float32, width)}
	l.input = p.product(input, p.rows(), width, lastSize(p.In[p.x]))
	if p.aux != absent && p.err == nil {
		l.aux = p.product(aux, p.rows(), width, lastSize(p.In[p.aux]))
	}
	if p.has(recurrent) && len(p.In[recurrent].Shape) == 1 && width == p.width {
		diagonal := p.reals(recurrent, width)
		l.recurrent = func(out, h []float32) { vec.Mul.Apply(out, diagonal, h) }
	} else {
		l.recurrent = p.product(recurrent, 1, width, p.width)
	}
	return l
}

// multiplyInputs begins a pass with layers of one width.
func (p *pass) multiplyInputs(layers ...*layer) {
	size, inputs := p.rows()*len(layers[0].sum), 1
	if p.aux != absent {
		inputs = 2
	}
	scratch := ir.View[float32](p.Scratch(4 * size * inputs * len(layers)))
	for _, l := range layers {
		l.fromInput, scratch = scratch[:size], scratch[size:]
		l.input(l.fromInput, p.In[p.x].Floats())
		if l.aux != nil {
			l.fromAux, scratch = scratch[:size], scratch[size:]
			l.aux(l.fromAux, p.In[p.aux].Floats())
		}
	}
}

// step gives a sum that lasts until the next step.
func (l *layer) step(row int, h []float32) []float32 {
	sum := l.sum
	copy(sum, l.fromInput[row*len(sum):])
	if l.bias != nil {
		vec.Add.Apply(sum, sum, l.bias)
	}
	if l.aux != nil {
		vec.Add.Apply(sum, sum, l.fromAux[row*len(sum):])
	}
	l.recurrent(l.fromState, h)
	vec.Add.Apply(sum, sum, l.fromState)
	return sum
}
