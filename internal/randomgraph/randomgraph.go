// Package randomgraph makes valid float modules at random, with samples and options, for property tests.
//
// Every activation has the shape [1, height, width, channels], so that any op can follow any other.
package randomgraph

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// Graph is a module with one signature, and samples for it by input name.
type Graph struct {
	Module  *ir.Module
	Samples map[string]ir.Tensor
	// Degenerate says that weights and samples may be zero, constant, tiny or huge.
	Degenerate bool
}

// Small is a number of ops at which a graph is quick to check and to read.
const Small = 14

const samples = 12

type generator struct {
	*rand.Rand
	Graph
	// initializer gives the variables their first values.
	initializer *ir.Func
	names       int
}

// builder fills one function.
type builder struct {
	*generator
	f *ir.Func
	// pool holds the activations that further ops may read.
	pool  []*ir.Value
	depth int
}

// New returns the graph of a seed, which has about the given number of ops. Odd seeds give degenerate graphs.
func New(seed uint64, ops int) Graph {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.Graph = Graph{Module: &ir.Module{}, Samples: map[string]ir.Tensor{}, Degenerate: seed%2 == 1}
	b := g.function(0)
	signature := ir.Signature{Key: "serving_default", Func: b.f}
	for i := range 1 + g.IntN(2) {
		v := b.input(ir.Float32, ir.Shape{1, oneOf(g, 1, 2, 4), oneOf(g, 2, 3, 4), oneOf(g, 1, 3, 4, 8, 32)})
		signature.Inputs = append(signature.Inputs, ir.Port{Name: v.Name, Index: i})
		g.Samples[v.Name] = g.numbers(slices.Insert(slices.Clone(v.Shape), 0, samples), 3)
	}
	for made := 0; made < ops; {
		before := len(b.f.Ops)
		b.grow(1)
		made += len(b.f.Ops) - before
	}
	b.chooseOutputs()
	for i := range b.f.Outputs {
		signature.Outputs = append(signature.Outputs, ir.Port{Name: fmt.Sprint("y", i), Index: i})
	}
	if g.initializer != nil {
		b.f.Ops = slices.Insert(b.f.Ops, 0, &ir.Op{Kind: "CALL_ONCE", Calls: []*ir.Func{g.initializer}})
	}
	g.Module.Signatures = []ir.Signature{signature}
	return g.Graph
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) name() string {
	g.names++
	return fmt.Sprint("v", g.names)
}

func (g *generator) function(depth int) *builder {
	f := &ir.Func{Name: g.name()}
	g.Module.Funcs = append(g.Module.Funcs, f)
	return &builder{generator: g, f: f, depth: depth}
}

func (g *generator) value(dtype ir.DType, shape ir.Shape) *ir.Value {
	return &ir.Value{Name: g.name(), Tensor: ir.Tensor{Type: ir.Type{DType: dtype, Shape: shape}}}
}

func (g *generator) constant(t ir.Tensor) *ir.Value { return &ir.Value{Name: g.name(), Tensor: t} }

func (g *generator) number(x float32) *ir.Value { return g.constant(ir.NewTensor(nil, []float32{x})) }

func (g *generator) index(i int) *ir.Value { return g.constant(ir.NewTensor(nil, []int32{int32(i)})) }

func (g *generator) indices(shape ir.Shape, list ...int) *ir.Value {
	elements := make([]int32, len(list))
	for i, x := range list {
		elements[i] = int32(x)
	}
	return g.constant(ir.NewTensor(shape, elements))
}

func (g *generator) list(list ...int) *ir.Value { return g.indices(ir.Shape{len(list)}, list...) }

// weights returns a constant whose sums over fanIn products keep the size of their input.
func (g *generator) weights(fanIn int, shape ...int) *ir.Value {
	return g.constant(g.numbers(shape, math.Sqrt(3/float64(fanIn))))
}

// numbers draws from −size to size. In a degenerate graph it may spoil all of them, or the first row.
func (g *generator) numbers(shape ir.Shape, size float64) ir.Tensor {
	elements := make([]float32, shape.Elements())
	for i := range elements {
		elements[i] = float32(size * (2*g.Float64() - 1))
	}
	if g.Degenerate && g.oneIn(4) {
		spoiled := elements[:oneOf(g, len(elements), len(elements)/shape[0])]
		factor, offset := oneOf[float32](g, 0, 0, 1e-30, 1e-12, 1e-5, 1e3, 1e10, 1e30), oneOf[float32](g, 0, 0, 0, 0, 1, -500)
		for i := range spoiled {
			spoiled[i] = spoiled[i]*factor + offset
		}
	}
	return ir.NewTensor(shape, elements)
}

func (b *builder) input(dtype ir.DType, shape ir.Shape) *ir.Value {
	v := b.value(dtype, shape)
	b.f.Inputs = append(b.f.Inputs, v)
	if dtype == ir.Float32 {
		b.pool = append(b.pool, v)
	}
	return v
}

// emit adds an op with the given outputs, and returns it.
func (b *builder) emit(kind string, options ir.Options, inputs []*ir.Value, outputs ...*ir.Value) *ir.Op {
	op := &ir.Op{Kind: kind, Options: options, Inputs: inputs, Outputs: outputs}
	b.f.Ops = append(b.f.Ops, op)
	return op
}

// op adds an op with one float output, and returns that.
func (b *builder) op(kind string, shape ir.Shape, options ir.Options, inputs ...*ir.Value) *ir.Value {
	return b.emit(kind, options, inputs, b.value(ir.Float32, shape)).Outputs[0]
}

// grow applies n moves, mostly to recent values.
func (b *builder) grow(n int) {
	for range n {
		x := b.pool[len(b.pool)-1]
		if b.oneIn(4) {
			x = b.recent()
		}
		if y := oneOf(b.generator, moves...)(b, x); y != nil {
			b.pool = append(b.pool, y)
		}
	}
}

func (b *builder) recent() *ir.Value { return oneOf(b.generator, b.pool[max(len(b.pool)-8, 0):]...) }

// like returns a recent activation, brought to the shape of x.
func (b *builder) like(x *ir.Value) *ir.Value {
	v := b.recent()
	if v.Shape[3] != x.Shape[3] {
		v = b.dense(v, x.Shape[3])
	}
	if !slices.Equal(v.Shape, x.Shape) {
		v = b.op("RESIZE_NEAREST_NEIGHBOR", x.Shape, nil, v, b.list(x.Shape[1], x.Shape[2]))
	}
	return v
}

// chooseOutputs returns the values that nothing reads, and at times an input, a constant, or a value twice.
func (b *builder) chooseOutputs() {
	read := map[*ir.Value]bool{}
	for _, op := range b.f.Ops {
		for _, v := range op.Inputs {
			read[v] = true
		}
	}
	b.f.Outputs = slices.DeleteFunc(slices.Clone(b.pool), func(v *ir.Value) bool { return read[v] })
	for _, v := range []*ir.Value{b.recent(), b.pool[len(b.pool)-1], b.pool[0], b.weights(1, 1, 3)} {
		if b.oneIn(8) || len(b.f.Outputs) == 0 {
			b.f.Outputs = append(b.f.Outputs, v)
		}
	}
}
