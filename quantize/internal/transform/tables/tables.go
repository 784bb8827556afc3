// Package tables keeps embedding tables in 8 bits, with a scale for each row, among integer ops.
//
// An integer lookup has one scale for the whole table. So each row is divided by its own scale, which a second lookup
// fetches and a MUL puts back. A dense layer that shares the table has a scale for each row already. It gets the very same
// integers, and the file holds them once.
package tables

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

const (
	// A table must have so many elements to repay the added ops, and rows so long that their scales are a small share.
	leastElements, leastWidth = 4096, 32
	// In int8 the product rounds again, which pays if the largest row is so many times the median one.
	unevenRows = 3
)

// ScaleRows proposes each table, at the result of its first lookup.
func ScaleRows(m *ir.Module, _ *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	users, added := graph.ConstantUsers(clone), transform.Insertions{}
	var sites []transform.Site
	for _, op := range graph.Ops(clone) {
		table := graph.Table(op)
		if table == nil || table.Shape.Elements() < leastElements || table.Shape[1] < leastWidth || !graph.Finite(table.Floats()...) {
			continue
		}
		lookups, layers, ok := graph.TableUsers(users[memory.RegionOf(table.Data)], table)
		y := op.Outputs[0]
		gather := &ir.Op{Kind: "GATHER", Inputs: []*ir.Value{table, graph.Operand(op, ops.Param)}, Outputs: op.Outputs}
		if !ok || lookups[0] != op || !opts.Allowed.All(gather, &ir.Op{Kind: "MUL", Inputs: []*ir.Value{y, y}, Outputs: op.Outputs}) {
			continue
		}
		scales := rowScales(table)
		pays := opts.Stream == ir.Int16 || layers != nil || slices.Max(scales) > unevenRows*lists.Median(scales)
		sites = append(sites, transform.Site{At: y, Pays: pays, Apply: func(r *transform.Result) {
			steps := graph.Constant(table, "steps", table.Shape, rounded(table, scales, false)...)
			column := graph.Constant(table, "scales", ir.Shape{len(scales), 1}, scales...)
			for _, lookup := range lookups {
				y, ids := lookup.Outputs[0], graph.Operand(lookup, ops.Param)
				rows := added.Add(lookup, graph.Like(y, y, "steps"), "GATHER", nil, steps, ids)
				each := graph.Reshaped(graph.Like(y, y, "scales"), func(s ir.Shape) ir.Shape { return append(s[:len(s)-1], 1) })
				*lookup = ir.Op{Kind: "MUL", Inputs: []*ir.Value{rows, added.Add(lookup, each, "GATHER", nil, column, ids)}, Outputs: lookup.Outputs}
				transform.Disown(rows)
				r.Precisions[rows] = ir.Int8
			}
			if layers != nil { // On the grid, and spared from fitting, the weights round to the integers of the table.
				weights := graph.Constant(table, "rounded", table.Shape, rounded(table, scales, true)...)
				for _, layer := range layers {
					layer.Inputs[1], r.Spared = weights, append(r.Spared, layer.Outputs[0].ID)
				}
			}
		}})
	}
	return transform.Propose(m, clone, sites, added.Place)
}

func rowScales(table *ir.Value) (scales []float32) {
	for row := range slices.Chunk(table.Floats(), table.Shape[1]) {
		lo, hi, _ := vec.FiniteRange(row)
		scales = append(scales, max(hi, -lo, 0x1p-60)/127)
	}
	return scales
}

// rounded gives each element as a whole number of its row's steps, or as the real value of those.
func rounded(table *ir.Value, scales []float32, real bool) []float32 {
	values := slices.Clone(table.Floats())
	for i, scale := range scales {
		row := values[i*table.Shape[1]:][:table.Shape[1]]
		for j, x := range row {
			if row[j] = float32(math.RoundToEven(float64(x / scale))); real {
				row[j] *= scale
			}
		}
	}
	return values
}
