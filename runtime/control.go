package runtime

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// loop is a WHILE op. A value that the body changes is copied out of the body's arena, by turns into one of
// two buffers, since another result may still refer to its old contents.
type loop struct {
	*step
	values      []ir.Tensor
	held, spare [][]byte
}

func prepareWhile(s *step) (kernels.Eval, error) {
	n := len(s.in)
	l := &loop{step: s, values: make([]ir.Tensor, n), held: make([][]byte, n), spare: make([][]byte, n)}
	return l.run, nil
}

func (l *loop) run() error {
	in, condition, body := l.frame.instance, l.op.Calls[0], l.op.Calls[1]
	gather(l.values, l.node.In)
	for {
		verdict, err := in.call(condition, l.values)
		if err != nil {
			return err
		}
		if again, err := truth(verdict); err != nil {
			return err
		} else if !again {
			return l.deliver(l.values...)
		}
		if in.loopSteps++; in.loopSteps > l.frame.limits().LoopSteps {
			return fmt.Errorf("the loop has not ended within the limit of %d steps; raise it with --max-loop-steps", l.frame.limits().LoopSteps)
		}
		if err := in.ctx.Err(); err != nil {
			return err
		}
		results, err := in.call(body, l.values)
		if err != nil {
			return err
		}
		if err := l.carry(results); err != nil {
			return err
		}
	}
}

func (l *loop) carry(results []ir.Tensor) error {
	for i, result := range results {
		if address(result.Data) != address(l.values[i].Data) {
			l.held[i], l.spare[i] = l.spare[i], l.held[i]
			if err := l.memory.keep(&l.held[i], result.Data); err != nil {
				return placeIn(err, "value", i, l.op.Outputs[i])
			}
			result.Data = slices.Clip(l.held[i])
		}
		l.values[i] = result
	}
	return nil
}

func truth(condition []ir.Tensor) (bool, error) {
	if len(condition) != 1 {
		return false, fmt.Errorf("the condition is %d values; want one", len(condition))
	}
	if t := condition[0]; t.DType != ir.Bool || len(t.Data) != 1 {
		return false, fmt.Errorf("the condition is %s%v; want one bool", t.DType, t.Shape)
	}
	return condition[0].Data[0] != 0, nil
}

func prepareIf(s *step) (kernels.Eval, error) {
	operands := make([]ir.Tensor, len(s.in))
	return func() error {
		holds, err := truth(gather(operands, s.node.In)[:1])
		if err != nil {
			return err
		}
		if holds {
			return s.forward(s.op.Calls[0], operands[1:])
		}
		return s.forward(s.op.Calls[1], operands[1:])
	}, nil
}

// prepareCase takes the last branch for an index that is out of range.
func prepareCase(s *step) (kernels.Eval, error) {
	if index := s.node.In[0]; index.DType != ir.Int32 || index.Shape.Elements() != 1 {
		return nil, fmt.Errorf("the index is %s%v; want one int32", index.DType, index.Shape)
	}
	operands := make([]ir.Tensor, len(s.in))
	return func() error {
		index := ir.View[uint32](gather(operands, s.node.In)[0].Data)[0]
		return s.forward(s.op.Calls[min(int(index), len(s.op.Calls)-1)], operands[1:])
	}, nil
}

func prepareComposite(s *step) (kernels.Eval, error) {
	operands := make([]ir.Tensor, len(s.in))
	return func() error { return s.forward(s.op.Calls[0], gather(operands, s.node.In)) }, nil
}

// forward makes the results of a call the op's outputs.
func (s *step) forward(f *ir.Func, arguments []ir.Tensor) error {
	results, err := s.frame.instance.call(f, arguments)
	if err != nil {
		return err
	}
	return s.deliver(results...)
}

func prepareCallOnce(s *step) (kernels.Eval, error) {
	return func() error { return s.frame.instance.initialize(s.op.Calls[0]) }, nil
}

// initialize runs f unless it has run since the last reset. Like LiteRT, it remembers the function, not the op.
func (in *Instance) initialize(f *ir.Func) error {
	if in.initialized[f] {
		return nil
	}
	_, err := in.call(f, nil)
	in.initialized[f] = err == nil
	return err
}
