package equalize

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// channelMap says that channel c of part is channel offset + c of whole. If cyclic, whole holds part's channels
// over and over, as after flattening.
type channelMap struct {
	part, whole *ir.Value
	offset      int
	cyclic      bool
}

// channelMaps lists how the channels of an op's activations correspond, if it commutes with a positive factor for each
// channel. Otherwise it returns nil.
func channelMaps(op *ir.Op) []channelMap {
	if len(op.Inputs) == 0 || len(op.Outputs) == 0 {
		return nil
	}
	x, y := op.Inputs[0], op.Outputs[0]
	switch row := ops.Named(op.Kind); {
	case row.Has(ops.Reshapes) && graph.Channels(x) > graph.Channels(y):
		return []channelMap{{part: y, whole: x, cyclic: true}}
	case row.Has(ops.Reshapes):
		return []channelMap{{part: x, whole: y, cyclic: true}}
	case row.Has(ops.Homogeneous) && graph.KeepsChannels(op), op.Kind == "PRELU" && op.Inputs[1].Const() && graph.KeepsChannels(op):
		return []channelMap{{part: x, whole: y}}
	case op.Kind == "PAD" && op.Input(2) == nil:
		if amounts := graph.ConstantInts(op.Inputs[1]); len(amounts) >= 2 {
			return []channelMap{{part: x, whole: y, offset: amounts[len(amounts)-2]}}
		}
	case op.Kind == "CONCATENATION":
		return alongAxis(op.Inputs, y, op.Int("axis"))
	case op.Kind == "SPLIT":
		if axis := graph.ConstantInts(x); len(axis) == 1 {
			return alongAxis(op.Outputs, op.Inputs[1], axis[0])
		}
	case op.Kind == "ADD" || op.Kind == "SUB" || op.Kind == "MUL":
		if x, constant, ok := graph.WithConstant(op); ok && graph.Fits(constant, x) {
			return []channelMap{{part: x, whole: y}}
		}
		if op.Kind != "MUL" && sameChannels(x, op.Inputs[1], y) {
			return []channelMap{{part: x, whole: y}, {part: op.Inputs[1], whole: y}}
		}
	}
	return nil
}

func alongAxis(parts []*ir.Value, whole *ir.Value, axis int) []channelMap {
	var list []channelMap
	offset := 0
	for _, part := range parts {
		list = append(list, channelMap{part: part, whole: whole, offset: offset})
		if axis == -1 || axis == len(whole.Shape)-1 {
			offset += graph.Channels(part)
		}
	}
	return list
}

// fits reports whether the declared shapes bear the channelMap out.
func (p channelMap) fits() bool {
	part, whole := graph.Channels(p.part), graph.Channels(p.whole)
	return part > 0 && p.offset >= 0 && p.offset <= whole-part && (!p.cyclic || whole%part == 0)
}

func sameChannels(first *ir.Value, others ...*ir.Value) bool {
	return !slices.ContainsFunc(others, func(v *ir.Value) bool { return graph.Channels(v) != graph.Channels(first) })
}
