package runtime

import (
	"fmt"
	"slices"
	"time"

	"github.com/qtool-dev/qtool/ir"
)

// frame is a function in one instance.
type frame struct {
	*plan
	instance *Instance
	// tensors and rooms go by slot. A room is the memory set aside for a tensor, which may be more than it needs.
	tensors []ir.Tensor
	rooms   [][]byte
	arena   []byte
	// memory counts the arena, and the rooms outside it.
	memory account
	// outgrown says that the arena must be planned before the next run.
	outgrown bool
	steps    []step
	states   []*ir.Tensor
	results  []ir.Tensor
}

func (in *Instance) newFrame(pl *plan) *frame {
	fr := &frame{
		plan: pl, instance: in, memory: in.newAccount(), outgrown: true,
		tensors: make([]ir.Tensor, len(pl.slots)),
		rooms:   make([][]byte, len(pl.slots)),
		steps:   make([]step, len(pl.steps)),
		results: make([]ir.Tensor, len(pl.outputs)),
	}
	for i, slot := range pl.slots {
		if v := slot.value; slot.constant != nil {
			fr.tensors[i] = slot.constant.Tensor
		} else {
			fr.tensors[i].Type = ir.Type{DType: v.DType, Shape: v.Shape, Quant: v.Quant}
		}
	}
	for i, planned := range pl.steps {
		fr.steps[i].init(fr, planned)
	}
	return fr
}

// run gives results that last until the frame's next run.
func (fr *frame) run(arguments []ir.Tensor) ([]ir.Tensor, error) {
	err := fr.bind(arguments)
	if err == nil {
		err = fr.runSteps()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fr.instance.nameOf(fr.f), err)
	}
	for i, slot := range fr.outputs {
		fr.results[i] = fr.tensors[slot]
	}
	return fr.results, nil
}

func (fr *frame) bind(arguments []ir.Tensor) error {
	if len(arguments) != len(fr.inputs) {
		return fmt.Errorf("it was given %d inputs; it takes %d", len(arguments), len(fr.inputs))
	}
	if fr.outgrown {
		if err := fr.planMemory(); err != nil {
			return err
		}
	}
	for i, slot := range fr.inputs {
		if err := fr.accept(slot, &arguments[i]); err != nil {
			return placeIn(err, "input", i, fr.f.Inputs[i])
		}
	}
	return fr.show(fr.inputs)
}

func (fr *frame) accept(slot int, given *ir.Tensor) error {
	t, state := &fr.tensors[slot], fr.slots[slot].value.State
	if given.DType != t.DType || state && len(given.Data) != len(t.Data) {
		return fmt.Errorf("was given %s%v; want %s%v", given.DType, given.Shape, t.DType, fr.slots[slot].value.Shape)
	}
	if state { // Ops change it in place.
		copy(t.Data, given.Data)
		return nil
	}
	setShape(t, given.Shape)
	t.Data = given.Data
	return checkScales(t.Type)
}

func (fr *frame) runSteps() error {
	in := fr.instance
	for i := range fr.steps {
		s := &fr.steps[i]
		var start time.Time
		if in.profiler != nil {
			start = time.Now()
		}
		if err := s.run(); err != nil {
			return fmt.Errorf("%v: %w", s.op, err)
		}
		if err := in.ctx.Err(); err != nil { // The kernel may have left its outputs unfinished.
			return err
		}
		if in.profiler != nil && s.prepare != nil {
			in.profiler(s.op, time.Since(start))
		}
		if err := fr.show(s.out); err != nil {
			return err
		}
	}
	return nil
}

func (fr *frame) show(slots []int) error {
	in := fr.instance
	if in.observer == nil {
		return nil
	}
	for _, slot := range slots {
		t, planned := &fr.tensors[slot], &fr.slots[slot]
		if in.intercepts && planned.constant != nil {
			continue
		}
		if in.intercepts && planned.first < 0 && !planned.value.State { // The memory is another value's, or the caller's.
			if err := in.memory.keep(&fr.rooms[slot], t.Data); err != nil {
				return fmt.Errorf("a copy of %q %w", planned.value.Name, err)
			}
			t.Data = slices.Clip(fr.rooms[slot])
		}
		in.observer(planned.value, *t)
	}
	return nil
}

func (fr *frame) resetStates() {
	for _, t := range fr.states {
		clear(t.Data)
		if zero := t.ZeroPoint(); zero != 0 && t.DType.Bits() == 8 {
			for i := range t.Data {
				t.Data[i] = byte(zero)
			}
		}
	}
}

// setShape never changes a shape in place, because steps remember the shapes that they were prepared for.
func setShape(t *ir.Tensor, shape ir.Shape) {
	if !slices.Equal(t.Shape, shape) {
		t.Shape = slices.Clone(shape)
	}
}

// gather copies the headers of the tensors that are present.
func gather(into []ir.Tensor, tensors []*ir.Tensor) []ir.Tensor {
	for i, t := range tensors {
		if t != nil {
			into[i] = *t
		}
	}
	return into
}
