package rewrite

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// useBuiltins spells Flex ops, StableHLO ops and REDUCE_WINDOW with ops that every LiteRT has, and that have integer
// forms. It numbers the values first, so that a saved recipe's numbers mean the same with and without it.
func useBuiltins(m *ir.Module) error {
	if !slices.ContainsFunc(graph.Ops(m), func(op *ir.Op) bool { return ops.IsStableHLO(op.Kind) }) && endsInForeignOps(m) {
		return nil
	}
	copyFunctions(m)
	graph.Number(m)
	budget := baseCopies
	lowerLists(m, &budget)
	combining := graph.Combining(m)
	for i := 0; i < len(m.Funcs); i++ { // Branches add functions.
		if f := m.Funcs[i]; !combining[f] {
			graph.Edit(f, nameGelu, useStockSound, spelled(&budget, spellStableHLO), caseToIf(m))
			graph.Edit(f, dropUnusedErf)
		}
	}
	return Run(m, tidying[1:], nil) // The composites that are left are to be kept.
}

// isForeign tells the ops that qtool once read and could not run, and that useBuiltins may replace.
func isForeign(op *ir.Op) bool {
	return strings.HasPrefix(op.Custom, flexmap.Prefix) || op.Kind == "REDUCE_WINDOW"
}

// endsInForeignOps reports whether m has none but at its end. Such a model could be calibrated before they had kernels,
// and stored statistics rely on its graph as it was.
func endsInForeignOps(m *ir.Module) bool {
	ran := func(op *ir.Op) bool { return op.Kind != "CUSTOM" && !isForeign(op) && runtime.Options{}.CanRun(op) }
	return !slices.ContainsFunc(graph.Ops(m), isForeign) || !slices.ContainsFunc(graph.Ops(CutUnknownTail(m, ran)), isForeign)
}

// CanonicalFor is [Canonical], but leaves Flex ops as they are for a caller that has its own kernel for one.
func CanonicalFor(opts runtime.Options) []Pass {
	for name := range opts.Custom {
		if strings.HasPrefix(name, flexmap.Prefix) {
			return tidying
		}
	}
	return Canonical
}
