package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Reshapes lists the ops that change a shape and leave the elements in their order.
var Reshapes = ops.Kinds(ops.Reshapes)

// resizers lists the ops that do nothing when their output has the type of their first operand.
var resizers = slices.Concat(Reshapes, []string{"SLICE", "PAD", "PADV2", "MIRROR_PAD", "TILE", "BROADCAST_TO"})

// RemoveNoOp bypasses an op whose output equals an operand, after joining it to a like op before it.
func RemoveNoOp(e *graph.Editor, op *ir.Op) {
	joinReshapes(e, op)
	joinTransposes(e, op)
	if x := unchangedOperand(e, op); x != nil && x.DType == op.Outputs[0].DType && x.Quant.Equal(op.Outputs[0].Quant) {
		e.Bypass(op, x)
	}
}

// unchangedOperand returns the operand whose shape and real values op hands on, or nil.
func unchangedOperand(e *graph.Editor, op *ir.Op) *ir.Value {
	x, unchanged := op.Input(0), false
	switch op.Kind {
	case "CAST":
		unchanged = true
	case "CONCATENATION":
		unchanged = len(op.Inputs) == 1
	case "TRANSPOSE":
		order := graph.ConstantInts(op.Inputs[1])
		unchanged = len(order) > 0 && order[0] == 0 && slices.IsSorted(order)
	case "ADD", "SUB", "MUL":
		operand, constant, ok := graph.WithConstant(op)
		number, uniform := graph.Uniform(constant)
		unchanged = ok && uniform && number == map[string]float32{"MUL": 1}[op.Kind] && graph.Fits(constant, operand) &&
			(op.Kind != "SUB" || operand == x)
		x = operand
	default:
		unchanged = slices.Contains(resizers, op.Kind) && hasShape(e, x) && hasShape(e, op.Outputs[0]) &&
			slices.Equal(x.Shape, op.Outputs[0].Shape)
	}
	if !unchanged || graph.Activation(op) != "" {
		return nil
	}
	return x
}

// hasShape reports whether the declared shape of v can be relied on. Old files write an unknown one as a scalar's.
func hasShape(e *graph.Editor, v *ir.Value) bool { return e.Fixed(v) && len(v.Shape) > 0 }

func joinReshapes(e *graph.Editor, op *ir.Op) {
	if !slices.Contains(Reshapes, op.Kind) || !hasShape(e, op.Outputs[0]) {
		return
	}
	if before := e.Source(op.Inputs[0], Reshapes...); before != nil {
		y := op.Outputs[0]
		e.Become(op, "RESHAPE", nil, before.Inputs[0], graph.Indices(y, "shape", y.Shape...))
	}
}

func joinTransposes(e *graph.Editor, op *ir.Op) {
	before := e.PrivateSource(op.Input(0), "TRANSPOSE")
	if op.Kind != "TRANSPOSE" || before == nil {
		return
	}
	first, order := graph.ConstantInts(before.Inputs[1]), graph.ConstantInts(op.Inputs[1])
	if len(order) == 0 || len(order) != len(first) || slices.Min(order) < 0 || slices.Max(order) >= len(first) {
		return
	}
	for i, axis := range order {
		order[i] = first[axis]
	}
	e.Become(op, op.Kind, nil, before.Inputs[0], graph.Indices(op.Outputs[0], "order", order...))
}

// removeDuplicates bypasses each op that repeats an earlier one.
func removeDuplicates(m *ir.Module) {
	for _, f := range m.Funcs {
		earlier := map[string]*ir.Op{}
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if op.Kind == "CUSTOM" || len(op.Calls) > 0 || len(op.Outputs) == 0 || graph.HasEffects(op) {
				return
			}
			key := fingerprint(op)
			twin := earlier[key]
			sameType := func(a, b *ir.Value) bool { return a.DType == b.DType && a.Quant.Equal(b.Quant) }
			if twin == nil || e.Producer[twin.Outputs[0]] != twin || !slices.EqualFunc(op.Outputs, twin.Outputs, sameType) ||
				!e.Bypass(op, twin.Outputs...) {
				earlier[key] = op
			}
		})
	}
}

// fingerprint is equal for ops that compute the same. Small constants count by content and others by identity.
func fingerprint(op *ir.Op) string {
	var key strings.Builder
	fmt.Fprint(&key, op.Kind, op.Options)
	if ops.IsStableHLO(op.Kind) { // Several take the shape of a result from its declaration.
		fmt.Fprint(&key, op.Outputs[len(op.Outputs)-1].Shape)
	}
	for _, v := range op.Inputs {
		if v.Const() && len(v.Data) <= 64 && v.Quant == nil && v.Sparsity == nil {
			fmt.Fprintf(&key, " %s%s%x", v.DType, v.Shape, v.Data)
		} else {
			fmt.Fprintf(&key, " %p", v)
		}
	}
	return key.String()
}
