package lower

import (
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// pairer rebuilds the op list of one function.
type pairer struct {
	*lowering
	ops []*ir.Op
	// current holds what stands for a value once it has been rounded where it is made.
	current map[*ir.Value]*ir.Value
	// roundings lists the DEQUANTIZE outputs that hold each value.
	roundings map[*ir.Value][]*ir.Value
}

// insertPairs leaves every op in float, and gives it the values that its integer form would see.
func (l *lowering) insertPairs(m *ir.Module) error {
	for _, f := range m.Funcs {
		p := &pairer{lowering: l, current: map[*ir.Value]*ir.Value{}, roundings: map[*ir.Value][]*ir.Value{}}
		p.roundProduced(f.Inputs)
		for _, op := range f.Ops {
			if g, ok := l.guards[op]; ok {
				p.place(l.guardOp(g))
			}
			p.place(op)
		}
		p.roundConsumed(f.Outputs, plan.Use{Func: f})
		f.Ops = p.ops
	}
	return nil
}

func (p *pairer) place(op *ir.Op) {
	p.roundConsumed(op.Inputs, plan.Use{Op: op})
	p.ops = append(p.ops, op)
	p.roundProduced(op.Outputs)
}

// guardOp returns the op that goes ahead of a guarded one, in that one's precision.
func (l *lowering) guardOp(g plan.Guard) *ir.Op {
	x, y := g.Op.Inputs[g.Index], g.Op.Outputs[0]
	safe := graph.Like(x, y, "operand")
	op := &ir.Op{Kind: g.Kind, Inputs: []*ir.Value{x, graph.Constant(y, "bound", nil, g.Number)}, Outputs: []*ir.Value{safe}}
	g.Op.Inputs[g.Index] = safe
	if format, ok := l.Consumed[g.Use]; ok {
		l.Consumed[plan.Use{Op: op}], l.Consumed[plan.Use{Op: op, Index: 1}], l.Produced[safe] = format, format, format
	}
	return op
}

func (p *pairer) roundProduced(values []*ir.Value) {
	for _, v := range values {
		if format, ok := p.Produced[v]; ok {
			p.current[v] = p.round(v, format)
			p.stored[v] = p.stored[p.current[v]]
		}
	}
}

func (p *pairer) roundConsumed(values []*ir.Value, use plan.Use) {
	for i, v := range values {
		use.Index = i
		if format, ok := p.Consumed[use]; ok {
			values[i] = p.round(v, format)
		} else if p.current[v] != nil {
			values[i] = p.current[v]
		}
	}
}

// round returns a float value that holds v as rounded to a format.
func (p *pairer) round(v *ir.Value, format plan.Format) *ir.Value {
	for _, rounded := range p.roundings[v] {
		if stored := p.stored[rounded]; stored.DType == format.DType && stored.Quant.Equal(format.Quant) {
			return rounded
		}
	}
	stored, rounded := new(*v), new(*v)
	stored.DType, stored.Quant, rounded.Data = format.DType, format.Quant, nil
	switch {
	case format.Expanded && format.Quant != nil && format.Quant.BlockSize > 0:
		p.expandBlocks(v, stored, rounded)
	case v.Const():
		stored.Tensor = Store(v, format)
		p.add("DEQUANTIZE", rounded, stored)
	case p.current[v] != nil:
		p.add("QUANTIZE", stored, p.current[v])
		p.add("DEQUANTIZE", rounded, stored)
	default:
		p.add("QUANTIZE", stored, p.clip(v, stored.Type, format.Overflows))
		p.add("DEQUANTIZE", rounded, stored)
	}
	p.stored[rounded], p.roundings[v] = stored, append(p.roundings[v], rounded)
	return rounded
}

// clip limits v to the range of a quantized type, at the given ends.
func (p *pairer) clip(v *ir.Value, t ir.Type, ends [2]bool) *ir.Value {
	least, most := t.DType.Limits()
	for i, kind := range plan.Clips {
		if !ends[i] {
			continue
		}
		bound := t.Scale() * float32([]int64{least, most}[i]-int64(t.ZeroPoint()))
		clipped := graph.Like(v, v, "clipped")
		p.add(kind, clipped, v, graph.Constant(v, "bound", nil, bound))
		v = clipped
	}
	return v
}

// expandBlocks stores each block as a row with a scale of its own, since DEQUANTIZE knows no blocks.
func (p *pairer) expandBlocks(v, stored, rounded *ir.Value) {
	blocks := stored.Quant
	stored.Shape = ir.Shape{len(blocks.Scales), blocks.BlockSize}
	stored.Dynamic, stored.Quant = nil, &ir.Quant{Scales: blocks.Scales, ZeroPoints: blocks.ZeroPoints}
	stored.Tensor = ir.Quantize(stored.Type, v.Floats())
	rows := &ir.Value{Name: v.Name + "/blocks", Tensor: ir.Tensor{Type: ir.Type{Shape: stored.Shape}}}
	p.add("DEQUANTIZE", rows, stored)
	p.add("RESHAPE", rounded, rows, graph.Indices(v, "shape", v.Shape...))
}

func (p *pairer) add(kind string, output *ir.Value, inputs ...*ir.Value) {
	p.ops = append(p.ops, &ir.Op{Kind: kind, Inputs: slices.Clone(inputs), Outputs: []*ir.Value{output}})
}

// Store returns a float constant as a format holds it.
func Store(v *ir.Value, format plan.Format) ir.Tensor {
	t, values := v.Type, v.Floats()
	if t.DType, t.Quant = format.DType, format.Quant; t.Quant != nil {
		stored := ir.Quantize(t, values)
		if format.Narrow {
			narrow(stored.Data)
		}
		return stored
	}
	halves := make([]uint16, len(values))
	for i, x := range values {
		halves[i] = float16.Fromfloat32(x).Bits()
	}
	return ir.Tensor{Type: t, Data: ir.NewTensor(t.Shape, halves).Data}
}

// narrow raises each −8 among packed 4-bit integers to −7.
func narrow(packed []byte) {
	for i := range packed {
		for _, shift := range []int{0, 4} {
			if packed[i]>>shift&15 == 8 {
				packed[i] |= 1 << shift
			}
		}
	}
}
