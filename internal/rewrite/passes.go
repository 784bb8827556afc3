// Package rewrite holds the passes that change how a module is spelled and not what it computes.
//
// After any of them, a value that holds what it held before has the same name and ID, and the inputs and outputs
// of each signature have the same names, order and count, unless the pass exists to change those.
package rewrite

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// Pass is a named rewrite, which edits a module in place.
type Pass struct {
	Name, Summary string
	Run           func(*ir.Module) error
}

// Canonical lists the passes of [Canonicalize] in order. A comment says why a pass stands where it does.
var Canonical = []Pass{
	{"name-clamps", "turn MAXIMUM and MINIMUM with the bounds of a RELU into that RELU", Rules(nameClamp)},
	{"fuse-activations", "make a lone RELU part of the op before it", Rules(FuseActivation)},
	{"remove-dead", "remove ops whose results nothing needs", removeDead},
}

// Canonicalize brings m, in place, to the one form that calibration and quantization work on, and numbers its values.
func Canonicalize(m *ir.Module) error { return Run(m, Canonical, nil) }

// Run applies passes to m in order, verifies it after each, and numbers its values at the end.
// If after is not nil, it is shown the module that each pass leaves.
func Run(m *ir.Module, passes []Pass, after func(pass string, m *ir.Module)) error {
	for _, pass := range passes {
		if err := pass.Run(m); err != nil {
			return fmt.Errorf("%s: %w", pass.Name, err)
		}
		if after != nil {
			after(pass.Name, m)
		}
	}
	m.Number()
	return nil
}

// Rules returns the body of a pass that walks every function once with the given rules.
func Rules(rules ...graph.Rule) func(*ir.Module) error {
	return func(m *ir.Module) error {
		for _, f := range m.Funcs {
			graph.Edit(f, rules...)
		}
		return nil
	}
}

func removeDead(m *ir.Module) error {
	for _, f := range m.Funcs {
		graph.Prune(f)
	}
	return nil
}
