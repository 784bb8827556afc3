package graph

import (
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// MultiplyAdds counts the products of one run of an op, by its declared shapes. It is 0 but for matrix products.
func MultiplyAdds(op *ir.Op) (count int) {
	if op.Kind == "BATCH_MATMUL" && len(op.Inputs[0].Shape) > 1 {
		shape := op.Inputs[0].Shape
		if op.Bool("adj_x") {
			shape = shape[:len(shape)-1]
		}
		return op.Outputs[0].Shape.Elements() * shape[len(shape)-1]
	}
	row := ops.Named(op.Kind)
	for i, weights := range op.Inputs {
		if weights == nil || row.Role(i) != ops.Weights {
			continue
		}
		// Each position of the output uses every weight once; in a transposed convolution, each of the input does.
		positions := op.Outputs[0].Shape
		if data := row.Find(ops.Data); data > 0 {
			positions = op.Inputs[data].Shape
		}
		count += positions[:max(len(positions)-1, 0)].Elements() * weights.Shape.Elements()
	}
	return count
}

// ConstantBytes is the size of all constants, with bytes that several share counted once.
func ConstantBytes(m *ir.Module) (total int) {
	counted := map[memory.Region]bool{}
	for _, v := range m.Values() {
		if span := memory.RegionOf(v.Data); !counted[span] {
			total, counted[span] = total+len(v.Data), true
		}
	}
	return total
}
