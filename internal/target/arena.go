package target

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels/detect"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// What TFLite Micro keeps in its arena besides the tensors' data, on a 64-bit machine. A 32-bit one needs less.
const (
	arenaAlignment  = 16
	bytesPerArena   = 2048
	bytesPerTensor  = 88 // its description, and the planner's notes on it
	bytesPerOp      = 256
	bytesPerChannel = 12   // a multiplier, a shift and a zero point
	bytesPerTable   = 256  // a function of an int8
	bytesPerCurve   = 1040 // a function of an int16
)

// Arena estimates the bytes of working memory that TFLite Micro needs for a model, with its portable kernels or CMSIS-NN.
func Arena(m *ir.Module) int {
	called := map[*ir.Func]int{}
	size := bytesPerArena + workingBytes(m.Funcs[0], called)
	for _, f := range m.Funcs {
		_, shares := called[f] // The values of a function that the first never calls get no lifetimes, so none share memory.
		for _, v := range f.Values() {
			if size += bytesPerTensor; v.State || !shares && !v.Const() {
				size += padded(v)
			}
		}
		for _, op := range f.Ops {
			size += bytesPerOp + keptBytes(op)
		}
	}
	return size
}

// keptBytes is what a kernel holds for the life of the model, beyond the allowance for each op.
func keptBytes(op *ir.Op) int {
	switch {
	case op.Kind == ops.SequenceLSTM: // CMSIS-NN sums the rows of eight matrices.
		return 8 * 8 * graph.Channels(op.Outputs[0])
	case weights(op) != nil:
		_, _, _, channels := nhwc(op.Outputs[0])
		return bytesPerChannel * channels
	case op.Kind == "ASSIGN_VARIABLE":
		return padded(op.Inputs[1])
	case op.Kind == "BATCH_MATMUL":
		return transposedBytes(op.Inputs[0], op.Bool("adj_x")) + transposedBytes(op.Inputs[1], !op.Bool("adj_y"))
	case op.Kind == "ELU":
		return bytesPerTable
	case (op.Kind == "SOFTMAX" || op.Kind == "RSQRT") && data(op).DType == ir.Int16:
		return 2 * bytesPerCurve
	}
	return 0
}

func transposedBytes(v *ir.Value, transposed bool) int {
	if !transposed {
		return 0
	}
	return bytesPerTensor + padded(v)
}

func padded(v *ir.Value) int {
	return (v.Bytes() + arenaAlignment - 1) / arenaAlignment * arenaAlignment
}

// block is memory that is in use from one op to another.
type block struct{ size, first, last, offset int }

// workingBytes is the room that a function's values take, with those of the functions that it calls.
func workingBytes(f *ir.Func, known map[*ir.Func]int) int {
	if size, done := known[f]; done {
		return size
	}
	var blocks []*block
	of := map[*ir.Value]*block{}
	touch := func(step int, values []*ir.Value) {
		for _, v := range values {
			if v == nil || v.Const() || v.State {
				continue
			}
			if of[v] == nil {
				of[v] = &block{size: padded(v), first: step}
				blocks = append(blocks, of[v])
			}
			of[v].last = step
		}
	}
	touch(0, f.Inputs)
	for step, op := range f.Ops {
		touch(step, slices.Concat(op.Inputs, op.Outputs))
		extra := max(scratchBytes(op), cmsisScratchBytes(op))
		for _, callee := range op.Calls {
			extra += workingBytes(callee, known)
		}
		if extra > 0 {
			blocks = append(blocks, &block{size: extra, first: step, last: step})
		}
	}
	touch(len(f.Ops), f.Outputs)
	known[f] = place(blocks)
	return known[f]
}

// place lays blocks out as TFLite Micro does: the largest first, each in the first gap that it fits.
func place(blocks []*block) (size int) {
	const mostPlaced = 10_000 // The search is quadratic, so any further blocks are simply added on.
	slices.Reverse(blocks)    // Among equals, it takes the last first.
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(b.size, a.size) })
	var placed []*block // by offset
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
		at, _ := slices.BinarySearchFunc(placed, b, func(a, b *block) int { return cmp.Compare(a.offset, b.offset) })
		placed, size = slices.Insert(placed, at, b), max(size, b.offset+b.size)
	}
	return size
}

// scratchBytes is what a kernel borrows while it runs.
func scratchBytes(op *ir.Op) int {
	size := 0
	if w := weights(op); w != nil && w.DType == ir.Int4 {
		size = w.Shape.Elements()
	}
	switch kind(op) {
	case "TRANSPOSE_CONV", "MEAN", "SUM": // Sums four times as wide as the output.
		size += 4 * padded(op.Outputs[0])
	case "ADD_N", "MIRROR_PAD", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN": // A few words for each operand or axis.
		size += arenaAlignment * (len(op.Inputs) + len(op.Outputs[0].Shape))
	case ops.SequenceLSTM: // One for each gate.
		size += 4 * padded(op.Inputs[ops.LSTMCellState])
	case "SVDF": // Two sums for each filter.
		_, _, batch, _ := nhwc(op.Inputs[0])
		_, _, filters, _ := nhwc(op.Inputs[1])
		size += 8 * batch * filters
	case "TFLite_Detection_PostProcess": // For each box: its corners, and lists as long as the classes or the detections.
		if scores := op.Input(1); scores != nil {
			_, _, boxes, classes := nhwc(scores)
			size += 4 * boxes * (8 + 2*classes + 5*detect.MaxDetections(op.CustomOptions))
		}
	}
	return size
}
