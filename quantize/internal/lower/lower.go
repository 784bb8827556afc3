// Package lower carries out a plan. It decides nothing, and the module verifies and runs after each of its passes.
package lower

import (
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

type lowering struct {
	*plan.Plan
	// widensDirectly says that the runtime has a QUANTIZE from int8 to int16, which LiteRT lacks.
	widensDirectly bool
	// stored holds the integer form of each float value that stands in for one since the first pass.
	stored map[*ir.Value]*ir.Value
}

// Passes returns the passes that turn the plan's module into its quantized form, in place and in order.
// The integer form of a value keeps the value's ID.
func Passes(p *plan.Plan, widensDirectly bool) []rewrite.Pass {
	l := &lowering{Plan: p, widensDirectly: widensDirectly, stored: map[*ir.Value]*ir.Value{}}
	return []rewrite.Pass{
		{Name: "insert-pairs", Summary: "round each value as planned with a QUANTIZE and a DEQUANTIZE", Run: l.insertPairs},
		{Name: "fuse-pairs", Summary: "have ops read and make the integers themselves", Run: l.fusePairs},
		{Name: "convert-signatures", Summary: "have functions take and return integers", Run: l.convertSignatures},
	}
}
