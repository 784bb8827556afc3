package lower

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

func inBlocks(v *ir.Value) bool { return isQuantized(v) && v.Quant.BlockSize > 0 }

// suitBlockKernel rewrites an op that reads blocks as LiteRT's kernels need it.
func suitBlockKernel(e *graph.Editor, op *ir.Op) {
	if !slices.ContainsFunc(op.Inputs, inBlocks) {
		return
	}
	switch y, activation := op.Outputs[0], graph.Activation(op); {
	case op.Kind == "GATHER":
		GatherToLookup(e, op)
	case activation != "": // The builtin kernel of LiteRT 2.3 ignores it.
		linear := e.Add(graph.Like(y, y, "linear"), op.Kind, graph.Activated(op.Options, ""), op.Inputs...)
		e.Become(op, activation, nil, linear)
	}
}

// GatherToLookup spells a GATHER of rows with EMBEDDING_LOOKUP, which takes a flat list of int32.
func GatherToLookup(e *graph.Editor, op *ir.Op) {
	table, ids, y := op.Inputs[0], op.Inputs[1], op.Outputs[0]
	if ids.DType != ir.Int32 {
		narrow := graph.Like(ids, y, "int32")
		narrow.DType = ir.Int32
		ids = e.Add(narrow, "CAST", nil, ids)
	}
	list, rows := graph.Like(ids, y, "ids"), graph.Like(y, y, "rows")
	list.Shape, rows.Shape = ir.Shape{ids.Shape.Elements()}, ir.Shape{ids.Shape.Elements(), table.Shape[1]}
	list.Dynamic, rows.Dynamic = nil, nil
	open := slices.Index(y.Dynamic, -1)
	if open >= 0 {
		list.Dynamic, rows.Dynamic = ir.Shape{-1}, ir.Shape{-1, table.Shape[1]}
	}
	shape := slices.Clone(y.Shape)
	shape[max(open, 0)] = -1 // Apps resize a batch that the file calls fixed, too.
	e.Add(list, "RESHAPE", nil, ids, graph.Indices(list, "shape", -1))
	e.Add(rows, "EMBEDDING_LOOKUP", nil, list, table)
	e.Become(op, "RESHAPE", nil, rows, graph.Indices(y, "shape", shape...))
}
