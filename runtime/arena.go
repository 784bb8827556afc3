package runtime

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// planMemory gives each computed tensor a room in a new arena: as large as the one that it had, and at first
// as large as it is declared to be. Tensors whose lifetimes do not meet share memory.
func (fr *frame) planMemory() error {
	sizes, offsets := make([]int, len(fr.slots)), make([]int, len(fr.slots))
	dying := make([][]int, len(fr.steps)+1)
	var space freeList
	for at, s := range fr.plan.steps {
		for i, slot := range s.out {
			if fr.slots[slot].first < 0 {
				continue
			}
			size, err := sizeOf(fr.slots[slot].value.Type, fr.limits().TensorBytes)
			if err != nil {
				return fmt.Errorf("%v: %w", s.op, placeIn(err, "output", i, s.op.Outputs[i]))
			}
			sizes[slot] = aligned(max(size, len(fr.rooms[slot])))
			offsets[slot] = space.take(sizes[slot])
			dying[fr.slots[slot].last] = append(dying[fr.slots[slot].last], slot)
		}
		for _, slot := range dying[at] {
			space.release(offsets[slot], sizes[slot])
		}
	}
	fr.memory.release()
	arena, err := fr.memory.allocate(space.size)
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	fr.arena = arena
	for slot, planned := range fr.slots {
		if planned.first >= 0 {
			fr.rooms[slot] = arena[offsets[slot]:][:sizes[slot]]
			size := len(fr.tensors[slot].Data)
			fr.tensors[slot].Data = fr.rooms[slot][:size:size]
		}
	}
	if err := fr.allocateStates(); err != nil {
		return err
	}
	fr.outgrown = false
	return nil
}

// allocateStates gives state tensors memory of their own, once, since they outlive any arena.
func (fr *frame) allocateStates() error {
	if fr.states != nil {
		return nil
	}
	var states []*ir.Tensor
	for slot, planned := range fr.slots {
		if t := &fr.tensors[slot]; planned.value.State {
			size, err := sizeOf(t.Type, fr.limits().TensorBytes)
			if err == nil {
				t.Data, err = fr.instance.memory.allocate(size)
			}
			if err != nil {
				return fmt.Errorf("the state %q %w", planned.value.Name, err)
			}
			states = append(states, t)
		}
	}
	fr.states = states
	fr.resetStates()
	return nil
}

// makeRoom sets the size of a tensor's data. One that has outgrown its room lives outside the arena for this run.
func (fr *frame) makeRoom(slot, size int) error {
	if fr.slots[slot].first < 0 {
		return nil
	}
	if had := len(fr.rooms[slot]); size > had {
		room, err := fr.memory.allocate(max(size, min(had+had/2, fr.limits().TensorBytes))) // It may go on growing.
		if err != nil {
			return err
		}
		fr.rooms[slot], fr.outgrown = room, true
	}
	fr.tensors[slot].Data = fr.rooms[slot][:size:size]
	return nil
}

func (fr *frame) limits() *Limits { return &fr.instance.program.options.Limits }

// freeList hands out ranges of an arena, which grows as needed. It takes the best fit in order of execution:
// not the smallest possible arena, but a nearly linear search.
type freeList struct {
	size int
	// gaps are sorted, and never touch.
	gaps []gap
}

type gap struct{ start, end int }

func (l *freeList) take(size int) (offset int) {
	best := -1
	for i, g := range l.gaps {
		if g.end-g.start >= size && (best < 0 || g.end-g.start < l.gaps[best].end-l.gaps[best].start) {
			best = i
		}
	}
	if best < 0 {
		if len(l.gaps) == 0 || l.gaps[len(l.gaps)-1].end != l.size {
			l.gaps = append(l.gaps, gap{l.size, l.size})
		}
		best = len(l.gaps) - 1
		l.size = l.gaps[best].start + size
		l.gaps[best].end = l.size
	}
	offset = l.gaps[best].start
	if l.gaps[best].start += size; l.gaps[best].start == l.gaps[best].end {
		l.gaps = slices.Delete(l.gaps, best, best+1)
	}
	return offset
}

func (l *freeList) release(offset, size int) {
	if size == 0 {
		return
	}
	freed := gap{offset, offset + size}
	from, _ := slices.BinarySearchFunc(l.gaps, offset, func(g gap, offset int) int { return g.start - offset })
	to := from
	if from > 0 && l.gaps[from-1].end == freed.start {
		from--
		freed.start = l.gaps[from].start
	}
	if to < len(l.gaps) && l.gaps[to].start == freed.end {
		freed.end = l.gaps[to].end
		to++
	}
	l.gaps = slices.Replace(l.gaps, from, to, freed)
}
