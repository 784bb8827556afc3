package recurrent

import (
	"cmp"
	"fmt"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// The operands of SVDF.
const (
	svdfFeatures = 1 + iota
	svdfTime
	svdfBias
	svdfState
)

// filterBank is an SVDF op. Each filter remembers its last few features, the oldest first, and weighs them over time.
// An output is the sum of rank filters.
type filterBank struct {
	*pass
	filters, memory, rank int
}

func svdf(n *kernels.Node) (kernels.Eval, error) {
	return oneWay(n, func(p *pass) (func(), error) {
		b := filterBank{p, p.size(svdfFeatures, 0), p.size(svdfTime, 1), p.Int("rank")}
		if b.rank < 1 || b.filters%b.rank != 0 {
			return nil, cmp.Or(p.err, fmt.Errorf("its rank is %d; want a divisor of its %d filters", b.rank, b.filters))
		}
		if p.width = b.filters / b.rank; n.In[0].DType == ir.Int8 {
			return b.integer()
		}
		return b.float()
	})
}

func (b filterBank) float() (func(), error) {
	b.requireFloat()
	project := b.product(svdfFeatures, b.batch, b.filters, lastSize(b.In[0]))
	weights, bias := b.reals(svdfTime, b.filters, b.memory), make([]float32, b.width)
	if b.has(svdfBias) {
		bias = b.reals(svdfBias, b.width)
	}
	state, activation := b.state(svdfState, ir.Float32, b.batch, len(weights)), b.activation()
	scratch := kernels.Scratch[float32](b, b.batch*b.filters)
	return func() {
		features := scratch()
		project(features, b.In[0].Floats())
		for item := range b.batch {
			history, out := rowOf[float32](state, item, len(weights)), output[float32](b.pass, item)
			convolve(b, out, history, features[item*b.filters:], weights, bias)
			activation.Apply(out, out)
			b.Observe(b.Inputs[svdfState], history)
		}
	}, b.err
}

// integer applies no activation. LiteRT wants RELU there, and leaves it to the output's range.
func (b filterBank) integer() (func(), error) {
	if activation := b.Text("fused_activation_function"); activation != "RELU" {
		return nil, fmt.Errorf("its activation is %s; the integer form has only RELU", activation)
	}
	if b.out.DType != ir.Int8 {
		return nil, b.Unsupported()
	}
	project := b.scaledProduct(svdfFeatures, b.filters, lastSize(b.In[0]), nil, b.scale(0), b.scale(svdfState))
	weights, bias := b.integers(svdfTime, ir.Int16, b.filters, b.memory), make([]int32, b.width)
	if b.has(svdfBias) {
		bias = b.integers(svdfBias, ir.Int32, b.width)
	}
	state := b.state(svdfState, ir.Int16, b.batch, len(weights))
	scale := b.multiplier(svdfTime, b.scale(svdfState)*b.scale(svdfTime)/b.out.Scale())
	x, features, sums := make([]int16, lastSize(b.In[0])), make([]int16, b.filters), make([]int32, b.width)
	return func() {
		for item := range b.walk {
			center(x, b.In[0], item)
			for i, feature := range project.apply(x) {
				features[i] = saturate16(feature)
			}
			convolve(b, sums, rowOf[int16](state, item, len(weights)), features, weights, bias)
			out := output[int8](b.pass, item)
			for i, sum := range sums {
				out[i] = saturate8(scale.Apply(sum) + b.out.ZeroPoint())
			}
		}
	}, b.err
}

// convolve takes new features into the history of one item, and sums it up.
func convolve[T float32 | int16, Sum float32 | int32](b filterBank, sums []Sum, history, features []T, weights, bias []Sum) {
	copy(history, history[1:])
	for filter := range b.filters {
		history[(filter+1)*b.memory-1] = features[filter]
	}
	span := b.rank * b.memory
	for i := range sums {
		var sum Sum
		for j, x := range history[i*span:][:span] {
			sum += Sum(x) * weights[i*span+j]
		}
		sums[i] = sum + bias[i]
	}
}
