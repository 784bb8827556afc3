package ir

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/ops"
)

// tied checks two values between which stored integers are copied.
func tied(a, b *Value) error {
	if a.Quant.Equal(b.Quant) {
		return nil
	}
	return fmt.Errorf("%q has %s and %q has %s, but integers pass between them unchanged", a.Name, parameters(a.Quant), b.Name, parameters(b.Quant))
}

func checkSameScale(op *Op, row *ops.Op) error {
	values := quantizedData(op, row)
	if len(values) == 0 {
		return nil
	}
	same := row.Has(ops.SameScale)
	switch dtype := values[0].DType; {
	case op.Kind == "SUM" && dtype == Int16:
		same = true
	case op.Kind == "CONCATENATION" && dtype == Uint8: // This one kernel rescales.
		same = false
	}
	if !same {
		return nil
	}
	for _, v := range values {
		if err := tied(values[0], v); err != nil {
			return err
		}
	}
	return nil
}

// crossings lists the pairs of values that a call copies to each other.
func crossings(op *Op) (pairs [][2]*Value) {
	if ops.Named(op.Kind).Has(ops.Combines) {
		return nil
	}
	join := func(outer, inner []*Value) {
		for i, v := range inner {
			pairs = append(pairs, [2]*Value{outer[len(outer)-len(inner)+i], v})
		}
	}
	for i, callee := range op.Calls {
		if join(op.Inputs, callee.Inputs); loops(op) && i == 0 {
			join(op.Inputs, op.Outputs)
		} else {
			join(op.Outputs, callee.Outputs)
		}
	}
	return pairs
}

func checkCall(op *Op, _ *ops.Op) error {
	for _, pair := range crossings(op) {
		if err := tied(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// variableRule ties each read and assignment to the first of its variable that the rule is shown.
func variableRule(m *Module) quantizationRule {
	variable, first := variablesByHandle(m), map[[2]string]*Value{}
	return func(op *Op, _ *ops.Op) error {
		name, known := variable[op.Input(0)]
		if !known || op.Kind != "READ_VARIABLE" && op.Kind != "ASSIGN_VARIABLE" {
			return nil
		}
		contents := op.Input(1)
		if contents == nil {
			contents = op.Outputs[0]
		}
		if first[name] == nil {
			first[name] = contents
		}
		if err := tied(first[name], contents); err != nil {
			return fmt.Errorf("through the variable %q, %w", name[1], err)
		}
		return nil
	}
}

// variablesByHandle gives the container and name that each handle stands for, also where calls have passed it on.
func variablesByHandle(m *Module) map[*Value][2]string {
	variable, copies := map[*Value][2]string{}, map[*Value][]*Value{}
	var handles []*Value
	for _, f := range m.Funcs {
		for _, op := range f.Ops {
			if op.Kind == "VAR_HANDLE" {
				variable[op.Outputs[0]] = [2]string{op.Text("container"), op.Text("shared_name")}
				handles = append(handles, op.Outputs[0])
			}
			for _, pair := range crossings(op) {
				copies[pair[0]], copies[pair[1]] = append(copies[pair[0]], pair[1]), append(copies[pair[1]], pair[0])
			}
		}
	}
	for i := 0; i < len(handles); i++ {
		for _, other := range copies[handles[i]] {
			if _, known := variable[other]; !known {
				variable[other], handles = variable[handles[i]], append(handles, other)
			}
		}
	}
	return variable
}
