package randomgraph

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// DecoderStyle is a kind of language model with a cache, and its size.
type DecoderStyle struct {
	Width, Neurons, Blocks, Vocabulary, Context int
	// Mask is the type of the mask that the caller gives, with the caches laid out as the Hugging Face exporter has them.
	// Without one, the graph looks its mask up, and the caches have their positions before their heads.
	Mask *ir.DType
	// Apart leaves the table to an embedder. Tied has the head share it.
	Apart, Tied bool
	// Recurrent adds to each block a state that is no cache.
	Recurrent bool
}

// DecoderStyles holds the language models that the tests use, by name.
var DecoderStyles = map[string]DecoderStyle{
	"plain":     {64, 256, 2, 96, 200, nil, false, false, false},
	"tied":      {64, 256, 2, 96, 200, new(ir.Float32), false, true, false},
	"embedder":  {64, 256, 2, 96, 200, new(ir.Bool), true, false, false},
	"recurrent": {64, 256, 2, 96, 200, new(ir.Float32), false, false, true},
}

// Billion has the sizes of Llama 3.2 1B, with as many keys and values as queries.
var Billion = DecoderStyle{2048, 8192, 12, 128256, 4096, new(ir.Float32), false, true, false}

// PrefillLength is that of the prefill signature.
const PrefillLength = 8

const headSize = 16

type decoder struct {
	*transformer
	DecoderStyle
	weights   map[string]ir.Tensor
	signature ir.Signature
	length    int
}

// Decoder returns a language model with random weights and large outliers, and its embedder if that is apart.
// Unless it is tied, it counts: the likeliest token is mostly the one whose id follows that of the last.
func Decoder(style DecoderStyle) (model, embedder *ir.Module) {
	d := &decoder{transformer: &transformer{Style: Style{RMS: true}, Rand: rand.New(rand.NewPCG(3, 4)), m: &ir.Module{}}, DecoderStyle: style, weights: map[string]ir.Tensor{}}
	d.entry(fmt.Sprint("prefill_", PrefillLength), PrefillLength, d.body)
	d.entry("decode", 1, d.body)
	if model = d.m; style.Apart {
		d.m = &ir.Module{}
		d.entry("embedder", 1, func() { d.output("embeddings", d.embed(d.port("token_ids", ir.Int32, 1, 1))) })
		embedder = d.m
	}
	return model, embedder
}

func (d *decoder) entry(key string, length int, body func()) {
	d.f, d.length = &ir.Func{Name: key}, length
	d.signature, d.m.Funcs = ir.Signature{Key: key, Func: d.f}, slices.Insert(d.m.Funcs, len(d.m.Signatures), d.f)
	body()
	graph.Prune(d.f)
	d.m.Signatures = append(d.m.Signatures, d.signature)
	d.m.Funcs = graph.Reachable(graph.Roots(d.m)...)
}

func (d *decoder) port(name string, dtype ir.DType, shape ...int) *ir.Value {
	v := d.value(shape)
	d.signature.Inputs = append(d.signature.Inputs, ir.Port{Name: name, Index: len(d.f.Inputs)})
	v.Name, v.DType, d.f.Inputs = d.f.Name+"_"+name, dtype, append(d.f.Inputs, v)
	return v
}

func (d *decoder) output(name string, v *ir.Value) {
	d.signature.Outputs, d.f.Outputs = append(d.signature.Outputs, ir.Port{Name: name, Index: len(d.f.Outputs)}), append(d.f.Outputs, v)
}

// shared returns the same bytes to each signature.
func (d *decoder) shared(name string, size float64, shape ...int) *ir.Value {
	if d.weights[name].Data == nil {
		values := make([]float32, ir.Shape(shape).Elements())
		for i := range values {
			values[i] = float32(size * d.NormFloat64())
		}
		d.weights[name] = ir.NewTensor(shape, values)
	}
	return &ir.Value{Name: name, Tensor: d.weights[name]}
}

func (d *decoder) layer(name string, x *ir.Value, outputs int, size float64) *ir.Value {
	depth := graph.Channels(x)
	weights := d.shared(name, size/math.Sqrt(float64(depth)), outputs, depth)
	return d.op("FULLY_CONNECTED", ir.Options{"keep_num_dims": true}, ir.Shape{1, d.length, outputs}, x, weights, nil)
}

func (d *decoder) table() *ir.Value { return d.shared("table", 1, d.Vocabulary, d.Width) }

func (d *decoder) embed(tokens *ir.Value) *ir.Value {
	return d.reshape(d.op("EMBEDDING_LOOKUP", nil, ir.Shape{d.length, d.Width}, d.reshape(tokens, d.length), d.table()), 1, d.length, d.Width)
}

