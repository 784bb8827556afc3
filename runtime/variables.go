package runtime

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// variable is a resource variable. Its handle is its index in Instance.variables.
type variable struct {
	name     string
	assigned bool
	ir.Tensor
}

func (in *Instance) assign(v *variable, t *ir.Tensor) error {
	if err := in.memory.keep(&v.Data, t.Data); err != nil {
		return fmt.Errorf("the variable %q %w", v.name, err)
	}
	v.assigned, v.Type = true, t.Type
	return nil
}

// declare returns the handle of the variable that a VAR_HANDLE op with these options names.
func (in *Instance) declare(options ir.Options) int32 {
	op := ir.Op{Kind: "VAR_HANDLE", Options: options}
	key := [2]string{op.Text("container"), op.Text("shared_name")}
	handle, known := in.handles[key]
	if !known {
		handle = int32(len(in.variables))
		in.handles[key], in.variables = handle, append(in.variables, &variable{name: key[1]})
	}
	return handle
}

func prepareVarHandle(s *step) (kernels.Eval, error) {
	return s.yieldHandle(nil, s.frame.instance.declare(s.op.Options)), nil
}

func (s *step) yieldHandle(shape ir.Shape, id int32) kernels.Eval {
	handle := ir.NewTensor(shape, []int32{id})
	if s.node.Out[0].DType != ir.Int32 { // Old files declare handles as int32.
		handle.DType = ir.Resource
	}
	return func() error { return s.deliver(handle) }
}

// handle reads the op's first operand.
func (s *step) handle() (int32, error) {
	t := s.node.In[0]
	if t.DType != ir.Resource && t.DType != ir.Int32 || len(t.Data) != 4 {
		return 0, fmt.Errorf("the handle is %s%v; want one resource", t.DType, t.Shape)
	}
	return ir.View[int32](t.Data)[0], nil
}

func (s *step) variable() (*variable, error) {
	handle, err := s.handle()
	if err != nil {
		return nil, err
	}
	if variables := s.frame.instance.variables; handle >= 0 && int(handle) < len(variables) {
		return variables[handle], nil
	}
	return nil, fmt.Errorf("the handle %d does not come from a VAR_HANDLE op", handle)
}

func prepareReadVariable(s *step) (kernels.Eval, error) {
	return func() error {
		v, err := s.variable()
		if err != nil {
			return err
		}
		if !v.assigned {
			return fmt.Errorf("the variable %q is read before it is assigned; give it an initializer (CALL_ONCE), or a value with --restore-state", v.name)
		}
		return s.deliver(v.Tensor)
	}, nil
}

func prepareAssignVariable(s *step) (kernels.Eval, error) {
	return func() error {
		v, err := s.variable()
		if err != nil {
			return err
		}
		return s.frame.instance.assign(v, s.node.In[1])
	}, nil
}
