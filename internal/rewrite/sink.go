package rewrite

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// sinkConstants turns the constants that an IF or WHILE only hands on into constants of the functions it calls,
// where they can be weights. Those functions must have no other caller.
func sinkConstants(e *graph.Editor, op *ir.Op) {
	first, isCall := map[string]int{"IF": 1, "WHILE": 0}[op.Kind]
	if !isCall {
		return
	}
	sunk := make([]bool, len(op.Inputs)-first)
	for i, v := range op.Inputs[first:] {
		sunk[i] = v.Const() && canSink(e, op, i)
	}
	if !slices.Contains(sunk, true) || op.Kind == "WHILE" && !slices.Contains(sunk, false) {
		return
	}
	for i, constant := range op.Inputs[first:] {
		if !sunk[i] {
			continue
		}
		for _, f := range op.Calls {
			settle(f.Inputs[i], constant)
		}
		if op.Kind == "WHILE" {
			settle(op.Outputs[i], constant)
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

// canSink reports whether argument i of the functions that op calls may become a constant of theirs.
func canSink(e *graph.Editor, op *ir.Op, i int) bool {
	first, second := op.Calls[0], op.Calls[1]
	switch {
	case first.Inputs[i].State || second.Inputs[i].State || returns(first, i):
		return false
	case op.Kind == "IF":
		return !returns(second, i)
	}
	return handsOn(second, i) && canSettle(e, op.Outputs[i])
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
