package target

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var cortexM4 = device{
	name: "a Cortex-M4 with CMSIS-NN", timeUnit: "instructions", schedule: byMultiplyAdds,
	arena: func(_ *Target, m *ir.Module) (int, *ir.Op) { return Arena(m), nil },
}

func byMultiplyAdds(_ *Target, f *ir.Func) []slot {
	return lists.Map(f.Ops, func(op *ir.Op) slot { return slot{time: float64(1 + graph.MultiplyAdds(op))} })
}
