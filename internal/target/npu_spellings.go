package target

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// stage is what the output stage does to each element.
type stage int

const (
	rescaling stage = iota + 1
	clamping
	lookingUp
	multiplying
	adding
	dividing
)

var stages = byKind(map[string]stage{
	`ABS CAST EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_NOT LOGICAL_OR MAXIMUM MINIMUM NOT_EQUAL QUANTIZE
		SELECT SELECT_V2`: rescaling,
	"RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1":                        clamping,
	"ELU EXP GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC RSQRT TANH": lookingUp,
	"MUL PRELU": multiplying, "ADD NEG SUB": adding, "DIV": dividing,
})

// spellings gives the passes of the other ops. One that is not listed is a copy.
var spellings = byKind(map[string]func(layout, *ir.Op) []pass{
	"AVERAGE_POOL_2D MAX_POOL_2D":            layout.pool,
	convolutions:                             layout.convolve,
	"BATCH_MATMUL FULLY_CONNECTED":           layout.product,
	"ARG_MAX MEAN REDUCE_MAX REDUCE_MIN SUM": layout.reduce,
	"SOFTMAX SQUARED_DIFFERENCE":             layout.composite,
	resizes:                                  layout.resize,
	"GATHER":                                 layout.gather,
	"VAR_HANDLE":                             func(layout, *ir.Op) []pass { return nil },
	"ASSIGN_VARIABLE READ_VARIABLE":          layout.variable,
	"TRANSPOSE":                              layout.transpose,
	"CONCATENATION PACK":                     layout.join,
	"PAD PADV2":                              layout.pad,
	ops.SequenceLSTM:                         layout.lstm,
	"EXPAND_DIMS RESHAPE SLICE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE UNPACK": layout.view,
})

func (l layout) tensor(v *ir.Value) tensor {
	return tensor{volumeOf(v), max(1, float64(v.DType.Bits()/8)), l.plain[v] || v.Const(), l.fused[v], l.far[v] || v.Const()}
}

func (l layout) passes(op *ir.Op) []pass {
	if stages[op.Kind] != 0 {
		return l.elementwise(op)
	}
	spell := spellings[op.Kind]
	if spell == nil {
		return l.copied(op)
	}
	passes := spell(l, op)
	if activatesApart(op) {
		p := l.pass(pooling, op.Outputs[0], op.Outputs[0])
		p.in, p.out = p.in.flat(), p.out.flat()
		passes = append(passes, p)
	}
	return passes
}

func (l layout) pass(unit unit, x, y *ir.Value) pass {
	in, one := l.tensor(x), volume{1, 1, 1}
	return pass{unit: unit, in: in, out: l.tensor(y), window: one, stride: one, perElement: l.perElement[rescaling][in.wide()], times: 1}
}

// pooled reports whether an op on each element runs as a pool of one cell, in a pass of its own.
func pooled(op *ir.Op) bool {
	return op.Kind == "QUANTIZE" || op.Kind == "CAST" || (op.Kind == "LOGISTIC" || op.Kind == "TANH") && op.Inputs[0].DType == ir.Int16
}

func (l layout) elementwise(op *ir.Op) []pass {
	p, stage := l.pass(elementwise, op.Inputs[0], op.Outputs[0]), stages[op.Kind]
	p.perElement = max(p.perElement, l.perElement[stage][p.in.wide()])
	if flattened(op) {
		p.in, p.out = p.in.flat(), p.out.flat()
	}
	if stage == lookingUp && (l.second || !pooled(op)) {
		p.table = [2]float64{256, 2048}[p.in.wide()]
	}
	if pooled(op) || len(op.Inputs) == 1 && stage != adding && !p.in.fused && op.Kind != "ABS" {
		p.unit = pooling
		return []pass{p}
	}
	broadcasts := 0
	for _, v := range op.Inputs {
		operand := l.tensor(v)
		if broadcast(v, op) {
			broadcasts++
		}
		if operand.size() > 1 && (!l.second || !broadcast(v, op)) {
			operand.volume = p.out.volume
		}
		p.others = append(p.others, operand)
	}
	if broadcasts > 1 && !l.second { // One operand is first added to zeros of the full size.
		p.times = 3
	}
	return []pass{p}
}

// copied runs the data through a pool of one cell.
func (l layout) copied(op *ir.Op) (passes []pass) {
	for _, y := range op.Outputs {
		p := l.pass(pooling, y, y)
		if x := data(op); x != nil && !x.Const() {
			p.in.plain, p.in.far = l.plain[x], l.far[x]
		}
		passes = append(passes, p)
	}
	return passes
}

