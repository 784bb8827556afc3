package target

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// arena estimates the arena of the model that Vela writes with --memory-mode Shared_Sram and --optimise Size.
func (n *npu) arena(t *Target, m *ir.Module) (int, *ir.Op) {
	const (
		margin  = 1.1  // for the gaps between tensors, and for cascades that Vela does not find
		records = 1024 // of the compiled op and its operands
	)
	main := m.Funcs[0]
	l := n.layOut(t, main)
	bytes, peak := l.peak(main)
	for _, op := range main.Ops {
		if op.Kind == "ASSIGN_VARIABLE" && !l.off[op] {
			bytes += aligned(op.Inputs[1].Bytes())
		}
	}
	// TFLite Micro adds what it keeps for the ops that are left to it, and for the functions that these call.
	left := &ir.Func{Ops: slices.DeleteFunc(slices.Clone(main.Ops), func(op *ir.Op) bool { return !l.off[op] })}
	onHost, _ := cortexM4.arena(t.host, &ir.Module{Funcs: slices.Concat([]*ir.Func{left}, m.Funcs[1:])})
	counted, _ := n.layOut(t, left).peak(left)
	return records + int(min(margin*float64(bytes), 0x1p61)) + max(0, onHost-counted), peak
}

// peak returns the most bytes in use at once, and the op at that time. Ops that can take turns on a few rows form a
// cascade, which holds only those rows of the values inside it, but all else from its start to its end.
func (l layout) peak(f *ir.Func) (bytes int, at *ir.Op) {
	const longest = 16
	before, made := l.inUse(f)
	type usage struct {
		bytes int
		at    *ir.Op
	}
	least := make([]usage, len(f.Ops)+1) // for the ops before each
	for last, op := range f.Ops {
		least[last+1] = usage{math.MaxInt, op}
		inside := 0
		for first := last; ; first-- {
			own := usage{before[first] + made[last] + l.temporaries(op), op}
			if first < last {
				own.bytes = before[first] + inside + l.stored(op.Outputs[0]) + l.temporaries(op)
			}
			if least[first].bytes > own.bytes {
				own = least[first]
			}
			if own.bytes < least[last+1].bytes {
				least[last+1] = own
			}
			if first == 0 || last-first == longest || !l.streams(f, first-1) {
				break
			}
			inside += l.rolling(f.Ops[first-1], f.Ops[first])
		}
	}
	return max(least[len(f.Ops)].bytes, before[len(f.Ops)]), least[len(f.Ops)].at
}

// inUse gives the bytes that are in use before each op and after the last, and those that each op adds.
func (l layout) inUse(f *ir.Func) (before, made []int) {
	type room struct{ bytes, first, last int }
	var all []*room
	rooms := map[*ir.Value]*room{}
	touch := func(step, first int, values ...*ir.Value) {
		for _, v := range values {
			if v == nil || v.Const() {
				continue
			}
			if rooms[v] == nil {
				rooms[v] = &room{first: first}
				all = append(all, rooms[v])
			}
			r := rooms[v]
			if r.bytes, r.last = max(r.bytes, l.stored(v)), max(r.last, step); v.State {
				r.first, r.last = -1, len(f.Ops)
			}
		}
	}
	touch(0, -1, f.Inputs...)
	for i, op := range f.Ops {
		touch(i, i, op.Inputs...)
		if x := l.overwritten(op); x != nil && (l.fused[x] || !l.streams(f, i)) { // Vela prefers a cascade, even a larger one.
			rooms[op.Outputs[0]] = rooms[x]
		}
		touch(i, i, op.Outputs...)
	}
	touch(len(f.Ops), -1, f.Outputs...)
	before, made = make([]int, len(f.Ops)+2), make([]int, len(f.Ops))
	for _, r := range all {
		before[r.first+1] += r.bytes
		if before[r.last+1] -= r.bytes; r.first >= 0 {
			made[r.first] += r.bytes
		}
	}
	for i := range len(f.Ops) {
		before[i+1] += before[i]
	}
	return before, made
}

// overwritten returns the operand whose room an op's output takes, if any.
func (l layout) overwritten(op *ir.Op) *ir.Value {
	for i, x := range op.Inputs {
		if from := l.Producer[x]; l.off[op] || from == nil || l.off[from] {
			continue
		}
		if l.fused[x] || reshapes(op) && i == 0 {
			return x
		}
		if stages[op.Kind] == 0 {
			break
		}
		if y := op.Outputs[0]; l.OnlyUser(x) == op && !reshapes(l.Producer[x]) && !pooled(op) && x.DType == y.DType &&
			slices.Equal(x.Shape, y.Shape) && !l.plain[x] && !l.plain[y] {
			return x
		}
	}
	return nil
}

// rolling is the room for the rows on their way from one op of a cascade to the next.
func (l layout) rolling(from, to *ir.Op) int {
	v := from.Outputs[0]
	if l.fused[v] {
		return 0
	}
	window := to.Int("filter_height")
	if filter := weights(to); filter != nil {
		_, window, _, _ = nhwc(filter)
	}
	rows := 2 * (max(window, 1)*cmp.Or(to.Int("dilation_h_factor"), 1) + max(to.Int("stride_h"), 1) - 1)
	return int(float64(l.stored(v)) * min(1, float64(max(rows, 1))/volumeOf(v).h))
}

// temporaries is the room for the values between the passes of one op.
func (l layout) temporaries(op *ir.Op) int {
	if l.off[op] || len(op.Outputs) == 0 {
		return 0
	}
	y := volumeOf(op.Outputs[0])
	sums := 4 * y.h * y.w * roundUp(y.c, brick)
	bytes := map[string]float64{"SOFTMAX": 2, "SQUARED_DIFFERENCE": 2, "MEAN": 1, "SUM": 1}[op.Kind] * sums
	if op.Kind == "SOFTMAX" { // Several values for each row, in a brick each.
		bytes += 3 * 4 * brick * y.h * y.w
	}
	if activatesApart(op) {
		bytes += float64(aligned(op.Outputs[0].Bytes()))
	}
	return int(min(bytes, 0x1p60))
}
