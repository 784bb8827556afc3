package runtime

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// step is an op in one instance. It is the [kernels.Host] of its kernel.
type step struct {
	*stepPlan
	frame *frame
	node  kernels.Node
	// eval is nil until the step is prepared, which was for these input shapes and operand contents.
	eval     kernels.Eval
	shapes   []ir.Shape
	contents []dependency
	// threads is what the kernel was told, or 0 if it did not ask.
	threads int
	// memory counts what the kernel holds, and scratchBytes is what it needs while it runs.
	memory       account
	scratchBytes int
	// innerShape backs the shape of what Observe shows.
	innerShape [1]int
}

type dependency struct {
	operand int
	data    []byte
}

func (s *step) init(fr *frame, planned *stepPlan) {
	tensors := func(slots []int) []*ir.Tensor {
		list := make([]*ir.Tensor, len(slots))
		for i, slot := range slots {
			if slot >= 0 {
				list[i] = &fr.tensors[slot]
			}
		}
		return list
	}
	s.stepPlan, s.frame, s.shapes = planned, fr, make([]ir.Shape, len(planned.in))
	s.memory = fr.instance.newAccount()
	s.node = kernels.Node{
		Op: s.view, Host: s, In: tensors(s.in), Out: tensors(s.out),
		FloatRounding: fr.instance.program.options.FloatRounding,
	}
}

func (s *step) run() error {
	if s.prepare == nil {
		return nil
	}
	if s.stale() {
		if err := s.refresh(); err != nil {
			return err
		}
	}
	if s.reshapes {
		s.node.Out[0].Data = s.node.In[0].Data
		return nil
	}
	return s.eval()
}

func (s *step) stale() bool {
	for i, t := range s.node.In {
		if t != nil && !slices.Equal(t.Shape, s.shapes[i]) {
			return true
		}
	}
	for _, d := range s.contents {
		if !bytes.Equal(s.node.In[d.operand].Data, d.data) {
			return true
		}
	}
	return s.eval == nil || s.threads != 0 && s.threads != s.frame.instance.threads
}

// refresh prepares the kernel and makes room for its outputs.
func (s *step) refresh() error {
	s.eval, s.contents, s.threads, s.scratchBytes = nil, s.contents[:0], 0, 0
	s.memory.release()
	for i, t := range s.node.In {
		if t != nil {
			s.shapes[i] = t.Shape
		}
	}
	for i, t := range s.node.Out {
		t.Shape = s.op.Outputs[i].Shape
	}
	eval, err := s.prepare(&s.node)
	if err != nil {
		return err
	}
	for i, t := range s.node.Out {
		if err := s.Resize(i, t.Bytes()); err != nil {
			return err
		}
	}
	if in := s.frame.instance; s.scratchBytes > len(in.scratch) {
		if err := in.memory.resize(&in.scratch, s.scratchBytes); err != nil {
			return fmt.Errorf("it %w", err)
		}
	}
	s.eval = eval
	return nil
}

// Resize checks an output's shape, and makes room for its data.
func (s *step) Resize(output, bytes int) error {
	t, limit := s.node.Out[output], s.frame.limits().TensorBytes
	_, err := sizeOf(t.Type, limit)
	if err == nil && bytes > limit {
		err = tooLarge(t.Type, limit)
	}
	if err == nil {
		err = s.frame.makeRoom(s.out[output], bytes)
	}
	if err != nil {
		return placeIn(err, "output", output, s.op.Outputs[output])
	}
	return nil
}

// deliver copies results to the outputs, for an op that learns their shapes only by running.
func (s *step) deliver(results ...ir.Tensor) error {
	if len(results) != len(s.out) {
		return fmt.Errorf("it made %d results; want %d", len(results), len(s.out))
	}
	for i, t := range s.node.Out {
		result := &results[i]
		if result.DType != t.DType {
			return placeIn(fmt.Errorf("came out as %s; want %s", result.DType, t.DType), "output", i, s.op.Outputs[i])
		}
		setShape(t, result.Shape)
		if err := s.Resize(i, len(result.Data)); err != nil {
			return err
		}
		copy(t.Data, result.Data)
	}
	return nil
}

func (s *step) Reserve(bytes int) error {
	if err := s.memory.reserve(bytes); err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

func (s *step) Depend(i int) error {
	const bytesPerElement = 24 // Its own copy, and two of the widest type.
	t := s.node.In[i]
	if err := s.Reserve(bytesPerElement * t.Shape.Elements()); err != nil {
		return err
	}
	if !s.view.Inputs[i].Const() {
		s.contents = append(s.contents, dependency{i, slices.Clone(t.Data)})
	}
	return nil
}

func (s *step) Shared(key any, build func() any) any {
	once, _ := s.shared.LoadOrStore(key, sync.OnceValue(build))
	return once.(func() any)()
}

func (s *step) ScratchBytes(size int) func() []byte {
	in, start := s.frame.instance, s.scratchBytes
	s.scratchBytes += aligned(size)
	return func() []byte { return in.scratch[start:][:size] }
}

func (s *step) Cancelled() bool { return s.frame.instance.ctx.Err() != nil }

func (s *step) Threads() int {
	s.threads = s.frame.instance.threads
	return s.threads
}

func (s *step) Observe(v *ir.Value, values []float32) {
	if see := s.frame.instance.observer; see != nil {
		s.innerShape[0] = len(values)
		see(v, ir.NewTensor(s.innerShape[:], values))
	}
}
