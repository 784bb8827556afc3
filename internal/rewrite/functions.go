package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// copyFunctions gives each call site a function of its own, since each has its own ranges, and drops the functions
// that nothing reaches. Initializers stay shared: LiteRT runs each of them once, however many ops name it.
func copyFunctions(m *ir.Module) {
	reached := graph.Roots(m)
	taken := lists.Set(reached...)
	initializers := callees(m, isInitializerCall)
	var copies []*ir.Func
	for next := 0; next < len(reached); next++ {
		for _, op := range reached[next].Ops {
			for i, callee := range op.Calls {
				if taken[callee] && isInitializerCall(op) {
					continue
				}
				if taken[callee] || initializers[callee] && !isInitializerCall(op) {
					callee = graph.Duplicate(callee, fmt.Sprintf("_copy_%d", len(copies)+1))
					op.Calls[i], copies = callee, append(copies, callee)
				}
				taken[callee], reached = true, append(reached, callee)
			}
		}
	}
	m.Funcs = append(slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return !taken[f] }), copies...)
}

// callees returns the functions that the chosen ops call.
func callees(m *ir.Module, chosen func(*ir.Op) bool) map[*ir.Func]bool {
	called := map[*ir.Func]bool{}
	for _, op := range graph.Ops(m) {
		for _, f := range op.Calls {
			called[f] = called[f] || chosen(op)
		}
	}
	return called
}

// inlineComposites replaces each STABLEHLO_COMPOSITE with the ops of its decomposition.
func inlineComposites(m *ir.Module) { inline(m, func(*ir.Op) bool { return true }) }

func inline(m *ir.Module, chosen func(composite *ir.Op) bool) {
	copyFunctions(m)
	for _, f := range slices.Backward(graph.Reachable(graph.Roots(m)...)) {
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if IsComposite(op) && chosen(op) {
				inlineComposite(e, op)
			}
		})
	}
	copyFunctions(m)
}

func inlineComposite(e *graph.Editor, op *ir.Op) {
	body := op.Calls[0]
	outside := map[*ir.Value]*ir.Value{}
	for i, v := range body.Inputs {
		outside[v] = op.Inputs[i]
	}
	made := graph.Link(body).Producer
	for i, v := range body.Outputs {
		if made[v] != nil && outside[v] == nil {
			outside[v] = op.Outputs[i]
		}
	}
	graph.Replace(body, outside)
	for _, inner := range body.Ops {
		for i, v := range inner.Outputs {
			if outside[v] != nil {
				inner.Outputs[i] = outside[v]
			}
		}
		e.Insert(inner)
	}
	for i, v := range body.Outputs {
		if v != op.Outputs[i] {
			e.Insert(graph.Copy(v, op.Outputs[i]))
		}
	}
	e.Drop(op)
}
