package inspect

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
)

// computedOn returns the operand whose type an op computes in. A compiled op may take its program first.
func computedOn(op *ir.Op) *ir.Value {
	at := slices.IndexFunc(op.Inputs, func(v *ir.Value) bool { return v != nil && !v.Const() && !v.State })
	if graph.CompiledFor(op) != "" && at >= 0 {
		return op.Inputs[at]
	}
	return graph.Operand(op, ops.Data)
}

// compiledOps names the op in which each target takes what was compiled for it.
var compiledOps = map[string]string{
	"litert": "DISPATCH_OP", "micro": "ethos-u", "ethos-u": "ethos-u", "ethos-u85": "ethos-u", "edgetpu": "edgetpu-custom-op",
}

func findings(m *ir.Module, t *target.Target) []target.Finding {
	return slices.DeleteFunc(t.Check(m), func(f target.Finding) bool { return f.Kind == compiledOps[t.Name] })
}
