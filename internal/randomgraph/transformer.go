package randomgraph

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Style is a kind of transformer, as some exporter spells it.
type Style struct {
	// PostNorm encoders take a mask, and give the mean of their tokens. The others are causal, and give logits.
	PostNorm bool
	// RMS norms come with gated MLPs, shared keys and values, and a composite around the norm.
	RMS bool
	// Keras multiplies by the gains inside a layer norm, has ReLU, and masks with a large number in place of infinity.
	Keras bool
	// ONNX is as onnx2tf has it: a norm that divides by a root, a polynomial for erf, and a mask that is a product.
	ONNX bool
	// Fused has one layer for queries, keys and values, and a head that shares the table.
	Fused bool
}

// Styles holds the transformers that the tests use, by name.
var Styles = map[string]Style{
	"bert": {PostNorm: true}, "gpt": {Fused: true}, "llama": {RMS: true}, "keras": {Keras: true}, "onnx": {PostNorm: true, ONNX: true},
}

const tokens, width, heads, neurons, vocabulary, blocks = 16, 64, 4, 256, 96, 2

type transformer struct {
	Style
	*rand.Rand
	m *ir.Module
	f *ir.Func
	// mark is the direction of the first token's embedding, which the outlier neurons look for.
	mark  []float32
	names int
}

// Transformer returns a small model with random weights and the faults of real ones: a few neurons make the first token
// hundreds of times as large as the others, and a few channels of the keys and values stand out.
func Transformer(style Style, count int) Graph {
	t := &transformer{Style: style, Rand: rand.New(rand.NewPCG(1, 2)), f: &ir.Func{Name: "main"}}
	t.m, t.mark = &ir.Module{Funcs: []*ir.Func{t.f}}, t.normal(1, width).Floats()
	table := t.normal(1, vocabulary, width)
	copy(table.Floats(), t.mark)
	ids, mask := t.input("input_ids"), t.causalMask()
	x := t.op("GATHER", nil, ir.Shape{1, tokens, width}, table, ids)
	if t.PostNorm {
		x = t.norm(x, t.filled(ir.Shape{width}, func(int) float64 { return 1 + 0.1*t.NormFloat64() }), t.normal(0.1, width))
		mask = t.paddingMask(t.reshape(t.input("attention_mask"), 1, 1, 1, tokens))
	}
	for block := range blocks {
		x = t.residual(x, func(x *ir.Value) *ir.Value { return t.attention(x, mask) })
		x = t.residual(x, func(x *ir.Value) *ir.Value { return t.mlp(x, block == 0) })
	}
	y := t.head(x, table)
	t.f.Outputs = []*ir.Value{y}
	signature := ir.Signature{Key: "serving_default", Func: t.f, Outputs: []ir.Port{{Name: map[bool]string{true: "embedding", false: "logits"}[t.PostNorm]}}}
	g := Graph{Module: t.m, Samples: map[string]ir.Tensor{}}
	for i, v := range t.f.Inputs {
		signature.Inputs, g.Samples[v.Name] = append(signature.Inputs, ir.Port{Name: v.Name, Index: i}), t.texts(count, i == 1)
	}
	t.m.Signatures = []ir.Signature{signature}
	return g
}

// texts begin with the token 0, which no other position has. Their masks keep half of the tokens or more.
func (t *transformer) texts(count int, masks bool) ir.Tensor {
	values := make([]int32, count*tokens)
	for text := range slices.Chunk(values, tokens) {
		for i, length := 0, tokens/2+t.IntN(tokens/2+1); i < tokens; i++ {
			if text[i] = int32(min(i, 1) * (1 + t.IntN(vocabulary-1))); masks {
				text[i] = int32(min(max(length-i, 0), 1))
			}
		}
	}
	return ir.NewTensor(ir.Shape{count, tokens}, values)
}

func (t *transformer) value(shape ir.Shape) *ir.Value {
	t.names++
	return &ir.Value{Name: fmt.Sprint("v", t.names), Tensor: ir.Tensor{Type: ir.Type{Shape: shape}}}
}

func (t *transformer) input(name string) *ir.Value {
	v := t.value(ir.Shape{1, tokens})
	v.Name, v.DType, t.f.Inputs = name, ir.Int32, append(t.f.Inputs, v)
	return v
}

func (t *transformer) op(kind string, options ir.Options, shape ir.Shape, inputs ...*ir.Value) *ir.Value {
	y := t.value(shape)
	t.f.Ops = append(t.f.Ops, &ir.Op{Kind: kind, Options: options, Inputs: inputs, Outputs: []*ir.Value{y}})
	return y
}

// like adds an op whose result has the shape of its largest operand.
func (t *transformer) like(kind string, inputs ...*ir.Value) *ir.Value {
	largest := slices.MaxFunc(inputs, func(a, b *ir.Value) int { return a.Shape.Elements() - b.Shape.Elements() })
	return t.op(kind, nil, largest.Shape, inputs...)
}

func (t *transformer) filled(shape ir.Shape, element func(i int) float64) *ir.Value {
	v := t.value(shape)
	v.Tensor = ir.NewTensor(shape, lists.Map(lists.Below(shape.Elements()), func(i int) float32 { return float32(element(i)) }))
	return v
}

func (t *transformer) number(x float64) *ir.Value {
	return t.filled(nil, func(int) float64 { return x })
}

func (t *transformer) normal(size float64, shape ...int) *ir.Value {
	return t.filled(shape, func(int) float64 { return size * t.NormFloat64() })
}

// uneven gives numbers near usual, and a few that are far off.
func (t *transformer) uneven(count int, usual float64) *ir.Value {
	return t.filled(ir.Shape{count}, func(i int) float64 { return usual + 0.1*t.NormFloat64() + map[bool]float64{true: 8}[i%29 == 5] })
}

func (t *transformer) indices(values ...int) *ir.Value {
	return graph.Indices(t.value(nil), "indices", values...)
}

func (t *transformer) reshape(x *ir.Value, shape ...int) *ir.Value {
	y := t.op("RESHAPE", nil, shape, x, t.indices(shape...))
	y.DType = x.DType
	return y
}

func (t *transformer) transpose(x *ir.Value, order ...int) *ir.Value {
	return t.op("TRANSPOSE", nil, lists.Map(order, func(axis int) int { return x.Shape[axis] }), x, t.indices(order...))
}

func (t *transformer) dense(x *ir.Value, outputs int, size float64, bias *ir.Value) *ir.Value {
	weights := t.normal(size/math.Sqrt(float64(graph.Channels(x))), outputs, graph.Channels(x))
	return t.op("FULLY_CONNECTED", ir.Options{"keep_num_dims": true}, ir.Shape{1, tokens, outputs}, x, weights, bias)
}

func (t *transformer) last() *ir.Op { return t.f.Ops[len(t.f.Ops)-1] }
