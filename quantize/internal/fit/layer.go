package fit

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
)

// layer is a convolution or dense layer with integer weights, and the float op that it was lowered from.
type layer struct {
	*ir.Op
	twin *ir.Op
	// expansion is the DEQUANTIZE of weights that the op reads as floats, or nil.
	expansion *ir.Op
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

func (t twins) layer(links graph.Links, op *ir.Op) *layer {
	if len(op.Outputs) != 1 {
		return nil
	}
	twin := t.ops[op.Outputs[0].ID]
	if twin == nil || twin.Kind != op.Kind || graph.Operand(op, ops.Data).Const() {
		return nil
	}
	l := &layer{twin: twin, Op: op, shared: t.shared(graph.Operand(twin, ops.Weights))}
	w := graph.Operand(op, ops.Weights)
	if blocks := links.Source(w, "RESHAPE"); blocks != nil {
		w = blocks.Inputs[0]
	}
	if l.expansion = links.Source(w, "DEQUANTIZE"); l.stored().Quant == nil {
		return nil
	}
	return l
}

func (l *layer) input() *ir.Value { return graph.Operand(l.Op, ops.Data) }

// weights returns those of the float model.
func (l *layer) weights() *ir.Value { return graph.Operand(l.twin, ops.Weights) }

// holder returns the operand that has the integers.
func (l *layer) holder() **ir.Value {
	if l.expansion != nil {
		return &l.expansion.Inputs[0]
	}
	return &l.Inputs[ops.Named(l.Kind).Find(ops.Weights)]
}

func (l *layer) stored() *ir.Value { return *l.holder() }

// dynamic reports whether the layer rounds its input as it runs.
func (l *layer) dynamic() bool { return l.input().Quant == nil && l.expansion == nil }

// bounds gives the least and the greatest integer. Optimized kernels rely on there being no -128, and the dynamic
// one for whole channels on there being no -8.
func (l *layer) bounds() (least, most int) {
	switch w := l.stored(); {
	case w.DType == ir.Int8:
		return -127, 127
	case l.dynamic() && w.Quant.BlockSize == 0:
		return -7, 7
	}
	return -8, 7
}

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
	const strip = 16 // One of the layouts is read across its rows, so a cache line's worth is taken at a time.
	for start := 0; start < count; start += strip {
		for k := range depth {
			for c := start; c < min(start+strip, count); c++ {
				visit(k*count+c, (first+c)*perOutput+k*perInput)
			}
		}
	}
}

// fitLayer solves each group of outputs that share their inputs, and gives the op the results.
func (f *fitter) fitLayer(l *layer, calls []*call) {
	p := l.patches(calls)
	if p.count() < 2 {
		return
	}
	weights, bias := slices.Clone(l.weights().Floats()), make([]float32, l.outputs())
	if original := graph.Operand(l.twin, ops.Bias); original != nil {
		copy(bias, original.Floats())
	}
	scales := slices.Clone(l.stored().Quant.Scales)
	runs := max(len(scales)/l.outputs(), 1)
	methods, width, depth, threads := f.Methods, l.outputs()/p.groups, l.depth(), drive.Threads(f.Runtime)
	methods.Refit, methods.GPTQ = f.Refit && !l.shared, f.GPTQ && !l.shared
	pose := func(group int) *solve.Problem {
		first := group * width
		g := &solve.Problem{
			Methods: methods, Threads: max(threads/p.groups, 1), Rows: p.count(), Width: width,
			Bias: bias[first:][:width], Scales: make([]float32, runs*width), Weights: make([]float32, depth*width),
			Rescalable: len(scales) == len(bias) && l.stored().DType == ir.Int8,
		}
		g.Least, g.Most = l.bounds()
		for i := range g.Scales {
			g.Scales[i] = scales[((first+i%width)*runs+i/width)%len(scales)]
		}
		l.eachWeight(first, width, func(own, stored int) { g.Weights[own] = weights[stored] })
		return g
	}
	keep := func(group int, g *solve.Problem) {
		if l.eachWeight(group*width, width, func(own, stored int) { weights[stored] = g.Weights[own] }); g.Rescalable {
			copy(scales[group*width:], g.Scales)
		}
	}
	if width == 1 && p.groups == p.channels && depth <= solve.WidestBlock && methods.CorrectBias {
		batches := slices.Collect(slices.Chunk(lists.Below(p.groups), solve.Lanes))
		solve.Parallel(threads, len(batches), func(i int) {
			problems := lists.Map(batches[i], pose)
			solve.SolveChannels(problems, p.reader().planes(batches[i][0]))
			for k, g := range problems {
				keep(batches[i][k], g)
			}
		})
	} else {
		solve.Parallel(threads, p.groups, func(group int) {
			g := pose(group)
			g.Inputs, g.Residual = p.reader().columns(group), make([]float32, 0, p.count()*width)
			for _, row := range p.rows {
				g.Residual = append(g.Residual, row.result[group*width:][:width]...)
			}
			if methods.GPTQ && depth > solve.WidestBlock && p.groups == 1 {
				whole := l.manyPatches(calls, f.effort(rowsPerWholeUnknown*depth))
				g.Whole, g.WholeRows = whole.reader().columns(0), whole.count()
			}
			g.Solve()
			keep(group, g)
		})
	}
	l.assign(weights, bias, scales)
}

// assign stores fitted constants, unless they are such that the planned ones are safer.
func (l *layer) assign(weights, bias, scales []float32) {
	w := new(*l.stored())
	w.Quant = new(*w.Quant)
	w.Quant.Scales = scales
	b := l.storedBias(bias, w.Quant)
	if b == nil || !graph.Finite(weights...) {
		return
	}
	if !l.shared {
		w.Tensor = ir.Quantize(w.Type, weights)
	}
	row := ops.Named(l.Kind)
	if *l.holder() = w; l.expansion != nil {
		l.Inputs[row.Find(ops.Weights)] = graph.Constant(w, "expanded", l.weights().Shape, weights...)
	}
	if at := row.Find(ops.Bias); l.Input(at) != nil || slices.ContainsFunc(bias, func(x float32) bool { return x != 0 }) {
		l.Inputs = append(l.Inputs[:at], b)
	}
}

// storedBias returns nil if the accumulator cannot hold the bias.
func (l *layer) storedBias(bias []float32, weights *ir.Quant) *ir.Value {
	b := graph.Constant(l.weights(), "bias", ir.Shape{len(bias)}, bias...)
	if planned := graph.Operand(l.Op, ops.Bias); planned != nil {
		b.Name, b.ID, b.Shape = planned.Name, planned.ID, planned.Shape
	}
	x := l.input()
	if !graph.Finite(bias...) {
		return nil
	} else if x.Quant == nil {
		return b
	}
	b.DType = map[ir.DType]ir.DType{ir.Int8: ir.Int32, ir.Int16: ir.Int64}[x.DType]
	b.Quant = &ir.Quant{Scales: lists.Map(weights.Scales, func(scale float32) float32 { return scale * x.Scale() }), ZeroPoints: weights.ZeroPoints}
	mostSteps := map[ir.DType]float64{ir.Int32: 0x1.8p30, ir.Int64: 0x1p39}[b.DType]
	for c, x := range bias {
		if !(math.Abs(float64(x/b.Quant.Scales[c%len(weights.Scales)])) < mostSteps) {
			return nil
		}
	}
	b.Tensor = ir.Quantize(b.Type, bias)
	return b
}
