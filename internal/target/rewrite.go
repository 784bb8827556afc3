package target

import (
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// Rewrite suits a canonical float module to the target, in place. It fixes shapes at the default sizes of the inputs,
// and spells the ops that the target lacks with ones that it has. Values that remain keep their IDs; new ones get new IDs.
func (t *Target) Rewrite(m *ir.Module) error {
	if !t.Embedded {
		return nil
	}
	return rewrite.Run(m, []rewrite.Pass{
		{Name: "fix-shapes", Run: fixShapesOf},
		{Name: "suit-target", Run: rewrite.Rules(t.replaceMissing, t.splitLongJoin, t.unfuseActivation)},
	}, nil)
}

// equivalents holds the rules that spell an op with others.
var equivalents = map[string]graph.Rule{
	"GELU":         expandGELU,
	"HARD_SWISH":   expandHardSwish,
	"LEAKY_RELU":   leakyToPRelu,
	"RELU_0_TO_1":  expandClamp(0),
	"RELU_N1_TO_1": expandClamp(-1),
	"RELU6":        fuseRelu6,
	"SELECT":       selectToV2,
	"TILE":         tileToJoins,
}

func (t *Target) replaceMissing(e *graph.Editor, op *ir.Op) {
	if replace := equivalents[op.Kind]; replace != nil && !t.Has(op.Kind, ir.Int8) && (graph.IsFloat(op.Outputs[0]) || op.Kind == "TILE") {
		replace(e, op)
	}
}

// step adds an op whose output is like that of owner.
func step(e *graph.Editor, owner *ir.Op, part, kind string, options ir.Options, inputs ...*ir.Value) *ir.Value {
	return e.Add(graph.Like(owner.Outputs[0], owner.Outputs[0], part), kind, options, inputs...)
}

func number(owner *ir.Op, part string, x float32) *ir.Value {
	return graph.Constant(owner.Outputs[0], part, nil, x)
}

// expandGELU uses the tanh form, as x·σ(x·(a + b·x²)). It is within 0.0005 of the exact form.
func expandGELU(e *graph.Editor, op *ir.Op) {
	const a = 1.5957691216 // 2·√(2/π)
	x := op.Inputs[0]
	square := step(e, op, "square", "MUL", nil, x, x)
	curve := step(e, op, "curve", "MUL", nil, square, number(op, "b", a*0.044715))
	slope := step(e, op, "slope", "ADD", nil, curve, number(op, "a", a))
	gate := step(e, op, "gate", "LOGISTIC", nil, step(e, op, "logit", "MUL", nil, x, slope))
	e.Become(op, "MUL", nil, x, gate)
}

func expandHardSwish(e *graph.Editor, op *ir.Op) {
	x := op.Inputs[0]
	ramp := step(e, op, "ramp", "ADD", graph.Activated(nil, "RELU6"), x, number(op, "three", 3))
	e.Become(op, "MUL", nil, x, step(e, op, "gate", "MUL", nil, ramp, number(op, "sixth", 1.0/6)))
}

func leakyToPRelu(e *graph.Editor, op *ir.Op) {
	x := op.Inputs[0]
	_, _, _, depth := nhwc(x)
	shape := append(slices.Repeat(ir.Shape{1}, max(len(x.Shape)-2, 0)), depth)
	if len(x.Shape) > 0 && depth <= 1<<16 {
		e.Become(op, "PRELU", nil, x, graph.Constant(op.Outputs[0], "alpha", shape, slices.Repeat([]float32{op.Float("alpha")}, depth)...))
	}
}

func fuseRelu6(e *graph.Editor, op *ir.Op) {
	e.Become(op, "MUL", graph.Activated(nil, "RELU6"), op.Inputs[0], number(op, "one", 1))
}

func expandClamp(low float32) graph.Rule {
	return func(e *graph.Editor, op *ir.Op) {
		raised := step(e, op, "raised", "MAXIMUM", nil, op.Inputs[0], number(op, "low", low))
		e.Become(op, "MINIMUM", nil, raised, number(op, "high", 1))
	}
}

// selectToV2 leaves a condition for each row alone, because SELECT_V2 would spread it along the last axis.
func selectToV2(e *graph.Editor, op *ir.Op) {
	if condition := op.Inputs[0]; len(condition.Shape) != 1 || len(op.Inputs[1].Shape) == 1 {
		e.Become(op, "SELECT_V2", nil, op.Inputs...)
	}
}

func tileToJoins(e *graph.Editor, op *ir.Op) {
	const mostCopies = 4096
	x, multiples := op.Inputs[0], graph.ConstantInts(op.Inputs[1])
	if len(multiples) != len(x.Shape) || !e.Fixed(x) || slices.ContainsFunc(multiples, func(n int) bool { return n < 1 || n > mostCopies }) {
		return
	}
	for axis, copies := range multiples {
		if copies > 1 {
			x = join(e, op, "axis_"+strconv.Itoa(axis), axis, slices.Repeat([]*ir.Value{x}, copies))
		}
	}
	if !e.Bypass(op, x) {
		e.Become(op, "RESHAPE", nil, x, graph.Indices(op.Outputs[0], "shape", x.Shape...))
	}
}

func (t *Target) splitLongJoin(e *graph.Editor, op *ir.Op) {
	if op.Kind != "CONCATENATION" || len(op.Inputs) <= longestJoin || t != micro {
		return
	}
	rank, axis := len(op.Outputs[0].Shape), op.Int("axis")
	unfit := func(v *ir.Value) bool { return len(v.Shape) != rank }
	if -rank <= axis && axis < rank && !slices.ContainsFunc(op.Inputs, unfit) {
		e.Become(op, op.Kind, op.Options, shorten(e, op, "part", (axis+rank)%rank, op.Inputs)...)
	}
}

// join adds the ops that concatenate any number of parts.
func join(e *graph.Editor, owner *ir.Op, name string, axis int, parts []*ir.Value) *ir.Value {
	parts = shorten(e, owner, name, axis, parts)
	whole := graph.Reshaped(graph.Like(parts[0], owner.Outputs[0], name), func(shape ir.Shape) ir.Shape {
		for _, part := range parts[1:] {
			shape[axis] += part.Shape[axis]
		}
		return shape
	})
	whole.Dynamic = nil
	return e.Add(whole, "CONCATENATION", ir.Options{"axis": axis}, parts...)
}

// shorten joins runs of parts until one op can take those that are left.
func shorten(e *graph.Editor, owner *ir.Op, name string, axis int, parts []*ir.Value) []*ir.Value {
	if len(parts) <= longestJoin {
		return parts
	}
	var runs []*ir.Value
	for run := range slices.Chunk(parts, longestJoin) {
		if len(run) > 1 {
			run = []*ir.Value{join(e, owner, name+"_"+strconv.Itoa(len(runs)), axis, run)}
		}
		runs = append(runs, run...)
	}
	return shorten(e, owner, name+"_of", axis, runs)
}

func (t *Target) unfuseActivation(e *graph.Editor, op *ir.Op) {
	activation := graph.Activation(op)
	if t == edgeTPU && slices.Contains([]string{"AVERAGE_POOL_2D", "MAX_POOL_2D"}, op.Kind) && t.Has(activation, ir.Int8) && activation != "TANH" {
		e.Become(op, activation, nil, step(e, op, "pooled", op.Kind, graph.Activated(op.Options, ""), op.Inputs...))
	}
}
