package target

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var cortexM4 = device{
	name: "a Cortex-M4 with CMSIS-NN", timeUnit: "instructions", arena: cortexArena,
	schedule: func(_ *Target, f *ir.Func) []slot {
		return lists.Map(f.Ops, func(op *ir.Op) slot { return slot{time: cortexInstructions(op)} })
	},
}

// cortexInstructions estimates what a Cortex-M4F runs for an op, without the functions that it calls.
func cortexInstructions(op *ir.Op) (sum float64) {
	rates, counts := cortexRates[kernelOf(op)], countsOf(op)
	for i, rate := range cmp.Or(rates[columnOf(op)], rates[0], rates[2], otherRate) {
		sum += rate * counts[i]
	}
	return sum
}

// kernelOf names the row of cortexRates for an op.
func kernelOf(op *ir.Op) string {
	name, column := cmp.Or(cortexAlike[op.Kind], op.Kind), columnOf(op)
	for _, v := range cortexVariants {
		if variant := name + " " + v.name; cortexRates[variant][column] != (rate{}) && v.holds(op) {
			return variant
		}
	}
	return name
}

// cortexVariants lists the cases in which an op runs other code. The first counts that has a rate, and holds.
var cortexVariants = []struct {
	name  string
	holds condition
}{
	{"dense", func(op *ir.Op) bool {
		return pointwise(op) && elements(op.Outputs[0]) == float64(graph.Channels(op.Outputs[0]))
	}},
	{"1x1", pointwise},
	{"fourfold", func(op *ir.Op) bool { return op.Int("depth_multiplier")%4 == 0 && !plainDepthwise(op) && !dilated(op) }},
	{"general", func(op *ir.Op) bool { return !plainDepthwise(op) }},
	{"3x3", threeByThree},
	{"rows", denseAsConvolution},
	{"reversed", reversed},
	{"broadcast", func(op *ir.Op) bool { return elements(op.Input(0)) != elements(op.Input(1)) }},
	{"image", func(op *ir.Op) bool {
		return op.Kind == "MEAN" && len(op.Inputs[0].Shape) == 4 && op.Bool("keep_dims") && slices.Equal(axes(op), []int{1, 2})
	}},
}

// columnOf picks one of a kernel's rates. Other types go by their width.
func columnOf(op *ir.Op) int {
	if w := weights(op); w != nil && w.DType == ir.Int4 {
		return 3
	}
	return slices.Index([]int{8, 16, 32}, min(max(activationType(op).Bits(), 8), 32))
}

// countsOf says how often each part of a rate is paid. For most ops, a row is a run of the output along its last axis.
func countsOf(op *ir.Op) rate {
	if len(op.Outputs) == 0 {
		return rate{1, 0, float64(lists.Sum(op.Inputs, elements))}
	}
	y, x := op.Outputs[0], cmp.Or(data(op), op.Input(0), op.Outputs[0])
	_, _, _, channels := nhwc(y)
	_, _, _, depth := nhwc(x)
	outputs := float64(lists.Sum(op.Outputs, elements))
	steps, rows := float64(graph.MultiplyAdds(op)), outputs/float64(max(channels, 1))
	switch cmp.Or(cortexAlike[op.Kind], op.Kind) {
	case "CONV_2D", "DEPTHWISE_CONV_2D": // The inputs of each position are gathered, a row of channels at a time.
		_, h, w, _ := nhwc(weights(op))
		rows *= float64(h * w)
		if op.Kind == "CONV_2D" && x.DType == ir.Float32 { // The portable kernel finds them anew for each output.
			rows *= float64(channels)
		} else if op.Kind == "CONV_2D" && h*w == 1 {
			rows *= float64(depth)
		}
	case "AVERAGE_POOL_2D", "MAX_POOL_2D":
		window := float64(max(op.Int("filter_height"), 1)) * float64(max(op.Int("filter_width"), 1))
		steps, rows = outputs*window, rows*window
	case "BATCH_MATMUL": // The right operand is transposed first.
		if rows = 0; !op.Bool("adj_y") && !op.Inputs[1].Const() {
			rows = elements(op.Inputs[1])
		}
	case "MEAN": // Each element's place is worked out axis by axis.
		steps = elements(x)
		rows = steps * float64(len(x.Shape))
	case "GATHER":
		if looksUpNumbers(op) {
			rows = outputs
		}
	case "ARG_MAX":
		steps = elements(x)
	case "CONCATENATION":
		rows = float64(len(op.Inputs) * runs(y, x))
	case "SPLIT":
		rows = float64(len(op.Outputs) * runs(x, y))
	}
	return rate{1, steps, outputs, rows}
}

// runs counts the stretches of a whole that belong to one of its parts.
func runs(whole, part *ir.Value) int {
	axis := 0
	for axis < min(len(whole.Shape), len(part.Shape)) && whole.Shape[axis] == part.Shape[axis] {
		axis++
	}
	return whole.Shape[:axis].Elements()
}
