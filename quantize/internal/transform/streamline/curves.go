package streamline

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform/curve"
)

// Curves with these ops are left to the method respell, since saved recipes rely on the graph that these passes give.
var unfollowed = []string{"ABS", "EXP", "NEG", "SIGN"}

func (o Options) nameCurves(m *ir.Module) {
	for _, f := range m.Funcs {
		traces := curve.Traces{}
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			result, ok := traces.Follow(op)
			if !ok || slices.Contains(unfollowed, op.Kind) {
				return
			}
			traces[op.Outputs[0]] = result
			for _, known := range curve.Known {
				var s graph.Replacement
				s.Add(op.Outputs[0], known.Kind, known.Options, result.Root)
				if result.Is(known, 1) && e.Substitute(op, s, o.Allowed) {
					delete(traces, op.Outputs[0])
					return
				}
			}
		})
	}
}