func (d *decoder) body() {
	var x, mask *ir.Value
	if d.Apart {
		x = d.port("embeddings", ir.Float32, 1, d.length, d.Width)
	} else {
		x = d.embed(d.port("tokens", ir.Int32, 1, d.length))
	}
	positions, square := d.port("input_pos", ir.Int32, d.length), ir.Shape{d.Context, d.Context}
	if d.Mask == nil {
		causal := d.filled(square, func(i int) float64 { return map[bool]float64{true: math.Inf(-1)}[i%d.Context > i/d.Context] })
		mask = d.reshape(d.op("GATHER", nil, ir.Shape{d.length, d.Context}, causal, positions), 1, 1, d.length, d.Context)
	} else if mask = d.port("mask", *d.Mask, 1, 1, d.length, d.Context); *d.Mask == ir.Bool {
		mask = d.like("SELECT_V2", mask, d.number(0), d.number(-1e30))
	}
	// A few channels stand out in what the layers read.
	gains := d.filled(ir.Shape{d.Width}, func(i int) float64 { return map[bool]float64{false: 0.2, true: 6}[i%29 == 5] })
	for block := range d.Blocks {
		if d.Recurrent {
			x = d.recur(block, x)
		}
		x = d.like("ADD", x, d.attend(block, d.norm(x, gains, nil), positions, mask))
		normed := d.norm(x, gains, nil)
		gate := d.layer(fmt.Sprint("gate", block), normed, d.Neurons, 1)
		gated := d.like("MUL", d.like("MUL", gate, d.like("LOGISTIC", gate)), d.layer(fmt.Sprint("up", block), normed, d.Neurons, 1))
		x = d.like("ADD", x, d.layer(fmt.Sprint("down", block), gated, d.Width, 0.4))
	}
	if d.length == 1 {
		head := d.table()
		if rows := head.Floats(); !d.Tied {
			head = &ir.Value{Name: "head", Tensor: ir.NewTensor(head.Shape, slices.Concat(rows[len(rows)-d.Width:], rows[:len(rows)-d.Width]))}
		}
		normed := d.norm(x, d.number(8/float64(d.Width)), nil)
		d.output("logits", d.op("FULLY_CONNECTED", ir.Options{"keep_num_dims": true}, ir.Shape{1, 1, d.Vocabulary}, normed, head, nil))
	}
}

// recur adds a part of the sum of all tokens so far.
func (d *decoder) recur(block int, x *ir.Value) *ir.Value {
	name := fmt.Sprint("kv_cache_c_", block)
	state := d.port(name, ir.Float32, 1, 1, d.Width)
	sums := d.like("ADD", d.op("CUMSUM", nil, x.Shape, x, graph.Constant(x, "axis", nil, int32(1))), state)
	d.output(name, d.op("SLICE", nil, state.Shape, sums, d.indices(0, d.length-1, 0), d.indices(state.Shape...)))
	return d.like("ADD", x, d.like("MUL", sums, d.number(0.02)))
}

func (d *decoder) attend(block int, x, positions, mask *ir.Value) *ir.Value {
	heads, size := min(d.Width/headSize, 32), max(headSize, d.Width/32)
	project := func(name string) *ir.Value {
		return d.reshape(d.layer(fmt.Sprint(name, block), x, d.Width, 0.7), 1, d.length, heads, size)
	}
	first := d.op("SLICE", nil, ir.Shape{1}, positions, d.indices(0), d.indices(1))
	first.DType = ir.Int32
	// cache returns all entries in the order of axes [1, heads, positions, size], or with the last two swapped.
	cache := func(name string, order ...int) *ir.Value {
		entries, port := project(name), fmt.Sprintf("kv_cache_%s_%d", name, block)
		axis := 1
		if d.Mask != nil {
			entries, axis = d.transpose(entries, order...), slices.Index(order, 1)
		}
		shape, starts := slices.Clone(entries.Shape), []*ir.Value{d.indices(0), d.indices(0), d.indices(0), d.indices(0)}
		shape[axis], starts[axis] = d.Context, first
		start := d.op("CONCATENATION", nil, ir.Shape{4}, starts...)
		start.DType = ir.Int32
		updated := d.op("DYNAMIC_UPDATE_SLICE", nil, shape, d.port(port, ir.Float32, shape...), entries, start)
		if d.output(port, updated); d.Mask == nil {
			return d.transpose(updated, order...)
		}
		return updated
	}
	queries, keys, values := d.transpose(project("q"), 0, 2, 1, 3), cache("k", 0, 2, 1, 3), cache("v", 0, 2, 3, 1)
	scores := d.op("BATCH_MATMUL", ir.Options{"adj_y": true}, ir.Shape{1, heads, d.length, d.Context}, queries, keys)
	weights := d.op("SOFTMAX", ir.Options{"beta": float32(1)}, scores.Shape, d.like("ADD", scores, mask))
	context := d.op("BATCH_MATMUL", ir.Options{"adj_y": true}, queries.Shape, weights, values)
	return d.layer(fmt.Sprint("out", block), d.reshape(d.transpose(context, 0, 2, 1, 3), x.Shape...), d.Width, 0.4)
}

// Texts returns rows of random tokens for a decoder.
func (s DecoderStyle) Texts(count, length int) ir.Tensor {
	random, tokens := rand.New(rand.NewPCG(5, 6)), make([]int32, count*length)
	for i := range tokens {
		tokens[i] = random.Int32N(int32(s.Vocabulary))
	}
	return ir.NewTensor(ir.Shape{count, length}, tokens)
}
