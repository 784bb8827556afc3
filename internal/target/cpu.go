package target

import (
	"math"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var oneCore = device{name: "one x86 core", accelerator: "XNNPACK", timeUnit: "seconds", schedule: onOneCore, arena: liveBytes}

func onOneCore(_ *Target, f *ir.Func) []slot {
	slots, outside := make([]slot, len(f.Ops)), map[*ir.Value]bool{}
	// Weights that outgrow the caches come from memory on every call, which is most of what a language model waits for.
	const cacheBytes, perFetchedByte = 32 << 20, 0.08e-9
	fetches := lists.Sum(f.Ops, weightBytes) > cacheBytes
	for i, taken := range xnnpackPlan(f) {
		op := f.Ops[i]
		for _, y := range op.Outputs {
			outside[y] = !taken
		}
		if slots[i].off = !taken; !expandsConstant(op) {
			copies := op.Kind == "RESHAPE" && outside[op.Inputs[0]] // XNNPACK reshapes only its own values in place.
			r, n := ratesOf(op, taken && !copies), amountsOf(op)
			slots[i].time = 1e-9 * (r.call + r.multiplyAdd*n.multiplyAdd + r.weight*n.weight + r.element*n.element + r.row*n.row)
		}
		if fetches {
			slots[i].time = max(slots[i].time, perFetchedByte*float64(weightBytes(op)))
		}
	}
	return slots
}

func weightBytes(op *ir.Op) int {
	if w := weights(op); w != nil {
		return w.Bytes()
	}
	return 0
}

// expandsConstant reports whether an op turns a constant to float, which a builtin kernel too does only once.
func expandsConstant(op *ir.Op) bool {
	return op.Kind == "DENSIFY" || op.Kind == "DEQUANTIZE" && op.Inputs[0].Const()
}

// amounts is how much work an op has, or the nanoseconds that one of each takes.
// A row is a run of elements that a kernel works through without a break.
type amounts struct{ call, multiplyAdd, weight, element, row float64 }

func amountsOf(op *ir.Op) amounts {
	n := amounts{call: 1}
	for _, y := range op.Outputs {
		n.element += elements(y)
	}
	x := data(op)
	if x == nil || len(op.Outputs) == 0 {
		return n
	}
	y := op.Outputs[0]
	switch w := factor(op); {
	case w != nil:
		n.multiplyAdd, n.weight, n.element = paddedMultiplyAdds(op), elements(w), n.element+elements(x)
		n.row = n.multiplyAdd / depth(w)
	case op.Int("filter_width") > 0:
		_, height, width, _ := nhwc(x)
		n.element *= float64(min(op.Int("filter_width"), width) * max(min(op.Int("filter_height"), height), 0))
		n.row = n.element / depth(y)
	case looksUpNumbers(op):
		n.row = n.element
	case reductions[op.Kind]:
		n.element, n.row = elements(x), elements(y)
	case breaksRows(op) || op.Kind == "PAD" || op.Kind == "PADV2":
		n.row = n.element / depth(y)
	}
	return n
}

// looksUpNumbers reports whether op is a GATHER that copies one element at a time.
func looksUpNumbers(op *ir.Op) bool { return op.Kind == "GATHER" && len(op.Inputs[0].Shape) == 1 }

var reductions = byKind(map[string]bool{gpuReductions + " ARG_MAX ARG_MIN TOPK_V2": true})

func depth(v *ir.Value) float64 {
	_, _, _, c := nhwc(v)
	return float64(max(c, 1))
}

// breaksRows reports whether an op broadcasts, or cuts or joins along the last axis, and so cannot take its data as one long row.
func breaksRows(op *ir.Op) bool {
	row, y := ops.Named(op.Kind), op.Outputs[0]
	for i, v := range op.Inputs {
		if v != nil && row.Role(i) == ops.Data && elements(v) > 1 && (depth(v) != depth(y) || !row.Has(ops.Moves) && elements(v) != elements(y)) {
			return !row.Has(ops.Reshapes)
		}
	}
	return false
}

// paddedMultiplyAdds counts those of a layer. Vector kernels fill each group's outputs up to a multiple of 16.
func paddedMultiplyAdds(op *ir.Op) float64 {
	x, w := data(op), factor(op)
	count, outputs := float64(graph.MultiplyAdds(op)), depth(op.Outputs[0])
	switch op.Kind {
	case "CONV_2D":
		outputs /= max(depth(x)/depth(w), 1)
	case "CUSTOM":
		count = elements(x) / depth(x) * elements(w)
	}
	if formOf(op) != "int16+int64" {
		count *= 16 * math.Ceil(outputs/16) / outputs
	}
	return count
}

// factor returns what an op multiplies its activations by, if it is a layer.
func factor(op *ir.Op) *ir.Value {
	if op.Kind == "BATCH_MATMUL" || op.Custom == "Convolution2DTransposeBias" {
		return op.Input(1)
	}
	return weights(op)
}
