package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// copyFunctions gives each call site a function of its own, since each has its own ranges, and drops the functions
// that nothing reaches. Initializers stay shared: LiteRT runs each of them once, however many ops name it.
func copyFunctions(m *ir.Module) {
	reached := roots(m)
	taken := map[*ir.Func]bool{}
	for _, f := range reached {
		taken[f] = true
	}
	var copies []*ir.Func
	for next := 0; next < len(reached); next++ {
		for _, op := range reached[next].Ops {
			for i, callee := range op.Calls {
				if taken[callee] && op.Kind == "CALL_ONCE" {
					continue
				}
				if taken[callee] {
					callee = graph.Duplicate(callee, fmt.Sprintf("_copy_%d", len(copies)+1))
					op.Calls[i], copies = callee, append(copies, callee)
				}
				taken[callee], reached = true, append(reached, callee)
			}
		}
	}
	m.Funcs = append(slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return !taken[f] }), copies...)
}

// roots lists the functions that an app can run, each once.
func roots(m *ir.Module) []*ir.Func {
	funcs := []*ir.Func{m.Funcs[0]}
	for _, s := range m.Signatures {
		if !slices.Contains(funcs, s.Func) {
			funcs = append(funcs, s.Func)
		}
	}
	return funcs
}

// inlineComposites replaces each STABLEHLO_COMPOSITE with the ops of its decomposition.
func inlineComposites(m *ir.Module) {
	copyFunctions(m)
	for _, f := range slices.Backward(graph.Reachable(roots(m)...)) {
		graph.Edit(f, inlineComposite)
	}
	copyFunctions(m)
}

func inlineComposite(e *graph.Editor, op *ir.Op) {
	if op.Kind != "STABLEHLO_COMPOSITE" {
		return
	}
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

// sinkConstants turns the constants that an IF or WHILE only hands on into constants of the functions it calls,
// where they can be weights. Those functions must have no other caller.
func sinkConstants(e *graph.Editor, op *ir.Op) {
	first, isCall := map[string]int{"IF": 1, "WHILE": 0}[op.Kind]
	if !isCall {
		return
	}
	sunk := make([]bool, len(op.Inputs)-first)
	for i, v := range op.Inputs[first:] {
		sunk[i] = v.Const() && !returns(op.Calls[0], i)
		if op.Kind == "IF" {
			sunk[i] = sunk[i] && !returns(op.Calls[1], i)
		} else {
			sunk[i] = sunk[i] && handsOn(op.Calls[1], i) && !e.IsOutput(op.Outputs[i])
		}
	}
	if !slices.Contains(sunk, true) || op.Kind == "WHILE" && !slices.Contains(sunk, false) {
		return
	}
	for i, constant := range op.Inputs[first:] {
		if !sunk[i] {
			continue
		}
		for _, f := range op.Calls {
			f.Inputs[i].Tensor, f.Inputs[i].Sparsity = constant.Tensor, constant.Sparsity
		}
		if op.Kind == "WHILE" {
			op.Outputs[i].Tensor, op.Outputs[i].Sparsity = constant.Tensor, constant.Sparsity
			delete(e.Producer, op.Outputs[i])
		}
	}
	for _, f := range op.Calls {
		f.Inputs = without(f.Inputs, sunk)
	}
	if op.Kind == "WHILE" {
		op.Outputs, op.Calls[1].Outputs = without(op.Outputs, sunk), without(op.Calls[1].Outputs, sunk)
	}
	calls := op.Calls
	e.Become(op, op.Kind, op.Options, slices.Concat(op.Inputs[:first], without(op.Inputs[first:], sunk))...)
	op.Calls = calls
}

func returns(f *ir.Func, argument int) bool { return slices.Contains(f.Outputs, f.Inputs[argument]) }

// handsOn reports whether a loop's body returns argument i unchanged, and as no other result.
func handsOn(body *ir.Func, i int) bool {
	return slices.Index(body.Outputs, body.Inputs[i]) == i && !slices.Contains(body.Outputs[i+1:], body.Inputs[i])
}

func without(values []*ir.Value, drop []bool) []*ir.Value {
	var kept []*ir.Value
	for i, v := range values {
		if !drop[i] {
			kept = append(kept, v)
		}
	}
	return kept
}