// view is free if the NPU can read or write a tensor where it lies.
func (l layout) view(op *ir.Op) []pass {
	from := l.Producer[data(op)]
	leaves := func(v *ir.Value) bool {
		return slices.ContainsFunc(l.Uses[v], func(u graph.Use) bool { return u.Op == nil || l.off[u.Op] })
	}
	if !reshapes(op) && slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return l.plain[v] }) ||
		slices.ContainsFunc(op.Outputs, leaves) && (from == nil || l.off[from]) {
		return l.copied(op)
	}
	return nil
}

// join copies the parts that cannot be written in their places at once.
func (l layout) join(op *ir.Op) (passes []pass) {
	for _, v := range op.Inputs {
		if from := l.Producer[v]; from == nil || l.off[from] || l.OnlyUser(v) == nil || !l.carries(from) {
			p := l.pass(pooling, v, op.Outputs[0])
			p.out.volume = p.in.volume
			passes = append(passes, p)
		}
	}
	return passes
}

// pad is free before a window, which can do its own padding. Elsewhere the data are copied, and a constant for the border.
func (l layout) pad(op *ir.Op) []pass {
	next := l.OnlyUser(op.Outputs[0])
	if op.Kind == "PAD" && next != nil && striped(next) && stages[next.Kind] == 0 && next.Text("padding") == "VALID" &&
		graph.Channels(op.Inputs[0]) == graph.Channels(op.Outputs[0]) {
		return nil
	}
	p := l.pass(pooling, op.Inputs[0], op.Outputs[0])
	border := p
	if added := p.out.c - p.in.c; added > 0 {
		border.out.c = added
	} else {
		border.out.volume = volume{1, max(1, p.out.h*p.out.w-p.in.h*p.in.w), p.out.c}
	}
	p.out.volume, border.in = p.in.volume, tensor{volume: border.out.volume, bytes: p.in.bytes, plain: true, far: true}
	return []pass{p, border}
}

func (l layout) pool(op *ir.Op) []pass {
	p := l.pass(pooling, op.Inputs[0], op.Outputs[0])
	p.window, p.stride = sides(op.Int("filter_height"), op.Int("filter_width")), sides(op.Int("stride_h"), op.Int("stride_w"))
	return []pass{p.withShortStrides()}
}

func (l layout) convolve(op *ir.Op) []pass {
	p, filter := l.pass(convolution, data(op), op.Outputs[0]), weights(op)
	_, h, w, depth := nhwc(filter)
	p.window, p.weights = sides(h, w), compressedBytes(filter)
	stride, dilation := sides(op.Int("stride_h"), op.Int("stride_w")), sides(op.Int("dilation_h_factor"), op.Int("dilation_w_factor"))
	switch {
	case op.Kind == "TRANSPOSE_CONV" && l.second:
		p = p.interleaved(stride)
		p.window, p.weights = p.window.count(stride), p.weights/stride.size()
	case op.Kind == "TRANSPOSE_CONV": // The input is spread out with zeros.
		p.in.h, p.in.w = p.out.h, p.out.w
	case max(dilation.h, dilation.w) > 2:
		p = p.interleaved(dilation)
	default:
		p.stride = stride
	}
	groups := max(1, math.Floor(p.in.c/float64(max(depth, 1))))
	if op.Kind == "DEPTHWISE_CONV_2D" && p.in.c > 1 {
		p.unit, groups = depthwise, math.Ceil(p.out.c/p.in.c)
	} else {
		p.in.c = math.Ceil(p.in.c / groups)
	}
	p.times, p.out.c, p.weights = p.times*groups, math.Ceil(p.out.c/groups), p.weights/groups
	return []pass{p.withShortStrides()}
}

// product is a convolution of one cell, over rows that are folded into a rectangle.
func (l layout) product(op *ir.Op) []pass {
	p, right := l.pass(convolution, op.Inputs[0], op.Outputs[0]), op.Inputs[1]
	p.in.c = max(1, float64(graph.MultiplyAdds(op))/p.out.size())
	p.times = max(1, math.Round(volumeOf(right).size()/(p.in.c*p.out.c)))
	rows := math.Ceil(p.out.h * p.out.w / p.times)
	p.out.h = 1
	switch {
	case right.Const() && p.times == 1:
		for p.out.h = min(math.Floor(math.Sqrt(rows)), 64); math.Mod(rows, p.out.h) != 0; {
			p.out.h--
		}
		p.weights = compressedBytes(right)
	case l.second:
		p.others = []tensor{l.tensor(right)}
		p.others[0].volume = volume{1, p.out.c, p.in.c}
	default: // For each column, an elementwise product and a sum.
		p.unit, p.fixed, p.perElement, p.out.plain = elementwise, 4*l.sram.latency*p.out.c, p.in.c, true
	}
	p.out.w = rows / p.out.h
	p.in.h, p.in.w = p.out.h, p.out.w
	return []pass{p}
}

