package recurrent

import (
	"math"

	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// floatLSTM is c = f*c + i*g and h = P·(o*activation(c)).
type floatLSTM struct {
	*pass
	at             lstmOperands
	gates          [4]*floatGate
	activation     vec.Unary
	projection     matrix.Product
	projectionBias []float32
	// hidden is also where the cell keeps other values for a moment.
	hidden             []float32
	cellClip, projClip float32
}

type floatGate struct {
	*layer
	activation vec.Unary
	peephole   []float32
	// With layer norm, the bias is added after it.
	norm, normBias []float32
}

func (at lstmOperands) floatCell(p *pass) (func(), error) {
	p.requireFloat()
	cells, firstGate := at.measure(p)
	l := &floatLSTM{
		pass: p, at: at, activation: p.activation(), hidden: make([]float32, cells),
		cellClip: p.Float("cell_clip"), projClip: p.Float("proj_clip"),
	}
	var layers []*layer
	for i := firstGate; i <= ops.OutputGate; i++ {
		l.gates[i] = l.newGate(i, cells)
		layers = append(layers, l.gates[i].layer)
	}
	if p.has(at.projection) {
		l.projection, l.projectionBias = p.product(at.projection, 1, p.width, cells), make([]float32, p.width)
		if p.has(at.projection + 1) {
			l.projectionBias = p.reals(at.projection+1, p.width)
		}
	}
	h, c := p.state(at.h, ir.Float32, p.batch, p.width), p.state(at.c, ir.Float32, p.batch, cells)
	return func() {
		p.multiplyInputs(layers...)
		for item, row := range p.walk {
			l.step(row, rowOf[float32](h, item, p.width), rowOf[float32](c, item, cells))
		}
	}, p.err
}

func (l *floatLSTM) newGate(i, cells int) *floatGate {
	g, bias := &floatGate{activation: vec.Logistic}, l.reals(l.at.bias+i, cells)
	if i == ops.CellGate {
		g.activation = l.activation
	}
	if l.has(l.at.peephole[i]) {
		g.peephole = l.reals(l.at.peephole[i], cells)
	}
	if l.has(l.at.norm + ops.ForgetGate) {
		g.norm, g.normBias, bias = l.reals(l.at.norm+i, cells), bias, nil
	}
	g.layer = l.newLayer(cells, l.at.input+i, l.at.aux+i, l.at.recurrent+i, bias)
	return g
}

func (l *floatLSTM) step(row int, h, c []float32) {
	forget, update, admit := l.gate(ops.ForgetGate, row, h, c), l.gate(ops.CellGate, row, h, c), l.hidden
	if l.gates[ops.InputGate] != nil {
		admit = l.gate(ops.InputGate, row, h, c)
	} else {
		vec.Affine(1, -1).Apply(admit, forget)
	}
	vec.Mul.Apply(update, update, admit)
	vec.Mul.Apply(c, c, forget)
	vec.Add.Apply(c, c, update)
	clip(c, l.cellClip)
	l.Observe(l.Inputs[l.at.c], c)

	emit := l.gate(ops.OutputGate, row, h, c)
	l.activation.Apply(l.hidden, c)
	vec.Mul.Apply(l.hidden, l.hidden, emit)
	l.show(ops.HiddenValue, l.hidden)
	if l.projection != nil {
		l.projection(h, l.hidden)
		vec.Add.Apply(h, h, l.projectionBias)
		clip(h, l.projClip)
	} else {
		copy(h, l.hidden)
	}
	l.Observe(l.Inputs[l.at.h], h)
	copy(output[float32](l.pass, row), h)
}

func (l *floatLSTM) gate(i, row int, h, c []float32) []float32 {
	g := l.gates[i]
	sum := g.step(row, h)
	if g.peephole != nil {
		vec.Mul.Apply(l.hidden, g.peephole, c)
		vec.Add.Apply(sum, sum, l.hidden)
	}
	l.show(i, sum)
	if g.norm != nil {
		normalize(sum)
		vec.Mul.Apply(sum, sum, g.norm)
		vec.Add.Apply(sum, sum, g.normBias)
	}
	g.activation.Apply(sum, sum)
	return sum
}

func (l *floatLSTM) show(intermediate int, values []float32) {
	if len(l.Intermediates) == ops.HiddenValue+1 {
		l.Observe(l.Intermediates[intermediate], values)
	}
}

func clip(values []float32, limit float32) {
	if limit > 0 {
		vec.Clamp(-limit, limit).Apply(values, values)
	}
}

// normalize gives values a mean of 0 and a variance of 1.
func normalize(values []float32) {
	var sum, squares float32
	for _, x := range values {
		sum += x
	}
	mean := sum / float32(len(values))
	for _, x := range values {
		squares += (x - mean) * (x - mean)
	}
	deviation := float32(math.Sqrt(float64(squares/float32(len(values)) + 1e-8)))
	vec.Affine(mean, 1/deviation).Apply(values, values)
}
