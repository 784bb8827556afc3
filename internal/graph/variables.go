package graph

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Variable is a resource variable of a module.
type Variable struct {
	// Name is the shared name, after the container and a slash if there is a container. No two are equal.
	Name string
	// Options are those of a VAR_HANDLE that names the variable.
	Options ir.Options
	// Handles lists the values that refer to it, and Contents those read from it or assigned to it.
	Handles, Contents []*ir.Value
}

// Type is the type of what the variable holds. Converters leave the shapes of some reads open, so it prefers
// a value whose shape is known.
func (v *Variable) Type() ir.Type {
	known := func(c *ir.Value) bool { return len(c.Shape) > 0 && !slices.Contains(c.Dynamic, -1) }
	return v.Contents[max(0, slices.IndexFunc(v.Contents, known))].Type
}

// Variables lists, by name, the variables that m reads or assigns.
func Variables(m *ir.Module) []*Variable {
	named, of := map[[2]string]*Variable{}, map[*ir.Value]*Variable{}
	var variables []*Variable
	refer := func(handle *ir.Value, v *Variable) {
		if v != nil {
			of[handle], v.Handles = v, append(v.Handles, handle)
		}
	}
	visited := map[*ir.Func]bool{}
	var visit func(f *ir.Func)
	visit = func(f *ir.Func) {
		if visited[f] {
			return
		}
		visited[f] = true
		for _, op := range f.Ops {
			switch v := of[op.Input(0)]; {
			case op.Kind == "VAR_HANDLE":
				key := [2]string{op.Text("container"), op.Text("shared_name")}
				if named[key] == nil {
					named[key] = &Variable{Name: cmp.Or(key[1], "variable"), Options: op.Options}
					if key[0] != "" {
						named[key].Name = key[0] + "/" + key[1]
					}
					variables = append(variables, named[key])
				}
				refer(op.Outputs[0], named[key])
			case v != nil && (op.Kind == "READ_VARIABLE" || op.Kind == "ASSIGN_VARIABLE"):
				v.Contents = append(append(v.Contents, op.Outputs...), op.Inputs[1:]...)
			}
			if ops.Named(op.Kind).Has(ops.Combines) {
				continue
			}
			for _, callee := range op.Calls {
				for i, argument := range op.Inputs[len(op.Inputs)-len(callee.Inputs):] {
					refer(callee.Inputs[i], of[argument])
				}
				visit(callee)
			}
			if op.Kind == "WHILE" {
				for i, result := range op.Calls[1].Outputs {
					refer(op.Outputs[i], of[result])
				}
			}
		}
	}
	for _, f := range m.Funcs {
		visit(f)
	}
	variables = slices.DeleteFunc(variables, func(v *Variable) bool { return len(v.Contents) == 0 })
	slices.SortStableFunc(variables, func(a, b *Variable) int { return cmp.Compare(a.Name, b.Name) })
	taken := map[string]bool{}
	for _, v := range variables {
		v.Name = FreeName(v.Name, taken)
	}
	return variables
}