// reduce is a window over the axes that go. Channels that go are first seen as a row of cells.
func (l layout) reduce(op *ir.Op) []pass {
	p := l.pass(pooling, op.Inputs[0], op.Outputs[0])
	cells := max(1, math.Round(p.in.size()/p.out.size()))
	if op.Kind == "MEAN" || op.Kind == "SUM" {
		p.unit, p.weights = depthwise, 1 // Ones, which take next to no room.
	}
	if slices.Contains(axes(op), len(op.Inputs[0].Shape)-1) {
		if op.Kind == "SUM" {
			p.unit, p.weights, p.in.volume, p.out.volume = convolution, 0, volume{1, p.out.size(), cells}, volume{1, p.out.size(), 1}
			return []pass{p}
		}
		p.out.volume, p.in.plain = volume{p.out.size(), 1, 1}, true
	} else {
		p.out.volume = volume{math.Ceil(p.out.size() / p.in.c), 1, p.in.c}
	}
	p.in.volume, p.window.w = volume{p.out.h, cells, p.out.c}, cells
	return []pass{p}
}

func (l layout) composite(op *ir.Op) []pass {
	p := l.pass(elementwise, op.Inputs[0], op.Outputs[0])
	p.fixed, p.perElement, p.out.plain = l.composites[op.Kind].fixed, l.composites[op.Kind].perElement[p.in.wide()], true
	return []pass{p}
}

func (l layout) resize(op *ir.Op) []pass {
	p := l.pass(pooling, op.Outputs[0], op.Outputs[0])
	if l.second {
		p.unit, p.others = elementwise, []tensor{l.tensor(op.Inputs[0])}
	} else if op.Kind == "RESIZE_BILINEAR" {
		p.window, p.times = sides(2, 2), 2 // The edges are padded first, and the results interleaved.
	}
	return []pass{p}
}

func (l layout) transpose(op *ir.Op) []pass {
	p := l.pass(pooling, op.Inputs[0], op.Outputs[0])
	if p.out.volume = p.in.volume; !l.second {
		p.unit, p.perElement, p.others = elementwise, 0.4*p.in.bytes, []tensor{p.in}
	}
	return []pass{p}
}

// gather is a DMA, for which Vela counts a burst for each index and each element written.
func (l layout) gather(op *ir.Op) []pass {
	p := l.pass(elementwise, op.Inputs[0], op.Outputs[0])
	from, to := l.memoryOf(p.in), l.memoryOf(p.out)
	p.fixed, p.perElement = max(2*volumeOf(op.Inputs[1]).size()*from.burst/from.read, p.out.size()*to.burst/to.write), 0
	return []pass{p}
}

// variable copies to or from far memory.
func (l layout) variable(op *ir.Op) []pass {
	v := cmp.Or(op.Input(1), slices.Concat(op.Outputs, op.Inputs)[0])
	p := l.pass(pooling, v, v)
	p.in.far = true
	return []pass{p}
}

// lstm is unrolled: each step of each sequence multiplies by all the matrices, and then works on the gates.
func (l layout) lstm(op *ir.Op) (passes []pass) {
	p := l.pass(convolution, op.Inputs[0], op.Outputs[0])
	p.times, p.in.volume, p.out.volume = p.out.h*p.out.w, volume{1, 1, 1}, volume{1, 1, p.out.c}
	p.in.far, p.out.far = l.cache > 0, false // The state is no passing value, and gets no place in the cache.
	for _, matrix := range op.Inputs[ops.LSTMInputWeights:ops.LSTMPeepholes] {
		p.in.c, p.weights = volumeOf(matrix).c, compressedBytes(matrix)
		passes = append(passes, p)
	}
	gates := l.composite(op)[0]
	gates.out.volume, gates.times = p.out.volume, p.times
	return append(passes, gates)
}

// compressedBytes is about the entropy of the weights, which it takes from a sample of them.
func compressedBytes(weights *ir.Value) float64 {
	const most, usualBits, overhead = 1021, 7, 1.05 // A prime, so that the sample follows no axis.
	var counts [256]float64
	taken, bits := min(len(weights.Data), most), 0.0
	for i := range taken {
		counts[weights.Data[i*len(weights.Data)/taken]]++
	}
	for _, count := range counts {
		if share := count / float64(taken); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	if taken == 0 {
		bits = usualBits
	}
	return 48 + overhead*bits/8*volumeOf(weights).size()
}
