package rewrite

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// How many elements of constants one pass may copy. A real model needs a few for each of its bytes,
// but a small file can share, expand or double its constants without end.
const (
	baseCopies    = 16 << 20
	copiesPerByte = 32
)

// withCopyBudget joins rules that make new constants from an op's old ones. Once m has had its share of copies,
// further ops stay as they are, and whatever runs them applies its own limits.
func withCopyBudget(m *ir.Module, rules ...graph.Rule) graph.Rule {
	left := baseCopies + copiesPerByte*graph.ConstantBytes(m)
	return func(e *graph.Editor, op *ir.Op) {
		before := slices.Clone(op.Inputs)
		if constantElements(before) > left {
			return
		}
		if !e.Apply(op, rules...) {
			left -= max(constantElements(before), constantElements(op.Outputs))
			return
		}
		// An operand that went was copied, and one that came is a copy.
		kept := 0
		for i := range min(len(before), len(op.Inputs)) {
			if before[i] == op.Inputs[i] {
				kept += constantElements(before[i : i+1])
			}
		}
		left -= max(constantElements(before), constantElements(op.Inputs)) - kept
	}
}

// copyingRules is like [Rules], for rules that copy constants.
func copyingRules(rules ...graph.Rule) func(*ir.Module) error {
	return func(m *ir.Module) error { return Rules(withCopyBudget(m, rules...))(m) }
}

// constantElements counts sparse constants as if they were dense.
func constantElements(values []*ir.Value) (count int) {
	for _, v := range values {
		if v.Const() {
			count += v.Shape.Elements()
		}
	}
	return count
}
