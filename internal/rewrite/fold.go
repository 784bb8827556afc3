package rewrite

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// maxGrowth is how many more elements a folded constant may have than the constants it was computed from.
const maxGrowth = 4096

// foldConstants computes the ops whose results are known ahead, callers first, so that constants flow into
// loops and branches. Afterwards the weights of float ops are plain float32, however they were stored.
func foldConstants(m *ir.Module) {
	copyFunctions(m)
	compute := withCopyBudget(m, unpackWeights, foldShape, delayBroadcast, fold)
	for _, f := range graph.Reachable(graph.Roots(m)...) {
		graph.Edit(f, compute, sinkConstants)
	}
}

// unpackWeights expands the sparse or integer weights that a float op takes directly.
func unpackWeights(e *graph.Editor, op *ir.Op) {
	row := ops.Named(op.Kind)
	if len(op.Outputs) == 0 || !graph.IsFloat(op.Outputs[0]) {
		return
	}
	for i, stored := range op.Inputs {
		if !stored.Const() || row.Role(i) != ops.Weights {
			continue
		}
		weights := stored
		if weights.Sparsity != nil {
			weights = graph.Like(stored, stored, "dense")
			if !evaluate(&ir.Op{Kind: "DENSIFY", Inputs: []*ir.Value{stored}, Outputs: []*ir.Value{weights}}) {
				continue
			}
		}
		if weights.Quant != nil && (weights.DType == ir.Int8 || weights.DType == ir.Int4) {
			weights = graph.Constant(stored, "float", weights.Shape, weights.Floats()...)
		}
		e.SetInput(op, i, weights)
	}
}

// foldShape computes the ops that read only the shape of their operand, where it cannot change.
func foldShape(e *graph.Editor, op *ir.Op) {
	if op.Kind != "SHAPE" && op.Kind != "ZEROS_LIKE" || !e.Fixed(op.Inputs[0]) || !canSettle(e, op.Outputs[0]) {
		return
	}
	x, y := op.Inputs[0], op.Outputs[0]
	switch {
	case op.Kind == "ZEROS_LIKE" && y.DType.Bits() > 0 && y.Quant == nil && x.Shape.Elements() <= maxGrowth:
		zeros := ir.Type{DType: y.DType, Shape: x.Shape}
		settle(y, &ir.Value{Tensor: ir.Tensor{Type: zeros, Data: make([]byte, zeros.Bytes())}})
	case op.Kind == "SHAPE" && y.DType == ir.Int32 && len(x.Shape) > 0: // Old files write an unknown rank as 0.
		settle(y, graph.Indices(y, "", x.Shape...))
	default:
		return
	}
	e.Drop(op)
}

func fold(e *graph.Editor, op *ir.Op) {
	mustVary := func(v *ir.Value) bool { return !canSettle(e, v) }
	// Stored statistics rely on graphs in which a foreign op was never folded.
	if op.Kind == "CUSTOM" || isForeign(op) || len(op.Calls) > 0 || graph.HasEffects(op) ||
		slices.ContainsFunc(op.Inputs, varies) || slices.ContainsFunc(op.Outputs, mustVary) {
		return
	}
	if evaluate(op) {
		e.Drop(op)
	}
}

func varies(v *ir.Value) bool { return v != nil && !v.Const() }

// evaluate runs an op on its constant operands and makes its outputs constants. It reports false, and changes
// nothing, if they would be too large or if the op fails: the run that needs the op then says why.
func evaluate(op *ir.Op) bool {
	room := maxGrowth + constantElements(op.Inputs)
	if slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return v.Shape.Elements() > room }) {
		return false
	}
	f := &ir.Func{Ops: []*ir.Op{op}, Outputs: op.Outputs}
	limits := runtime.Limits{TensorBytes: room * ir.Complex128.Bits() / 8} // The declared shapes may be wrong.
	program, err := runtime.Compile(&ir.Module{Funcs: []*ir.Func{f}}, runtime.Options{Threads: 1, Limits: limits})
	if err != nil {
		return false
	}
	results, err := program.NewInstance().Run(context.Background(), f, nil)
	unfit := func(t ir.Tensor) bool { return len(t.Data) == 0 || t.Shape.Elements() > room } // Files have no empty constants.
	if err != nil || slices.ContainsFunc(results, unfit) {
		return false
	}
	for i, v := range op.Outputs {
		settle(v, &ir.Value{Tensor: results[i].Clone()})
	}
	return true
}

// canSettle reports whether v may become a constant.
func canSettle(e *graph.Editor, v *ir.Value) bool { return !v.State && !e.IsOutput(v) }

// settle makes v a constant equal to another, under its own name and ID.
func settle(v, constant *ir.Value) {
	*v = ir.Value{Name: v.Name, ID: v.ID, Tensor: constant.Tensor, Sparsity: constant.Sparsity}
	v.Dynamic, v.Unranked = nil, false
}
