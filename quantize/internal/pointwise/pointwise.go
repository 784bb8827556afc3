// Package pointwise finds chains of elementwise ops that make one value out of another, and tells what they compute.
package pointwise

import (
	"context"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// longest is enough for the polynomials with which exporters spell erf.
const longest = 32

var elementwise = lists.Set(strings.Fields(`ABS ADD CAST CEIL COS DIV ELU EQUAL EXP FLOOR FLOOR_DIV FLOOR_MOD GELU GREATER GREATER_EQUAL
	HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAXIMUM MINIMUM MUL NOT_EQUAL POW RELU RELU6
	RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SELECT SELECT_V2 SIGN SIN SQRT SQUARED_DIFFERENCE SUB TANH`)...)

// Chain is some ops that read nothing but Root, constants and each other's results. Only the last one's result is read elsewhere.
type Chain struct {
	Root *ir.Value
	Ops  []*ir.Op
	// Shape is that of the constants which are not uniform, or nil if all are.
	Shape ir.Shape
}

// Finder finds the chains of one function. It does not follow the ops that are added later.
type Finder struct {
	links graph.Links
	order map[*ir.Op]int
}

// In returns the finder for f, which has the given links.
func In(f *ir.Func, links graph.Links) Finder {
	order := map[*ir.Op]int{}
	for i, op := range f.Ops {
		order[op] = i + 1
	}
	return Finder{links, order}
}

// EndingAt lists, from short to long, the chains of floats that end with op.
func (f Finder) EndingAt(op *ir.Op) (chains []Chain) {
	var c Chain
	var open []*ir.Value
	for len(c.Ops) < longest && f.order[op] > 0 && elementwise[op.Kind] && c.take(op, f.links) {
		open = slices.DeleteFunc(slices.Concat(open, op.Inputs), func(v *ir.Value) bool { return v.Const() || v == op.Outputs[0] })
		if len(open) == 0 {
			break
		}
		c.Root = slices.MaxFunc(open, func(a, b *ir.Value) int { return f.order[f.links.Producer[a]] - f.order[f.links.Producer[b]] })
		alone := !slices.ContainsFunc(open, func(v *ir.Value) bool { return v != c.Root })
		if alone && graph.IsFloat(c.Root) && !c.Root.State && graph.IsFloat(c.Result()) && slices.Equal(c.Root.Shape, c.Result().Shape) {
			chains = append(chains, c)
		}
		op = f.links.Producer[c.Root]
	}
	return chains
}

// take puts op at the chain's start, and reports whether that is still a chain.
func (c *Chain) take(op *ir.Op, links graph.Links) bool {
	outside := func(use graph.Use) bool { return !slices.Contains(c.Ops, use.Op) }
	if len(c.Ops) > 0 && slices.ContainsFunc(links.Uses[op.Outputs[0]], outside) {
		return false
	}
	c.Ops = append([]*ir.Op{op}, c.Ops...)
	for _, v := range op.Inputs {
		if !v.Const() {
			continue
		}
		if !graph.IsFloatConstant(v) || !graph.Fits(v, c.Result()) {
			return false
		}
		if _, uniform := graph.Uniform(v); !uniform {
			shape := v.Shape[slices.IndexFunc(v.Shape, func(size int) bool { return size > 1 }):]
			if c.Shape != nil && !slices.Equal(c.Shape, shape) {
				return false
			}
			c.Shape = shape
		}
	}
	return true
}

// Result is the value that the chain makes.
func (c Chain) Result() *ir.Value { return c.Ops[len(c.Ops)-1].Outputs[0] }

// Has reports whether one of the ops is of a kind.
func (c Chain) Has(kind string) bool {
	return slices.ContainsFunc(c.Ops, func(op *ir.Op) bool { return op.Kind == kind })
}

// At gives, for each point in turn, a result for each element of Shape. It returns nil if the ops cannot run.
func (c Chain) At(points []float32) []float32 {
	width := c.Shape.Elements()
	shape, twins := ir.Shape{len(points), width}, map[*ir.Value]*ir.Value{}
	twin := func(v *ir.Value) *ir.Value {
		if number, uniform := graph.Uniform(v); uniform {
			return graph.Constant(v, "", nil, number)
		} else if v.Const() {
			return graph.Constant(v, "", ir.Shape{width}, v.Floats()...)
		} else if twins[v] == nil {
			twins[v] = &ir.Value{Tensor: ir.Tensor{Type: ir.Type{DType: v.DType, Shape: shape}}}
		}
		return twins[v]
	}
	f := &ir.Func{Inputs: []*ir.Value{twin(c.Root)}, Outputs: []*ir.Value{twin(c.Result())}}
	for _, op := range c.Ops {
		kind := op.Kind
		if kind == "SELECT" { // It does not broadcast.
			kind = "SELECT_V2"
		}
		f.Ops = append(f.Ops, &ir.Op{Kind: kind, Options: op.Options, Inputs: lists.Map(op.Inputs, twin), Outputs: lists.Map(op.Outputs, twin)})
	}
	program, err := runtime.Compile(&ir.Module{Funcs: []*ir.Func{f}}, runtime.Options{Threads: 1})
	if err != nil {
		return nil
	}
	var x []float32
	for _, point := range points {
		x = append(x, slices.Repeat([]float32{point}, width)...)
	}
	results, err := program.NewInstance().Run(context.Background(), f, []ir.Tensor{ir.NewTensor(shape, x)})
	if err != nil {
		return nil
	}
	return slices.Clone(results[0].Floats())
}
