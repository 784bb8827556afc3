package target

import (
	"github.com/qtool-dev/qtool/ir"
)

// What TFLite Micro keeps in its arena besides the tensors' data, on a 64-bit machine. A 32-bit one needs less.
const (
	arenaAlignment  = 16
	bytesPerArena   = 2048
	bytesPerTensor  = 88 // its description, and the planner's notes on it
	bytesPerOp      = 256
	bytesPerChannel = 8 // a multiplier and a shift
)

// Arena estimates the bytes of working memory that TFLite Micro's portable kernels need for a model.
func Arena(m *ir.Module) int {
	size := bytesPerArena + workingBytes(m.Funcs[0], map[*ir.Func]int{})
	for _, f := range m.Funcs {
		for _, v := range f.Values() {
			if size += bytesPerTensor; v.State {
				size += padded(v)
			}
		}
		for _, op := range f.Ops {
			size += bytesPerOp
			if w := weights(op); w != nil && len(op.Outputs) > 0 {
				_, _, _, channels := nhwc(op.Outputs[0])
				size += bytesPerChannel * channels
			}
			if op.Kind == "ASSIGN_VARIABLE" {
				size += padded(op.Inputs[1])
			}
		}
	}
	return size
}

func padded(v *ir.Value) int {
	return (v.Bytes() + arenaAlignment - 1) / arenaAlignment * arenaAlignment
}

// workingBytes is the most that a function's values take at once, with a quarter more for the gaps between them.
func workingBytes(f *ir.Func, known map[*ir.Func]int) int {
	if size, done := known[f]; done {
		return size
	}
	live, size, peak := map[*ir.Value]bool{}, 0, 0
	need := func(values []*ir.Value) {
		for _, v := range values {
			if v != nil && !v.Const() && !v.State && !live[v] {
				live[v], size = true, size+padded(v)
			}
		}
	}
	need(f.Outputs)
	for i := len(f.Ops) - 1; i >= 0; i-- {
		op := f.Ops[i]
		need(op.Inputs)
		need(op.Outputs)
		extra := scratchBytes(op)
		for _, callee := range op.Calls {
			extra += workingBytes(callee, known)
		}
		peak = max(peak, size+extra)
		for _, v := range op.Outputs {
			if live[v] {
				size -= padded(v)
			}
		}
	}
	need(f.Inputs)
	known[f] = max(peak, size) * 5 / 4
	return known[f]
}

// scratchBytes is what a kernel borrows while it runs.
func scratchBytes(op *ir.Op) int {
	size := 0
	if w := weights(op); w != nil && w.DType == ir.Int4 {
		size = w.Shape.Elements()
	}
	switch op.Kind {
	case "TRANSPOSE_CONV", "MEAN", "SUM": // Sums four times as wide as the output.
		size += 4 * padded(op.Outputs[0])
	case "BATCH_MATMUL": // Transposed copies.
		size += padded(op.Inputs[0]) + padded(op.Inputs[1])
	case lstm: // One for each gate.
		size += 4 * padded(op.Inputs[19])
	}
	return size
}
