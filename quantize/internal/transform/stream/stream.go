// Package stream divides a transformer into its residual stream, which needs many bits, and the branches that leave it and
// join it again, which do nearly all the multiplying and need few.
package stream

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// longestRow is how many probabilities an int8 softmax can tell apart, with its fixed step of 1/256.
const longestRow = 128

// Branches returns the ops that can be int8 while the stream is int16: the dense layers between two norms, and what
// lies between those with no norm in the way. asked holds the types that transforms want, by the IDs of results.
func Branches(m *ir.Module, asked map[int]ir.DType) map[*ir.Op]bool {
	all, links := graph.Ops(m), graph.Link(m.Funcs...)
	roots := lists.Set(slices.DeleteFunc(slices.Clone(all), func(op *ir.Op) bool { return op.Kind != "RSQRT" })...)
	afterNorm, beforeNorm := graph.Downstream(m, roots), graph.Upstream(m, roots)
	wide := func(op *ir.Op) bool {
		return len(op.Outputs) == 0 || asked[op.Outputs[0].ID] == ir.Int16 ||
			slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return roots[links.Producer[v]] })
	}
	isLayer := func(op *ir.Op) bool {
		return op.Kind == "FULLY_CONNECTED" && op.Inputs[1].Const() && afterNorm[op] && beforeNorm[op]
	}
	fed, branches := map[*ir.Op]bool{}, map[*ir.Op]bool{}
	for _, op := range all {
		fed[op] = !wide(op) && (isLayer(op) || slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return fed[links.Producer[v]] }))
	}
	for _, op := range slices.Backward(all) {
		branches[op] = fed[op] && (isLayer(op) || slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool {
			return slices.ContainsFunc(links.Uses[v], func(use graph.Use) bool { return branches[use.Op] })
		}))
	}
	for _, op := range all {
		if op.Kind != "SOFTMAX" || graph.Channels(op.Outputs[0]) <= longestRow {
			continue
		}
		for ; op != nil && branches[op]; op = links.OnlyUser(op.Outputs[0]) {
			if branches[op] = false; graph.MultiplyAdds(op) > 0 {
				break
			}
		}
	}
	return branches
}
