package runtime

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Program is a module made ready to run. It is safe for concurrent use.
type Program struct {
	module    *ir.Module
	options   Options
	variables func() []*graph.Variable

	planning sync.Mutex
	// plans holds nil for a function that has not run yet.
	plans map[*ir.Func]*plan
}

// Compile checks that every op of m has a kernel, and names all that lack one.
func Compile(m *ir.Module, opts Options) (*Program, error) {
	opts.Limits = opts.Limits.withDefaults()
	p := &Program{module: m, options: opts, plans: map[*ir.Func]*plan{}}
	p.variables = sync.OnceValue(func() []*graph.Variable { return graph.Variables(m) })
	var missing []*ir.Op
	for _, f := range m.Funcs {
		p.plans[f] = nil
		for _, op := range f.Ops {
			if !opts.CanRun(op) {
				missing = append(missing, op)
			}
		}
	}
	if missing != nil {
		return nil, missingKernels(missing)
	}
	return p, nil
}

// Module returns the module that p runs.
func (p *Program) Module() *ir.Module { return p.module }

// Options returns the options that p was compiled with, with the default limits filled in.
func (p *Program) Options() Options { return p.options }

func missingKernels(missing []*ir.Op) error {
	byKind := map[string][]*ir.Op{}
	for _, op := range missing {
		byKind[op.Kind+op.Custom] = append(byKind[op.Kind+op.Custom], op)
	}
	var lines []string
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		same := byKind[kind]
		line := "\n  " + same[0].String()
		if len(same) > 1 {
			line += fmt.Sprintf(" and %d more", len(same)-1)
		}
		lines = append(lines, line+": "+remedy(same[0]))
	}
	return fmt.Errorf("the model has ops that qtool cannot run:%s", strings.Join(lines, ""))
}

func remedy(op *ir.Op) string {
	switch {
	case graph.CompiledFor(op) != "":
		return "it was compiled for " + graph.CompiledFor(op) + "; use the model from before compiling"
	case strings.HasPrefix(op.Custom, flexmap.Prefix):
		return "it needs TensorFlow itself; convert the model again with builtin ops only"
	case ops.IsStableHLO(op.Kind):
		return "LiteRT has no kernel for it either; convert the model again with builtin ops"
	case op.Kind == "CUSTOM":
		return "take the part before it with `qtool extract`, or register a kernel from Go (runtime.Options.Custom)"
	}
	return "take the part before it with `qtool extract`; `qtool ops` lists the ops that run"
}
