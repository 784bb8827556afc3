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
	return s.eval == nil
}

// refresh prepares the kernel and makes room for its outputs.
func (s *step) refresh() error {
	s.eval, s.contents = nil, s.contents[:0]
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
	for i := range s.out {
		if err := s.makeRoom(i); err != nil {
			return err
		}
	}
	s.eval = eval
	return nil
}

func (s *step) makeRoom(output int) error {
	if err := s.frame.makeRoom(s.out[output]); err != nil {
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
		if err := s.makeRoom(i); err != nil {
			return err
		}
		if t.DType == ir.String {
			t.Data = slices.Clone(result.Data)
		} else {
			copy(t.Data, result.Data)
		}
	}
	return nil
}

func (s *step) Depend(i int) {
	if s.node.Optional(i) != nil && !s.view.Inputs[i].Const() {
		s.contents = append(s.contents, dependency{i, slices.Clone(s.node.In[i].Data)})
	}
}

func (s *step) Shared(key any, build func() any) any {
	once, _ := s.shared.LoadOrStore(key, sync.OnceValue(build))
	return once.(func() any)()
}

func (s *step) Scratch(size int) []byte {
	in := s.frame.instance
	if size > len(in.scratch) {
		in.scratch = allocate(size)
	}
	return in.scratch[:size:size]
}

func (s *step) Observe(v *ir.Value, values []float32) {
	if see := s.frame.instance.observer; see != nil {
		s.innerShape[0] = len(values)
		see(v, ir.NewTensor(s.innerShape[:], values))
	}
}
