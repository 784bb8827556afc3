package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// explicitState turns each variable that a signature uses into a last input NAME_in and a last output NAME_out.
// The app then holds the state, the initial one too, so "save" and "restore" go.
func explicitState(m *ir.Module) error {
	variables := graph.Variables(m)
	if len(variables) == 0 {
		return nil
	}
	nameMainSignature(m)
	m.Signatures = m.Entries()
	inputs, outputs := len(m.Funcs[0].Inputs), len(m.Funcs[0].Outputs)
	initializer, entries := soleInitializer(m), graph.Roots(m)
	dropAssignments(initializer)
	of := map[*ir.Value]*graph.Variable{}
	for _, v := range variables {
		for _, handle := range v.Handles {
			of[handle] = v
		}
	}
	if err := requirePlainAccess(entries, of); err != nil {
		return err
	}
	for _, f := range entries {
		if len(initializer.Ops) == 0 {
			f.Ops = slices.DeleteFunc(f.Ops, isInitializerCall)
		}
		passState(m, f, variables, of)
	}
	copyFunctions(m)
	main := m.Funcs[0]
	tflite.ChangePorts(m, PortsAmong(main.Inputs, main.Inputs[:inputs]), PortsAmong(main.Outputs, main.Outputs[:outputs]))
	return nil
}

func isAccess(op *ir.Op) bool { return op.Kind == "READ_VARIABLE" || op.Kind == "ASSIGN_VARIABLE" }

// requirePlainAccess refuses the uses of a variable that inputs and outputs cannot stand for.
func requirePlainAccess(entries []*ir.Func, of map[*ir.Value]*graph.Variable) error {
	isHandle := func(v *ir.Value) bool { return of[v] != nil }
	for i, f := range graph.Reachable(entries...) {
		for _, op := range f.Ops {
			switch {
			case isAccess(op) && i >= len(entries):
				return fmt.Errorf("%s uses a variable inside the called function %q; "+
					"read variables before a loop or branch and assign them after it", op, f.Name)
			case !isAccess(op) && len(op.Calls) == 0 && slices.ContainsFunc(op.Inputs, isHandle):
				return fmt.Errorf("%s takes a variable itself; only one that is just read and assigned can become explicit", op)
			}
		}
	}
	return nil
}

func passState(m *ir.Module, f *ir.Func, variables []*graph.Variable, of map[*ir.Value]*graph.Variable) {
	first, current := map[*graph.Variable]*ir.Value{}, map[*graph.Variable]*ir.Value{}
	graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
		v := of[op.Input(0)]
		if v == nil || !isAccess(op) {
			return
		}
		if first[v] == nil {
			first[v] = stateValue(v, v.Name+"_in")
			current[v] = first[v]
		}
		// Copies stand in for now, since the editor would drop what only an assignment used.
		if op.Kind == "READ_VARIABLE" {
			e.Insert(graph.Copy(current[v], op.Outputs[0]))
		} else {
			current[v] = stateValue(v, v.Name+"_out")
			e.Insert(graph.Copy(op.Inputs[1], current[v]))
		}
		e.Drop(op)
	})
	oldInputs, oldOutputs := len(f.Inputs), len(f.Outputs)
	for _, v := range variables {
		if first[v] == nil {
			continue
		}
		last := current[v]
		if last == first[v] {
			last = stateValue(v, v.Name+"_out")
			f.Ops = append(f.Ops, graph.Copy(first[v], last))
		}
		f.Inputs, f.Outputs = append(f.Inputs, first[v]), append(f.Outputs, last)
	}
	for i := range m.Signatures {
		if s := &m.Signatures[i]; s.Func == f {
			s.Inputs, s.Outputs = addPorts(s.Inputs, f.Inputs, oldInputs), addPorts(s.Outputs, f.Outputs, oldOutputs)
		}
	}
	uses := graph.Link(f).Uses
	f.Ops = slices.DeleteFunc(f.Ops, func(op *ir.Op) bool { return op.Kind == "VAR_HANDLE" && len(uses[op.Outputs[0]]) == 0 })
	graph.Edit(f, RemoveNoOp)
	graph.Prune(f)
}

// addPorts names the values from position first on.
func addPorts(ports []ir.Port, values []*ir.Value, first int) []ir.Port {
	taken := map[string]bool{}
	for _, port := range ports {
		taken[port.Name] = true
	}
	for i := first; i < len(values); i++ {
		ports = append(ports, ir.Port{Name: graph.FreeName(values[i].Name, taken), Index: i})
	}
	return ports
}
