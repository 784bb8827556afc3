package lower

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// lookUp makes the last op of a chain a GATHER from its table, by the operand's stored integers. The other ops fall away.
func (l *lowering) lookUp(e *graph.Editor, op *ir.Op) {
	lookup, ok := l.lookups[op]
	if !ok {
		return
	}
	x, y := lookup.Op.Inputs[lookup.Index], op.Outputs[0]
	indices := func(name string) *ir.Value {
		v := graph.Like(y, y, name)
		v.DType, v.Quant = ir.Int32, nil
		return v
	}
	table := &ir.Value{Name: y.Name + "/table", Tensor: ir.Quantize(ir.Type{DType: y.DType, Shape: ir.Shape{256}, Quant: y.Quant}, lookup.Results)}
	stored := e.Add(indices("stored"), "CAST", nil, x)
	e.Become(op, "GATHER", nil, table, e.Add(indices("index"), "ADD", nil, stored, graph.Constant[int32](y, "offset", nil, 128)))
}

// dropIdle removes an op that would give every integer back as it is.
func (l *lowering) dropIdle(e *graph.Editor, op *ir.Op) {
	if l.idle[op] {
		e.Bypass(op, op.Inputs[slices.IndexFunc(op.Inputs, func(v *ir.Value) bool { return !v.Const() })])
	}
}
