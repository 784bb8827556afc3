package recurrent

import (
	"cmp"
	"errors"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// integerLSTM has int8 inputs, weights and outputs, and an int16 cell. Gates are Q3.12 before their activation
// and Q0.15 after it. It equals LiteRT's kernel bit for bit, which uses tanh whatever the op's activation.
type integerLSTM struct {
	*pass
	at    lstmOperands
	gates [4]*integerGate
	h, c  *ir.Tensor
	// The cell's scale is 2^cellExponent.
	cellExponent int32
	cellTanh     *curve
	hiddenScale  fixed.Multiplier
	hiddenZero   int32
	projection   *scaledProduct
	// The bounds are in stored units.
	cellBounds, outputBounds [2]int32
	// x, state and hidden hold a row each, less its zero point.
	x, state, hidden []int16
}

func (at lstmOperands) integerCell(p *pass) (func(), error) {
	if len(p.Intermediates) != ops.HiddenValue+1 || !(p.Intermediates[ops.HiddenValue].Scale() > 0) {
		return nil, errors.New("an integer LSTM needs 5 intermediates, the last with the scale of the hidden value")
	}
	if p.out.DType != ir.Int8 {
		return nil, p.Unsupported()
	}
	cells, firstGate := at.measure(p)
	l := &integerLSTM{
		pass: p, at: at, h: p.state(at.h, ir.Int8, p.batch, p.width), c: p.state(at.c, ir.Int16, p.batch, cells),
		state: make([]int16, p.width), hidden: make([]int16, cells),
	}
	l.planCell()
	l.planOutput(cells)
	for i := firstGate; i <= ops.OutputGate; i++ {
		l.gates[i] = l.newGate(i, cells)
	}
	l.x = make([]int16, lastSize(p.In[p.x]))
	return func() {
		for item, row := range p.walk {
			l.step(item, row)
		}
	}, p.err
}

func (l *integerLSTM) planCell() {
	scale := l.scale(l.at.c)
	exponent := math.Log2(float64(scale))
	if whole := math.Round(exponent); math.Abs(exponent-whole) >= 1e-3 || whole < -15 || whole > -9 {
		l.fail(l.at.c, "has scale %g; want a power of two from 2^-15 to 2^-9", scale)
		return
	}
	l.cellExponent = int32(math.Round(exponent))
	l.cellTanh = tanh[15+l.cellExponent]()
	l.cellBounds = storedClip(l.Float("cell_clip"), scale, math.MaxInt16)
}

func (l *integerLSTM) planOutput(cells int) {
	hidden := l.Intermediates[ops.HiddenValue]
	l.hiddenScale, l.hiddenZero = l.multiplier(l.at.h, float32(0x1p-30/float64(hidden.Scale()))), hidden.ZeroPoint()
	if !l.has(l.at.projection) {
		return
	}
	var bias []int32
	if l.has(l.at.projection + 1) {
		bias = l.integers(l.at.projection+1, ir.Int32, l.width)
	}
	l.projection = l.scaledProduct(l.at.projection, l.width, cells, bias, hidden.Scale(), l.scale(l.at.h))
	l.hiddenZero = -l.hiddenZero // LiteRT stores the input of a projection with its zero point negated.
	l.outputBounds = storedClip(l.Float("proj_clip"), cmp.Or(l.out.Scale(), 1), math.MaxInt8)
}

// storedClip gives the bounds of stored values, whose type's greatest is most. Like LiteRT, it ignores any zero point.
func storedClip(limit, scale float32, most int32) [2]int32 {
	if steps := min(limit/scale, float32(most)); steps >= 1 {
		return [2]int32{-int32(steps), int32(steps)}
	}
	return [2]int32{-most - 1, most}
}

func (l *integerLSTM) step(item, row int) {
	h, c := rowOf[int8](l.h, item, l.width), rowOf[int16](l.c, item, len(l.hidden))
	center(l.x, l.In[l.pass.x], row)
	center(l.state, l.h, item)
	forget, update, admit := l.gate(ops.ForgetGate, c), l.gate(ops.CellGate, c), l.hidden
	if l.gates[ops.InputGate] != nil {
		admit = l.gate(ops.InputGate, c)
	} else {
		for i, f := range forget {
			admit[i] = math.MaxInt16 - f
		}
	}
	for i := range c {
		kept := int16(fixed.RoundShift(int32(forget[i])*int32(c[i]), 15))
		added := int16(fixed.RoundShift(int32(admit[i])*int32(update[i]), 30+l.cellExponent))
		c[i] = int16(min(max(int32(kept)+int32(added), l.cellBounds[0]), l.cellBounds[1]))
	}
	for i, emit := range l.gate(ops.OutputGate, c) {
		stored := saturate8(l.hiddenScale.Apply(int32(emit)*int32(l.cellTanh[uint16(c[i])])) + l.hiddenZero)
		if l.hidden[i] = int16(stored) - int16(l.hiddenZero); l.projection == nil {
			h[i] = stored
		}
	}
	if l.projection != nil {
		for i, x := range l.projection.apply(l.hidden) {
			h[i] = int8(min(max(x+l.h.ZeroPoint(), l.outputBounds[0]), l.outputBounds[1]))
		}
	}
	copy(output[int8](l.pass, row), h)
}
