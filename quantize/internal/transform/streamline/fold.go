package streamline

import (
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform/curve"
)

type folder struct {
	Options
	shared func(weights *ir.Value) bool
	// learned marks the values that come, by any way, from a layer.
	learned map[*ir.Value]bool
}

// foldAffine prefers the layer before, whose output has a scale per channel to absorb any factor.
func (o Options) foldAffine(m *ir.Module) {
	f := folder{o, graph.SharedWeights(m), map[*ir.Value]bool{}}
	for _, fn := range m.Funcs {
		graph.Edit(fn, f.intoLayerBefore, mergeConstants, f.markLearned)
		graph.Edit(fn, f.intoLayersAfter)
	}
}

func (f folder) markLearned(_ *graph.Editor, op *ir.Op) {
	learned := graph.AsLayer(op) != nil || slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return f.learned[v] })
	for _, v := range op.Outputs {
		f.learned[v] = learned
	}
}

func (f folder) intoLayerBefore(e *graph.Editor, op *ir.Op) {
	a := asAffine(op)
	if a == nil {
		return
	}
	var between []*ir.Value
	v := a.x
	for f.Remeasured && len(between) < maxBetween && a.before(e, v) != nil {
		v = a.before(e, v)
		between = append(between, v)
	}
	layer := graph.AsLayer(e.Producer[v])
	if layer == nil || e.OnlyUser(v) == nil || layer.Out != graph.Channels(a.x) || graph.HasEffects(layer.Op) ||
		a.scale != nil && f.shared(layer.Weights()) {
		return
	}
	activation := a.activation
	if before := graph.Activation(layer.Op); before != "" {
		if before != "RELU" || activation != "" || a.shift != nil || slices.Min(a.scale) <= 0 {
			return
		}
		activation = before
	}
	layer.MapOutput(a.scale, a.shift)
	layer.Options = graph.Activated(layer.Options, activation)
	for i, v := range between {
		v.Name, v.ID = op.Outputs[0].Name+"/before_"+strconv.Itoa(i+1), 0
	}
	last := e.Producer[a.x]
	e.Become(op, last.Kind, last.Options, last.Inputs...)
}

// maxBetween bounds the ops that a map passes on its way back to a layer.
const maxBetween = 4

// before returns a value that the map could be applied to in place of v: the operand of a reshape or, for a mere
// shift, a term of a sum, as in the two products of a recurrent cell.
func (a *affine) before(e *graph.Editor, v *ir.Value) *ir.Value {
	op := e.PrivateSource(v, append([]string{"ADD"}, rewrite.Reshapes...)...)
	if op == nil || op.Kind == "ADD" && (a.scale != nil || a.activation != "") {
		return nil
	}
	operand := op.Inputs[0]
	if op.Kind == "ADD" && e.PrivateSource(op.Inputs[1], "FULLY_CONNECTED", "CONV_2D") != nil {
		operand = op.Inputs[1]
	}
	if graph.Channels(operand) != graph.Channels(v) {
		return nil
	}
	return operand
}

// intoLayersAfter folds the maps before a layer into it and into all other users, which must be layers too.
// A map that evens out the columns of a model's input stays: it may yet be kept in float.
func (f folder) intoLayersAfter(e *graph.Editor, op *ir.Op) {
	for graph.AsLayer(op) != nil {
		y := graph.AsLayer(op).Data()
		source := e.Source(y, "MUL", "ADD", "SUB")
		a := asAffine(source)
		if a == nil || !a.uniform() && !f.learned[y] || e.Uses[y][0].Op != op {
			return
		}
		var layers []*graph.Layer
		for _, use := range e.Uses[y] {
			l := graph.AsLayer(use.Op)
			if l == nil || l.In != graph.Channels(a.x) || a.shift != nil && l.Pads() || a.scale != nil && f.shared(l.Weights()) {
				return
			}
			layers = append(layers, l)
		}
		for _, l := range layers {
			l.MapInput(a.scale, a.shift)
		}
		e.Bypass(source, a.x)
	}
}

// mergeConstants makes one op of two that multiply, or add, by constants of which one spans the other.
func mergeConstants(e *graph.Editor, op *ir.Op) {
	between, second, ok := graph.WithConstant(op)
	before := e.PrivateSource(between, op.Kind)
	if !ok || op.Kind != "MUL" && op.Kind != "ADD" || before == nil {
		return
	}
	x, first, ok := graph.WithConstant(before)
	if ok && graph.PerChannel(second, first) == nil {
		first, second = second, first
	}
	if !ok {
		return
	}
	numbers := graph.PerChannel(second, first)
	if len(first.Shape)+len(second.Shape) == 0 {
		numbers = second.Floats()
	}
	if numbers == nil {
		return
	}
	merged := slices.Clone(first.Floats())
	for i := range merged {
		merged[i] = float32(curve.Elementwise[op.Kind](float64(merged[i]), float64(numbers[i%len(numbers)])))
	}
	if graph.Finite(merged...) {
		e.Become(op, op.Kind, op.Options, x, graph.Constant(op.Outputs[0], "constant", first.Shape, merged...))
	}
}
