package ir

import (
	"errors"
	"fmt"
)

// Verify checks what the package's documentation promises of a module: that each value is sound in itself and
// defined once before it is used, that each op has the operands and options of its kind, and that calls and
// signatures fit their functions. Whether an op's shapes and types suit each other is for its kernel to say.
func Verify(m *Module) error {
	if len(m.Funcs) == 0 {
		return errors.New("the model has no function")
	}
	owner, index := make(map[*Value]*Func, m.Funcs[0].aboutValues()), map[*Func]int{}
	for i, f := range m.Funcs {
		index[f] = i
		if err := verifyFunc(f, owner); err != nil {
			return fmt.Errorf("%s: %w", funcPlace(i, f), err)
		}
	}
	keys := map[string]bool{}
	for _, s := range m.Signatures {
		if keys[s.Key] {
			return fmt.Errorf("two signatures have the key %q", s.Key)
		}
		keys[s.Key] = true
		if err := verifySignature(s, index); err != nil {
			return fmt.Errorf("signature %q: %w", s.Key, err)
		}
	}
	return verifyCalls(m, index)
}

func funcPlace(i int, f *Func) string {
	if f.Name == "" {
		return fmt.Sprintf("function %d", i)
	}
	return fmt.Sprintf("function %d %q", i, f.Name)
}

// scope tracks the values of one function as they are defined.
type scope struct {
	f     *Func
	owner map[*Value]*Func
}

// insideOps owns the intermediates, which no function may use.
var insideOps = &Func{}

func verifyFunc(f *Func, owner map[*Value]*Func) error {
	s := scope{f, owner}
	if err := each("input", f.Inputs, s.define); err != nil {
		return err
	}
	for i, op := range f.Ops {
		if err := s.verifyOp(op); err != nil {
			return fmt.Errorf("op %d, %s: %w", i, op, err)
		}
	}
	return each("output", f.Outputs, s.use)
}

func (s scope) verifyOp(op *Op) error {
	useIfPresent := func(v *Value) error {
		if v == nil {
			return nil
		}
		return s.use(v)
	}
	if err := verifyForm(op); err != nil {
		return err
	}
	if err := each("operand", op.Inputs, useIfPresent); err != nil {
		return err
	}
	if err := each("intermediate", op.Intermediates, s.define); err != nil {
		return err
	}
	for _, v := range op.Intermediates {
		s.owner[v] = insideOps
	}
	return each("output", op.Outputs, s.define)
}

func each(noun string, values []*Value, check func(*Value) error) error {
	for i, v := range values {
		if err := check(v); err != nil && v == nil {
			return fmt.Errorf("%s %d %w", noun, i, err)
		} else if err != nil {
			return fmt.Errorf("%s %d %q %w", noun, i, v.Name, err)
		}
	}
	return nil
}

func (s scope) define(v *Value) error {
	if v.Const() {
		return errors.New("is a constant; want a value without data")
	}
	return s.adopt(v)
}

func (s scope) use(v *Value) error {
	switch {
	case s.owner[v] == s.f:
		return nil
	case v == nil || v.Const() || v.State:
		return s.adopt(v)
	}
	return errors.New("has no data, and is neither an input of its function nor the output of an earlier op")
}

func (s scope) adopt(v *Value) error {
	switch {
	case v == nil:
		return errors.New("is absent")
	case s.owner[v] == s.f || s.owner[v] == insideOps:
		return errors.New("is defined twice")
	case s.owner[v] != nil:
		return errors.New("belongs to another function")
	}
	s.owner[v] = s.f
	return verifyValue(v)
}

func verifySignature(s Signature, index map[*Func]int) error {
	if _, ok := index[s.Func]; !ok {
		return errors.New("its function is not in the model")
	}
	fed, err := verifyPorts("input", s.Inputs, len(s.Func.Inputs))
	if err != nil {
		return err
	}
	if fed != len(s.Inputs) || fed != len(s.Func.Inputs) {
		return fmt.Errorf("it has %d names for %d of its function's %d inputs; want one for each", len(s.Inputs), fed, len(s.Func.Inputs))
	}
	_, err = verifyPorts("output", s.Outputs, len(s.Func.Outputs))
	return err
}

// verifyPorts returns how many different positions the ports name.
func verifyPorts(side string, ports []Port, count int) (int, error) {
	names, positions := map[string]bool{}, map[int]bool{}
	for _, port := range ports {
		if port.Index < 0 || port.Index >= count {
			return 0, fmt.Errorf("%s %q is none of its function's %d %ss", side, port.Name, count, side)
		}
		if names[port.Name] {
			return 0, fmt.Errorf("two %ss are named %q", side, port.Name)
		}
		names[port.Name], positions[port.Index] = true, true
	}
	return len(positions), nil
}
