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
	fromInput, fromAux, sum, fromState func() []float32
}

// newLayer takes the positions of the weights. bias may be nil.
func (p *pass) newLayer(width, input, aux, recurrent int, bias []float32) *layer {
	scratch := func(rows int) func() []float32 { return kernels.Scratch[float32](p, rows*width) }
	l := &layer{bias: bias, fromInput: scratch(p.rows()), sum: scratch(1), fromState: scratch(1)}
	l.input = p.product(input, p.rows(), width, lastSize(p.In[p.x]))
	if p.aux != absent && p.err == nil {
		l.aux, l.fromAux = p.product(aux, p.rows(), width, lastSize(p.In[p.aux])), scratch(p.rows())
	}
	if p.has(recurrent) && len(p.In[recurrent].Shape) == 1 && width == p.width {
		diagonal := p.reals(recurrent, width)
		l.recurrent = func(out, h []float32) { vec.Mul.Apply(out, diagonal, h) }
	} else {
		l.recurrent = p.product(recurrent, 1, width, p.width)
	}
	return l
}

// multiplyInputs begins a pass.
func (p *pass) multiplyInputs(layers ...*layer) {
	for _, l := range layers {
		l.input(l.fromInput(), p.In[p.x].Floats())
		if l.aux != nil {
			l.aux(l.fromAux(), p.In[p.aux].Floats())
		}
	}
}

// step gives a sum that lasts until the next step.
func (l *layer) step(row int, h []float32) []float32 {
	sum, fromState := l.sum(), l.fromState()
	copy(sum, l.fromInput()[row*len(sum):])
	if l.bias != nil {
		vec.Add.Apply(sum, sum, l.bias)
	}
	if l.aux != nil {
		vec.Add.Apply(sum, sum, l.fromAux()[row*len(sum):])
	}
	l.recurrent(fromState, h)
	vec.Add.Apply(sum, sum, fromState)
	return sum
}
