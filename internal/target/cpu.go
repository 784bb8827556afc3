package target

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

var oneCore = device{name: "one x86 core", accelerator: "XNNPACK", timeUnit: "seconds", schedule: onOneCore, arena: liveBytes}

func onOneCore(_ *Target, f *ir.Func) []slot {
	taken, _ := xnnpackPlan(f)
	slots := make([]slot, len(f.Ops))
	for i, op := range f.Ops {
		slots[i] = slot{cpuSeconds(op, taken[i]), !taken[i]}
	}
	return slots
}

// cpuSeconds is the time of an op in XNNPACK, or else in LiteRT's builtin kernel.
func cpuSeconds(op *ir.Op, xnnpack bool) float64 {
	if expandsConstant(op) {
		return 0
	}
	r, n := cpuRates[cpuKernelOf(op, xnnpack)], amountsOf(op)
	return 1e-9 * (r.call + r.multiplyAdd*n.multiplyAdd + r.element*n.element + r.weight*n.weight)
}

// expandsConstant reports whether an op turns a constant to float, which both units do only once.
func expandsConstant(op *ir.Op) bool {
	return op.Kind == "DENSIFY" || op.Kind == "DEQUANTIZE" && op.Inputs[0].Const()
}

// amounts is how much work an op has, or the nanoseconds that one of each takes.
type amounts struct{ call, multiplyAdd, element, weight float64 }

func amountsOf(op *ir.Op) amounts {
	n := amounts{call: 1, multiplyAdd: float64(graph.MultiplyAdds(op))}
	for _, y := range op.Outputs {
		n.element += float64(y.Shape.Elements())
	}
	if w := factor(op); w != nil {
		n.weight = float64(w.Shape.Elements())
	}
	if x := data(op); x != nil && cpuFamilies[op.Kind] == "reduce" {
		n.element = float64(x.Shape.Elements())
	}
	return n
}

// factor returns what an op multiplies its activations by, if it is a layer.
func factor(op *ir.Op) *ir.Value {
	if op.Kind == "BATCH_MATMUL" {
		return op.Inputs[1]
	}
	return weights(op)
}

type cpuKernel struct {
	family, form string
	xnnpack      bool
}

func cpuKernelOf(op *ir.Op, xnnpack bool) cpuKernel {
	form := "float"
	switch x, w := activationType(op), factor(op); {
	case x == ir.Int16 && op.Input(2) != nil && op.Inputs[2].DType == ir.Int64 && w != nil:
		form = "int16/64"
	case x == ir.Int16:
		form = "int16"
	case x.Bits() == 8:
		form = "int8"
	case w != nil && w.Quant != nil:
		form = "dynamic"
	}
	k := cpuKernel{cmp.Or(cpuFamilies[op.Kind], "other"), form, xnnpack}
	if _, known := cpuRates[k]; !known {
		k = cpuKernel{"other", "float", xnnpack}
	}
	return k
}

var cpuFamilies = byKind(map[string]string{
	"CONV_2D TRANSPOSE_CONV": "conv", "FULLY_CONNECTED BATCH_MATMUL": "dense", "DEPTHWISE_CONV_2D": "depthwise",
	"MEAN SUM REDUCE_MAX REDUCE_MIN AVERAGE_POOL_2D MAX_POOL_2D": "reduce",
})

var cpuRates = map[cpuKernel]amounts{
	{"conv", "float", true}: {200, 0.025, 0.3, 0.2}, {"conv", "int8", true}: {200, 0.02, 0.3, 0.05}, {"conv", "dynamic", true}: {200, 0.02, 1, 0.05},
	{"conv", "int16", false}: {500, 0.2, 4, 0}, {"conv", "int16/64", false}: {500, 1, 4, 0},
	{"dense", "float", true}: {200, 0.025, 0.3, 0.3}, {"dense", "int8", true}: {200, 0.02, 0.3, 0.08}, {"dense", "dynamic", true}: {200, 0.02, 1, 0.08},
	{"dense", "int16", false}: {500, 0.07, 4, 0}, {"dense", "int16/64", false}: {500, 0.4, 4, 0},
	{"depthwise", "float", true}: {200, 0.08, 0.2, 0}, {"depthwise", "int8", true}: {200, 0.08, 0.2, 0},
	{"depthwise", "int16", false}: {500, 2, 4, 0}, {"depthwise", "int16/64", false}: {500, 2, 4, 0},
	{"other", "float", true}: {100, 0.025, 0.3, 0}, {"other", "float", false}: {300, 0.1, 3, 0},
}

// liveBytes gives the most that a module's computed values take at once, and the op during which they do.
// Constants that are expanded to float count throughout.
func liveBytes(_ *Target, m *ir.Module) (total int, peak *ir.Op) {
	highest := -1
	for _, f := range m.Funcs {
		first, last := map[*ir.Value]int{}, map[*ir.Value]int{}
		for i, op := range f.Ops {
			for _, v := range op.Inputs {
				last[v] = i
			}
			for _, v := range op.Outputs {
				first[v], last[v] = i, i
			}
		}
		changes := make([]int, len(f.Ops)+1)
		for _, v := range f.Values() {
			from, computed := first[v]
			to := last[v] + 1
			if v.State || computed && expandsConstant(f.Ops[from]) || slices.Contains(f.Inputs, v) {
				from, to = 0, len(f.Ops)
			} else if slices.Contains(f.Outputs, v) {
				to = len(f.Ops)
			}
			if !v.Const() && len(f.Ops) > 0 {
				changes[from] += v.Bytes()
				changes[to] -= v.Bytes()
			}
		}
		live, most := 0, 0
		for i, op := range f.Ops {
			live += changes[i]
			if most = max(most, live); live > highest {
				highest, peak = live, op
			}
		}
		total += most
	}
	return total, peak
}
