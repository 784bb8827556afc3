package recurrent

import (
	"cmp"
	"math"
	"sync"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// curve is a function of an int16, by its bits.
type curve [1 << 16]int16

func tabulate(f func(int16) int16) func() *curve {
	return sync.OnceValue(func() *curve {
		var table curve
		for i := range table {
			table[i] = f(int16(i))
		}
		return &table
	})
}

var logistic = tabulate(fixed.Logistic16)

// tanh goes by the integer bits of its argument.
var tanh = func() (curves [7]func() *curve) {
	for bits := range curves {
		curves[bits] = tabulate(func(x int16) int16 { return fixed.Tanh16(x, bits) })
	}
	return curves
}()

type integerGate struct {
	input, recurrent *scaledProduct
	peephole         []int32
	peepholeScale    fixed.Multiplier
	norm             *integerNorm
	activation       *curve
	values           []int16
}

func (l *integerLSTM) newGate(i, cells int) *integerGate {
	g := &integerGate{activation: logistic(), values: make([]int16, cells)}
	if i == ops.CellGate {
		g.activation = tanh[3]()
	}
	scale, bias := float32(0x1p-12), l.integers(l.at.bias+i, ir.Int32, cells)
	if l.has(l.at.norm + ops.ForgetGate) {
		scale, g.norm, bias = l.Intermediates[i].Scale(), l.newNorm(l.at.norm+i, cells, bias), nil
	}
	g.input = l.scaledProduct(l.at.input+i, cells, lastSize(l.In[l.pass.x]), bias, l.scale(l.pass.x), scale)
	g.recurrent = l.scaledProduct(l.at.recurrent+i, cells, l.width, nil, l.scale(l.at.h), scale)
	if at := l.at.peephole[i]; l.has(at) {
		if l.width != cells {
			l.fail(at, "is a peephole for %d cells with %d outputs; LiteRT's integer kernel is right only for as many of each", cells, l.width)
		}
		g.peephole = l.integers(at, ir.Int16, cells)
		g.peepholeScale = l.multiplier(at, float32(math.Ldexp(float64(l.scale(at)), int(l.cellExponent))/float64(scale)))
	}
	return g
}

func (l *integerLSTM) gate(i int, c []int16) []int16 {
	g := l.gates[i]
	fromState := g.recurrent.apply(l.state)
	for j, fromInput := range g.input.apply(l.x) {
		g.values[j] = saturate16(int32(saturate16(fromInput)) + fromState[j])
	}
	for j, weight := range g.peephole {
		g.values[j] = saturate16(int32(g.values[j]) + g.peepholeScale.Apply(weight*int32(c[j])))
	}
	if g.norm != nil {
		g.norm.apply(g.values)
	}
	for j, x := range g.values {
		g.values[j] = g.activation[uint16(x)]
	}
	return g.values
}

// integerNorm is layer norm from any scale to Q3.12. Normalized values have 10 fractional bits.
type integerNorm struct {
	weights, bias []int32
	scale         fixed.Multiplier
	// leastVariance stands in for one that rounds to zero.
	leastVariance int32
}

func (o *operands) newNorm(weights, cells int, bias []int32) *integerNorm {
	scale := o.scale(weights)
	return &integerNorm{o.integers(weights, ir.Int16, cells), bias, o.multiplier(weights, scale*(1<<12)), max(1, int32(10000*scale))}
}

func (n *integerNorm) apply(values []int16) {
	var sum, squares int64
	for _, x := range values {
		sum, squares = sum+int64(x), squares+int64(x)*int64(x)
	}
	count := int64(len(values))
	mean := sum << 10 / count
	variance := int32((squares*(1<<20/count) - mean*mean) / (1 << 20))
	if variance < 1 {
		variance = n.leastVariance
	}
	inverse := fixed.InvSqrt(variance)
	for i, x := range values {
		weighted := int64(inverse.Apply(int32(x)<<10-int32(mean))*n.weights[i] + n.bias[i])
		values[i] = saturate16(n.scale.Apply(int32((weighted + 512*int64(cmp.Compare(weighted, 0))) / 1024)))
	}
}
