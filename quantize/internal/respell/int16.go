// Package respell holds the rewrites of a float module that a recipe asks for.
package respell

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// speller adds the ops that stand for one with the result y.
type speller struct {
	*graph.Editor
	op *ir.Op
	y  *ir.Value
}

// decompositions spells ops that may lack an int16 kernel with ops that have one.
var decompositions = map[string]func(s speller, x *ir.Value){
	"HARD_SWISH": func(s speller, x *ir.Value) {
		gate := s.step("gate", "ADD", "RELU6", x, s.number(3))
		s.finish("MUL", x, s.step("share", "MUL", "", gate, s.number(1.0/6)))
	},
	"SQUARED_DIFFERENCE": func(s speller, x *ir.Value) {
		difference := s.step("difference", "SUB", "", x, s.op.Inputs[1])
		s.finish("MUL", difference, difference)
	},
	"PRELU": func(s speller, x *ir.Value) {
		negative := s.step("negative", "MUL", "RELU", x, s.number(-1))
		s.finish("SUB", s.step("positive", "RELU", "", x), s.step("leak", "MUL", "", negative, s.op.Inputs[1]))
	},
	"RELU_N1_TO_1": func(s speller, x *ir.Value) {
		s.Become(s.op, "MUL", graph.Activated(nil, "RELU_N1_TO_1"), x, s.number(1))
	},
	"RELU_0_TO_1": func(s speller, x *ir.Value) {
		s.finish("RELU", s.step("clamped", "MUL", "RELU_N1_TO_1", x, s.number(1)))
	},
	"SUM": func(s speller, x *ir.Value) {
		if s.Fixed(x) && s.op.Inputs[1].Const() && s.y.Shape.Elements() > 0 {
			mean := s.Add(graph.Like(s.y, s.y, "mean"), "MEAN", s.op.Options, s.op.Inputs...)
			s.finish("MUL", mean, s.number(float32(x.Shape.Elements()/s.y.Shape.Elements())))
		}
	},
}

// ForInt16 returns the pass that decomposes the ops that do not run in int16.
func ForInt16(runs func(kind string) bool) rewrite.Pass {
	return rewrite.Pass{Name: "decompose-for-int16", Run: rewrite.Rules(func(e *graph.Editor, op *ir.Op) {
		if decompose := decompositions[op.Kind]; decompose != nil && !runs(op.Kind) && graph.IsFloat(op.Outputs[0]) {
			decompose(speller{e, op, op.Outputs[0]}, op.Inputs[0])
		}
	}, keepPositive)}
}

// keepPositive clamps a sum or difference that RSQRT reads. An int16 range includes negative values, and if rounding
// makes one, LiteRT stops with an error.
func keepPositive(e *graph.Editor, op *ir.Op) {
	if op.Kind != "RSQRT" {
		return
	}
	if sum := e.PrivateSource(op.Inputs[0], "ADD", "SUB"); sum != nil && graph.Activation(sum) == "" {
		sum.Options = graph.Activated(sum.Options, "RELU")
	}
}

func (s speller) number(x float32) *ir.Value { return graph.Constant(s.y, "number", nil, x) }

func (s speller) step(part, kind, activation string, inputs ...*ir.Value) *ir.Value {
	return s.Add(graph.Like(s.y, s.y, part), kind, graph.Activated(nil, activation), inputs...)
}

func (s speller) finish(kind string, inputs ...*ir.Value) { s.Become(s.op, kind, nil, inputs...) }
