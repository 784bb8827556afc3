package equalize

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// center has each layer subtract the middle of each channel's range, if all that reads its output can make up for it.
func (q *equalizer) center(f *ir.Func) {
	free := map[*ir.Value]bool{}
	for _, op := range slices.Backward(f.Ops) {
		for _, v := range op.Outputs {
			free[v] = q.movable(v) && !slices.ContainsFunc(q.Uses[v], func(use graph.Use) bool {
				return !q.absorbsShift(use.Op) && (!carriesShift(use.Op) || !free[use.Op.Outputs[0]])
			})
		}
	}
	shifts := map[*ir.Value][]float32{}
	for _, op := range f.Ops {
		var shift []float32
		if layer := graph.AsLayer(op); layer != nil {
			layer.MapInput(nil, shifts[layer.Data()])
			if y := op.Outputs[0]; free[y] && graph.Activation(op) == "" {
				shift = q.middles(y)
				layer.MapOutput(nil, lists.Map(shift, func(x float32) float32 { return -x }))
			}
		} else if !q.absorbsShift(op) && carriesShift(op) {
			shift = shiftOfResult(op, shifts)
		}
		if shift != nil {
			shifts[op.Outputs[0]] = shift
			q.restate(op.Outputs[0], nil, shift)
		}
	}
}

func (q *equalizer) middles(v *ir.Value) []float32 {
	stats := q.statsOf(v)
	middles := make([]float32, len(stats.ChannelMin))
	for c := range middles {
		middles[c] = stats.ChannelMin[c]/2 + stats.ChannelMax[c]/2
	}
	return middles
}

// absorbsShift reports whether op can give the same output from shifted operands: it is a layer that does not pad,
// or takes the difference between a value and its own mean.
func (q *equalizer) absorbsShift(op *ir.Op) bool {
	if layer := graph.AsLayer(op); layer != nil {
		return !layer.Pads()
	}
	if op.Kind != "SUB" && op.Kind != "SQUARED_DIFFERENCE" {
		return false
	}
	mean := q.Source(op.Inputs[1], "MEAN")
	return mean != nil && mean.Inputs[0] == op.Inputs[0] && graph.KeepsChannels(mean)
}

// carriesShift reports whether shifting the operands of op only shifts its output.
func carriesShift(op *ir.Op) bool {
	if op.Kind == "ADD" || op.Kind == "SUB" {
		return graph.Activation(op) == "" && channelMaps(op) != nil
	}
	return graph.Activation(op) == "" && ops.Named(op.Kind).Has(ops.Averages) && graph.KeepsChannels(op)
}

func shiftOfResult(op *ir.Op, shifts map[*ir.Value][]float32) []float32 {
	first, second := shifts[op.Inputs[0]], shifts[op.Input(1)]
	if second == nil {
		return first
	}
	if op.Kind == "SUB" {
		second = lists.Map(second, func(x float32) float32 { return -x })
	}
	sum := slices.Clone(second)
	for c, x := range first {
		sum[c] += x
	}
	return sum
}
