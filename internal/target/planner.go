package target

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

const arenaAlignment = 16

func aligned(size int) int { return (size + arenaAlignment - 1) / arenaAlignment * arenaAlignment }

// block is memory that is in use from one step to another. One that no step uses has -1 for both.
type block struct{ size, first, last, offset int }

// timeline numbers the steps of the first function as TFLite Micro does, with those of a callee inside its call.
type timeline struct {
	// steps holds nil where a function begins.
	steps  []*ir.Op
	values map[*ir.Value]block
	ops    map[*ir.Op]block
}

func timelineOf(m *ir.Module) *timeline {
	t := &timeline{values: map[*ir.Value]block{}, ops: map[*ir.Op]block{}}
	t.walk(m.Funcs[0])
	return t
}

func (t *timeline) walk(f *ir.Func) {
	t.steps = append(t.steps, nil)
	touch(t.values, len(t.steps)-1, f.Inputs...)
	for _, op := range f.Ops {
		t.steps = append(t.steps, op)
		touch(t.values, len(t.steps)-1, op.Outputs...)
		touch(t.ops, len(t.steps)-1, op)
		for _, callee := range op.Calls {
			t.walk(callee)
		}
		touch(t.values, len(t.steps)-1, slices.Concat(op.Inputs, op.Outputs)...)
	}
	touch(t.values, len(t.steps)-1, f.Outputs...)
}

func touch[K comparable](lives map[K]block, step int, keys ...K) {
	for _, key := range keys {
		life := lifeOf(lives, key)
		if life.last = step; life.first < 0 {
			life.first = step
		}
		lives[key] = life
	}
}

func lifeOf[K comparable](lives map[K]block, key K) block {
	if life, used := lives[key]; used {
		return life
	}
	return block{first: -1, last: -1}
}

func (b block) sized(size int) block {
	b.size = aligned(size)
	return b
}

// busiest is the first op during which the most bytes are in use.
func (t *timeline) busiest(blocks []block) (peak *ir.Op) {
	change := make([]int, len(t.steps)+1)
	for _, b := range blocks {
		if b.first >= 0 {
			change[b.first] += b.size
			change[b.last+1] -= b.size
		}
	}
	now, most := 0, 0
	for step, op := range t.steps {
		if now += change[step]; op != nil && (peak == nil || now > most) {
			peak, most = op, now
		}
	}
	return peak
}

// place lays blocks out as TFLite Micro does: the largest first, each in the first gap that it fits.
func place(blocks []block) (size int) {
	const mostPlaced = 10_000 // The search is quadratic, so any further blocks are simply added on.
	slices.Reverse(blocks)    // Among equals, it takes the last first.
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(b.size, a.size) })
	var placed []block // by offset
	for _, b := range blocks {
		if len(placed) == mostPlaced {
			size += b.size
			continue
		}
		for _, other := range placed {
			if other.first <= b.last && b.first <= other.last && other.offset < b.offset+b.size {
				b.offset = max(b.offset, other.offset+other.size)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b, func(a, b block) int { return cmp.Compare(a.offset, b.offset) })
		placed, size = slices.Insert(placed, at, b), max(size, b.offset+b.size)
	}
	return size
}
