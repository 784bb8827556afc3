package ir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/ops"
)

// Limits past which [Verify] refuses a module. A program may change them before it opens a model.
var (
	// MaxOps bounds the ops of a module. Those of a function count once for each call of it.
	MaxOps = 1_000_000
	// MaxCallDepth bounds the length of a chain of calls.
	MaxCallDepth = 1000
)

// callGraph measures functions depth first.
type callGraph struct {
	index  map[*Func]int
	done   map[*Func]extent
	called map[*Func]bool
	path   []*Func
}

type extent struct{ ops, depth int }

// valuesPerOp is how many operands and outputs count as one more op, since each call gets a copy of them.
const valuesPerOp = 64

func verifyCalls(m *Module, index map[*Func]int) error {
	g := callGraph{index: index, done: map[*Func]extent{}, called: map[*Func]bool{}}
	for _, f := range m.Funcs {
		if _, err := g.measure(f); err != nil {
			return err
		}
	}
	for _, s := range m.Signatures {
		delete(g.called, s.Func)
	}
	total := 0
	for _, f := range m.Funcs {
		if !g.called[f] {
			total += g.done[f].ops
		}
	}
	return checkOps(total)
}

func checkOps(count int) error {
	if count > MaxOps {
		return fmt.Errorf("the model has more than the limit of %d ops, counting each call of a function; raise it with --max-ops", MaxOps)
	}
	return nil
}

func (g *callGraph) place(f *Func) string { return funcPlace(g.index[f], f) }

func (g *callGraph) measure(f *Func) (extent, error) {
	size, known := g.done[f]
	if len(g.path)+size.depth > MaxCallDepth {
		return size, fmt.Errorf("%s: calls nest deeper than the limit of %d; raise it with --max-nesting", g.place(g.path[0]), MaxCallDepth)
	}
	if known {
		return size, nil
	}
	if start := slices.Index(g.path, f); start >= 0 {
		return size, g.recursion(append(g.path[start:], f))
	}
	g.path = append(g.path, f)
	for i, op := range f.Ops {
		if err := g.verifyCall(op); err != nil {
			return size, fmt.Errorf("%s: op %d, %s: %w", g.place(f), i, op, err)
		}
		size.ops += 1 + (len(op.Inputs)+len(op.Outputs))/valuesPerOp
		for _, callee := range op.Calls {
			inner, err := g.measure(callee)
			if err != nil {
				return size, err
			}
			size, g.called[callee] = extent{size.ops + inner.ops, max(size.depth, inner.depth+1)}, true
		}
		if err := checkOps(size.ops); err != nil {
			return size, err
		}
	}
	g.path, g.done[f] = g.path[:len(g.path)-1], size
	return size, nil
}

func (g *callGraph) recursion(cycle []*Func) error {
	var places []string
	for _, f := range cycle {
		places = append(places, g.place(f))
	}
	return fmt.Errorf("functions may not be recursive, but %s", strings.Join(places, " calls "))
}

func (g *callGraph) verifyCall(op *Op) error {
	for i, callee := range op.Calls {
		if _, ok := g.index[callee]; !ok {
			return fmt.Errorf("call %d is to a function that is not in the model", i)
		}
		passed, returned := op.Inputs, elementTypes(op.Outputs)
		switch {
		case ops.Named(op.Kind).Has(ops.Combines):
			continue
		case op.Kind == "IF" || op.Kind == "STABLEHLO_CASE":
			passed = passed[1:]
		case loops(op) && !slices.Equal(elementTypes(passed), returned):
			return fmt.Errorf("it takes %v but returns %v", elementTypes(passed), returned)
		case loops(op) && i == 0:
			returned = []DType{Bool}
		}
		takes, gives := elementTypes(callee.Inputs), elementTypes(callee.Outputs)
		if !slices.Equal(takes, elementTypes(passed)) || !slices.Equal(gives, returned) {
			return fmt.Errorf("%s goes from %v to %v; want %v to %v", g.place(callee), takes, gives, elementTypes(passed), returned)
		}
	}
	return nil
}

func loops(op *Op) bool { return op.Kind == "WHILE" || op.Kind == "STABLEHLO_WHILE" }

func elementTypes(values []*Value) []DType {
	types := make([]DType, len(values))
	for i, v := range values {
		types[i] = v.DType
	}
	return types
}
