// Package lower carries out a plan. It decides nothing, and the module verifies and runs after each of its passes.
package lower

import (
	"cmp"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// lowering holds the plan's formats and guards for the clone that it edits.
type lowering struct {
	Produced map[*ir.Value]plan.Format
	Consumed map[plan.Use]plan.Format
	guards   map[*ir.Op]plan.Guard
	lookups  map[*ir.Op]plan.Lookup
	// idle holds the ops that are dropped, but for the parts of tables.
	idle map[*ir.Op]bool
	// widensDirectly says that the runtime has a QUANTIZE from int8 to int16, which LiteRT lacks.
	widensDirectly bool
	// stored holds the integer form of each float value that stands in for one since the first pass.
	stored map[*ir.Value]*ir.Value
}

// Passes names the passes of [Run], in order. The first rounds each value as planned with a QUANTIZE and a DEQUANTIZE,
// the second has ops read and make the integers themselves, and the third has functions take and return them.
var Passes = []string{"insert-pairs", "fuse-pairs", "convert-signatures"}

// Run returns the quantized form of the plan's module, and changes neither. The integer form of a value keeps its ID.
func Run(p *plan.Plan, widensDirectly bool, after func(pass string, m *ir.Module)) (*ir.Module, error) {
	m := p.Module.Clone()
	values, ops, funcs := twins(p.Module.Values(), m.Values()), twins(graph.Ops(p.Module), graph.Ops(m)), twins(p.Module.Funcs, m.Funcs)
	l := &lowering{
		Produced: map[*ir.Value]plan.Format{}, Consumed: map[plan.Use]plan.Format{}, guards: map[*ir.Op]plan.Guard{},
		lookups: map[*ir.Op]plan.Lookup{}, idle: map[*ir.Op]bool{}, widensDirectly: widensDirectly, stored: map[*ir.Value]*ir.Value{},
	}
	for op, decision := range p.Ops {
		ops[op].Kind = cmp.Or(p.Respelled[op], op.Kind)
		l.idle[ops[op]] = decision.Dropped && p.Produced[op.Outputs[0]].Quant != nil
	}
	for op, lookup := range p.Lookups {
		lookup.Op = ops[lookup.Op]
		l.lookups[ops[op]] = lookup
	}
	for v, format := range p.Produced {
		l.Produced[values[v]] = format
	}
	for use, format := range p.Consumed {
		l.Consumed[plan.Use{Op: ops[use.Op], Func: funcs[use.Func], Index: use.Index}] = format
	}
	for _, g := range p.Guards {
		g.Op = ops[g.Op]
		l.guards[g.Op] = g
	}
	return m, rewrite.Run(m, []rewrite.Pass{
		{Name: Passes[0], Run: l.insertPairs}, {Name: Passes[1], Run: l.fusePairs}, {Name: Passes[2], Run: l.convertSignatures},
	}, after)
}

func twins[T comparable](originals, clones []T) map[T]T {
	found := map[T]T{}
	for i, original := range originals {
		found[original] = clones[i]
	}
	return found
}
