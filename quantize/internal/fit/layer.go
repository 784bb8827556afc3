package fit

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
)

// layer is an integer convolution or dense layer, with the float op that it was lowered from.
type layer struct {
	*ir.Op
	twin *ir.Op
	// shared says that other ops have the same weights, which are stored once only as long as they stay equal.
	shared bool
}

// twins finds float ops by the ID of their output.
type twins struct {
	ops    map[int]*ir.Op
	shared func(weights *ir.Value) bool
}

func findTwins(float *ir.Module) twins {
	t := twins{map[int]*ir.Op{}, graph.SharedWeights(float)}
	for _, op := range graph.Ops(float) {
		if ops.Named(op.Kind).Has(ops.PerChannel|ops.Int8) && graph.IsFloatConstant(graph.Operand(op, ops.Weights)) {
			t.ops[op.Outputs[0].ID] = op
		}
	}
	return t
}

func (t twins) layer(op *ir.Op) *layer {
	if len(op.Outputs) != 1 || op.Outputs[0].Quant == nil {
		return nil
	}
	twin := t.ops[op.Outputs[0].ID]
	if twin == nil || twin.Kind != op.Kind || graph.Operand(op, ops.Data).Const() {
		return nil
	}
	return &layer{op, twin, t.shared(graph.Operand(twin, ops.Weights))}
}

func (l *layer) input() *ir.Value { return graph.Operand(l.Op, ops.Data) }

func (l *layer) weights() *ir.Value { return graph.Operand(l.Op, ops.Weights) }

func (l *layer) outputs() int { return l.weights().Shape[ops.Named(l.Kind).WeightAxis] }

// depth is the number of weights of one output.
func (l *layer) depth() int { return l.weights().Shape.Elements() / l.outputs() }

// eachWeight visits the weights of count outputs from first on, with their index in a [depth, count] matrix and in
// the layer's own layout.
func (l *layer) eachWeight(first, count int, visit func(own, stored int)) {
	depth := l.depth()
	perOutput, perInput := depth, 1
	if l.Kind == "DEPTHWISE_CONV_2D" {
		perOutput, perInput = 1, l.outputs()
	}
	for c := range count {
		for k := range depth {
			visit(k*count+c, (first+c)*perOutput+k*perInput)
		}
	}
}

// fitLayer solves each group of outputs that share their inputs, and gives the op the results.
func (f *fitter) fitLayer(l *layer, calls []*call) {
	p := l.patches(calls)
	if p.count() < 2 {
		return
	}
	weights := slices.Clone(graph.Operand(l.twin, ops.Weights).Floats())
	bias, scales := make([]float32, l.outputs()), make([]float32, l.outputs())
	if original := graph.Operand(l.twin, ops.Bias); original != nil {
		copy(bias, original.Floats())
	}
	planned := l.weights().Quant.Scales
	for c := range scales {
		scales[c] = planned[c%len(planned)]
	}
	methods, width, depth, threads := f.Methods, l.outputs()/p.groups, l.depth(), drive.Threads(f.Runtime)
	methods.Refit, methods.GPTQ = f.Refit && !l.shared, f.GPTQ && !l.shared
	fitGroup := func(group int, inputs func(start, end int) []float32) {
		first := group * width
		g := &solve.Problem{
			Methods: methods, Threads: max(threads/p.groups, 1), Inputs: inputs, Rows: p.count(), Width: width,
			Bias: bias[first:][:width], Scales: scales[first:][:width], Weights: make([]float32, depth*width),
			Residual: make([]float32, 0, p.count()*width),
			DType:    l.weights().DType, Rescalable: len(planned) == len(scales) && l.weights().DType == ir.Int8,
		}
		for _, row := range p.rows {
			g.Residual = append(g.Residual, row.result[first:][:width]...)
		}
		l.eachWeight(first, width, func(own, stored int) { g.Weights[own] = weights[stored] })
		g.Solve()
		l.eachWeight(first, width, func(own, stored int) { weights[stored] = g.Weights[own] })
	}
	together := 1
	if p.groups == p.channels && depth <= solve.WidestBlock {
		together = 16
	}
	solve.Parallel(threads, (p.groups+together-1)/together, func(i int) {
		first := i * together
		if together == 1 {
			fitGroup(first, func(start, end int) []float32 { return p.gather(first, 1, start, end)[0] })
			return
		}
		for g, x := range p.gather(first, min(together, p.groups-first), 0, depth) {
			fitGroup(first+g, func(int, int) []float32 { return x })
		}
	})
	l.assign(weights, bias, scales[:len(planned)])
}

// assign stores fitted constants, unless they are such that the planned ones are safer.
func (l *layer) assign(weights, bias, scales []float32) {
	row := ops.Named(l.Kind)
	w, b := new(*l.weights()), &ir.Value{Name: l.weights().Name + "/bias"}
	b.DType, b.Shape = map[ir.DType]ir.DType{ir.Int8: ir.Int32, ir.Int16: ir.Int64}[l.input().DType], ir.Shape{len(bias)}
	if planned := graph.Operand(l.Op, ops.Bias); planned != nil {
		b = new(*planned)
	}
	w.Quant = &ir.Quant{Scales: scales, ZeroPoints: w.Quant.ZeroPoints, Axis: w.Quant.Axis}
	b.Quant = &ir.Quant{Scales: slices.Clone(scales), ZeroPoints: w.Quant.ZeroPoints}
	for c := range scales {
		b.Quant.Scales[c] *= l.input().Scale()
	}
	mostSteps := map[ir.DType]float64{ir.Int32: 0x1.8p30, ir.Int64: 0x1p39}[b.DType]
	for c, x := range bias {
		if !(math.Abs(float64(x/b.Quant.Scales[c%len(scales)])) < mostSteps) {
			return
		}
	}
	if !graph.Finite(weights...) {
		return
	}
	w.Tensor, b.Tensor = ir.Quantize(w.Type, weights), ir.Quantize(b.Type, bias)
	l.Inputs[row.Find(ops.Weights)] = w
	if at := row.Find(ops.Bias); l.Input(at) != nil || slices.ContainsFunc(bias, func(x float32) bool { return x != 0 }) {
		l.Inputs = append(l.Inputs[:at], b)
	}
}
