package ir

import (
	"fmt"
	"slices"
)

// Entries lists the signatures that take samples: all but those that only save or restore variables.
// A module with none has one entry, with an empty key, for its main function.
func (m *Module) Entries() []Signature {
	entries := slices.DeleteFunc(slices.Clone(m.Signatures), Signature.movesState)
	if len(entries) > 0 {
		return entries
	}
	main := m.Funcs[0]
	return []Signature{{Func: main, Inputs: namePorts(main.Inputs, "input"), Outputs: namePorts(main.Outputs, "output")}}
}

func (s Signature) movesState() bool {
	computes := func(op *Op) bool {
		return !slices.Contains([]string{"CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}, op.Kind)
	}
	return (s.Key == "save" || s.Key == "restore") && !slices.ContainsFunc(s.Func.Ops, computes)
}

// namePorts names ports after their values, and after their position where that name is empty or taken.
func namePorts(values []*Value, side string) []Port {
	ports := make([]Port, len(values))
	taken := map[string]bool{"": true}
	for i, v := range values {
		name := v.Name
		for n := i; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", side, n)
		}
		taken[name] = true
		ports[i] = Port{Name: name, Index: i}
	}
	return ports
}
