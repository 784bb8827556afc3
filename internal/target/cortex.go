package target

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var cortexM4 = device{
	name: "a Cortex-M4 with CMSIS-NN", timeUnit: "instructions",
	schedule: func(_ *Target, f *ir.Func) []slot {
		return lists.Map(f.Ops, func(op *ir.Op) slot { return slot{time: cortexInstructions(op)} })
	},
	arena: func(_ *Target, m *ir.Module) (int, *ir.Op) { return Arena(m), nil },
}

func byMultiplyAdds(_ *Target, f *ir.Func) []slot {
	return lists.Map(f.Ops, func(op *ir.Op) slot { return slot{time: float64(1 + graph.MultiplyAdds(op))} })
}

// cortexInstructions estimates what a Cortex-M4F runs for an op, without the functions that it calls.
func cortexInstructions(op *ir.Op) float64 {
	outputs := lists.Sum(op.Outputs, func(v *ir.Value) int { return v.Shape.Elements() })
	return 400 + 2.5*float64(graph.MultiplyAdds(op)) + 40*float64(outputs)
}
