// Package rewrite holds the passes that change how a module is spelled and not what it computes.
//
// After any of them, a value that holds what it held before has the same name and ID, and the inputs and outputs
// of each signature have the same names, order and count, unless the pass exists to change those.
package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// Pass is a named rewrite, which edits a module in place.
type Pass struct {
	Name, Summary string
	Run           func(*ir.Module) error
}

// Canonical lists the passes of [Canonicalize] in order. The last repeats the others if it has work to do.
var Canonical = slices.Concat(tidying, []Pass{
	{"use-builtins", "spell StableHLO ops, and Flex ops such as those on tensor lists, with builtin ops", useBuiltins},
})

// tidying lists the passes that every model needs. A comment says why a pass stands where it does.
var tidying = []Pass{
	{"inline-composites", "replace each STABLEHLO_COMPOSITE with its decomposition", Infallible(inlineComposites)},
	// A dead op would count as a second user, and a dead call as a call site.
	{"remove-dead", "remove ops whose results nothing needs", Infallible(removeDead)},
	{"copy-functions", "give each call its own function, and drop those that nothing calls", Infallible(copyFunctions)},
	// The rest look for plain float constants.
	{"fold-constants", "compute constant ops, expand stored weights and move constants into loops", Infallible(foldConstants)},
	{"remove-no-ops", "remove ops that change nothing, and join runs of reshapes or transposes", Rules(RemoveNoOp)},
	{"keep-dims", "make reductions keep the axes that a reshape would restore", Rules(keepDims)},
	// Patterns tell that two operands are equal by their being one value.
	{"remove-duplicates", "remove ops that repeat an earlier one", Infallible(removeDuplicates)},
	{"use-equivalents", "spell ops that have no integer form with ops that have one", copyingRules(useEquivalent, computeInIntegers)},
	{"name-clamps", "turn MAXIMUM and MINIMUM with the bounds of a RELU into that RELU", Rules(nameClamp)},
	{"plain-convolutions", "use the builtin transposed and dilated convolutions, and give each convolution a bias",
		copyingRules(useTransposeConv, useDilation, addBias)},
	// The three before it bring activations, and ops that can take one.
	{"fuse-activations", "make a lone RELU part of the op before it", Rules(FuseActivation)},
	{"lower-recurrent", "spell LSTM and RNN ops with the unidirectional sequence LSTM", copyingRules(lowerRecurrent)},
	{"add-intermediates", "give each sequence LSTM its five intermediate values", Rules(addIntermediates)},
}

// State lists the passes over resource variables, which run only on request.
var State = []Pass{
	{"add-save-restore", "add the signatures save and restore to a model with variables", AddSaveRestore},
	{"merge-initializers", "merge all initializers into one, which each signature calls first", Infallible(mergeInitializers)},
	{"explicit-state", "turn each variable into an input NAME_in and an output NAME_out", explicitState},
}

// Canonicalize brings m, in place, to the one form that calibration and quantization work on, and numbers its values.
func Canonicalize(m *ir.Module) error { return Run(m, Canonical, nil) }

// Run applies passes to m in order, verifies it after each, and numbers its values at the end.
// If after is not nil, it is shown the module that each pass leaves.
func Run(m *ir.Module, passes []Pass, after func(pass string, m *ir.Module)) error {
	for _, pass := range passes {
		if err := pass.Run(m); err != nil {
			return err
		}
		if err := ir.Verify(m); err != nil {
			return fmt.Errorf("the pass %s left a malformed model: %w", pass.Name, err)
		}
		if after != nil {
			after(pass.Name, m)
		}
	}
	graph.Number(m)
	return nil
}

// Rules returns the body of a pass that walks every function once with the given rules.
func Rules(rules ...graph.Rule) func(*ir.Module) error {
	return Infallible(func(m *ir.Module) {
		for _, f := range m.Funcs {
			graph.Edit(f, rules...)
		}
	})
}

// Infallible returns the body of a pass that cannot fail.
func Infallible(edit func(*ir.Module)) func(*ir.Module) error {
	return func(m *ir.Module) error {
		edit(m)
		return nil
	}
}

func removeDead(m *ir.Module) {
	for _, f := range m.Funcs {
		graph.Prune(f)
	}
}
