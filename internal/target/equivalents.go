package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// longestList bounds the lists of numbers or of copies that an equivalent spells out.
const longestList = 4096

// clamps lists the fused activations that only bound a value.
var clamps = []string{"RELU", "RELU6", "RELU_N1_TO_1"}

// equivalents holds, by kind, the ways to spell an op with others. Each leaves alone an op that it does not suit.
var equivalents = map[string]func(speller){
	"ARG_MAX":            speller.narrowIndices,
	"ARG_MIN":            speller.narrowIndices,
	"AVERAGE_POOL_2D":    ofFloats(speller.unfuseActivation),
	"CONCATENATION":      speller.shortenJoin,
	"EMBEDDING_LOOKUP":   ofFloats(speller.gatherRows),
	"GATHER":             speller.narrowIndices,
	"GATHER_ND":          speller.narrowIndices,
	"GELU":               ofFloats(speller.gelu),
	"HARD_SWISH":         ofFloats(speller.hardSwish),
	"LEAKY_RELU":         ofFloats(speller.leakyRelu),
	"MAX_POOL_2D":        ofFloats(speller.unfuseActivation),
	"ONE_HOT":            ofFloats(speller.oneHot),
	"PAD":                speller.narrowIndices,
	"PADV2":              speller.narrowIndices,
	"PRELU":              ofFloats(speller.prelu),
	"RELU6":              ofFloats(speller.fuseClamp),
	"RELU_0_TO_1":        ofFloats(speller.unitClamp),
	"RELU_N1_TO_1":       ofFloats(speller.fuseClamp),
	"SELECT":             speller.selectV2,
	"SQUARED_DIFFERENCE": ofFloats(speller.squaredDifference),
	"TILE":               speller.tile,
	ops.SequenceLSTM:     ofFloats(speller.addInputGate),
}

func ofFloats(spell func(speller)) func(speller) {
	return func(s speller) {
		if graph.IsFloat(s.y) {
			spell(s)
		}
	}
}

// legalize returns the rule that applies the equivalents of the given kinds.
func legalize(kinds []string) graph.Rule {
	return func(e *graph.Editor, op *ir.Op) {
		if slices.Contains(kinds, op.Kind) {
			equivalents[op.Kind](speller{e, op, op.Inputs[0], op.Outputs[0]})
		}
	}
}

// speller adds the ops that stand for op, whose first operand is x and whose result is y.
type speller struct {
	*graph.Editor
	op   *ir.Op
	x, y *ir.Value
}

func (s speller) number(name string, x float32) *ir.Value { return graph.Constant(s.y, name, nil, x) }

// step adds an op whose output is like y.
func (s speller) step(name, kind, activation string, inputs ...*ir.Value) *ir.Value {
	return s.Add(graph.Like(s.y, s.y, name), kind, graph.Activated(nil, activation), inputs...)
}

func (s speller) finish(kind string, inputs ...*ir.Value) { s.Become(s.op, kind, nil, inputs...) }

// gelu uses the tanh form, as x·σ(x·(a + b·x²)). It is within 0.0005 of the exact form.
func (s speller) gelu() {
	const a = 1.5957691216 // 2·√(2/π)
	curve := s.step("curve", "MUL", "", s.step("square", "MUL", "", s.x, s.x), s.number("b", a*0.044715))
	logit := s.step("logit", "MUL", "", s.x, s.step("slope", "ADD", "", curve, s.number("a", a)))
	s.finish("MUL", s.x, s.step("gate", "LOGISTIC", "", logit))
}

func (s speller) hardSwish() {
	ramp := s.step("ramp", "ADD", "RELU6", s.x, s.number("three", 3))
	s.finish("MUL", s.x, s.step("gate", "MUL", "", ramp, s.number("sixth", 1.0/6)))
}

func (s speller) leakyRelu() {
	_, _, _, depth := nhwc(s.x)
	shape := append(slices.Repeat(ir.Shape{1}, max(len(s.x.Shape)-2, 0)), depth)
	if len(s.x.Shape) > 0 && depth <= longestList {
		s.finish("PRELU", s.x, graph.Constant(s.y, "alpha", shape, slices.Repeat([]float32{s.op.Float("alpha")}, depth)...))
	}
}

func (s speller) prelu() {
	negative := s.step("negative", "MUL", "RELU", s.x, s.number("minus_one", -1))
	s.finish("SUB", s.step("positive", "RELU", "", s.x), s.step("leak", "MUL", "", negative, s.op.Inputs[1]))
}

// fuseClamp makes a clamp the fused activation of a product with 1.
func (s speller) fuseClamp() {
	s.Become(s.op, "MUL", graph.Activated(nil, s.op.Kind), s.x, s.number("one", 1))
}

func (s speller) unitClamp() {
	s.finish("RELU", s.step("clamped", "MUL", "RELU_N1_TO_1", s.x, s.number("one", 1)))
}

func (s speller) unfuseActivation() {
	if activation := graph.Activation(s.op); slices.Contains(clamps, activation) {
		s.finish(activation, s.Add(graph.Like(s.y, s.y, "pooled"), s.op.Kind, graph.Activated(s.op.Options, ""), s.x))
	}
}

func (s speller) squaredDifference() {
	difference := s.step("difference", "SUB", "", s.op.Inputs...)
	s.finish("MUL", difference, difference)
}

// selectV2 leaves a condition for each row alone, because SELECT_V2 would spread it along the last axis.
func (s speller) selectV2() {
	if len(s.x.Shape) != 1 || len(s.op.Inputs[1].Shape) == 1 {
		s.finish("SELECT_V2", s.op.Inputs...)
	}
}

func (s speller) gatherRows() { s.finish("GATHER", s.op.Inputs[1], s.x) }

// narrowIndices makes a constant second operand int32.
func (s speller) narrowIndices() {
	wide := s.op.Inputs[1]
	indices := graph.ConstantInts(wide)
	if wide.DType == ir.Int64 && indices != nil && !slices.ContainsFunc(indices, func(i int) bool { return i != int(int32(i)) }) {
		narrow := graph.Indices(wide, "int32", indices...)
		narrow.Shape = wide.Shape
		s.SetInput(s.op, 1, narrow)
	}
}

// oneHot compares each index with all that there are.
func (s speller) oneHot() {
	rank, depth := len(s.x.Shape), graph.ConstantInts(s.op.Inputs[1])
	last := s.op.Int("axis") == -1 || s.op.Int("axis") == rank
	if !last || !s.Fixed(s.x) || s.x.DType != ir.Int32 || len(depth) != 1 || depth[0] < 1 || depth[0] > longestList {
		return
	}
	column := graph.Reshaped(graph.Like(s.x, s.y, "indices"), func(shape ir.Shape) ir.Shape { return append(shape, 1) })
	s.Add(column, "RESHAPE", nil, s.x, graph.Indices(column, "shape", column.Shape...))
	hits := graph.Like(s.y, s.y, "hits")
	hits.DType = ir.Bool
	s.finish("SELECT_V2", s.Add(hits, "EQUAL", nil, column, graph.Indices(s.y, "all", lists.Below(depth[0])...)), s.op.Inputs[2], s.op.Inputs[3])
}

// addInputGate gives an LSTM that couples its input gate to its forget gate one of its own: 1 − σ(f) is σ(−f).
func (s speller) addInputGate() {
	groups := []int{ops.LSTMInputWeights, ops.LSTMRecurrentWeights, ops.LSTMBiases}
	unfit := func(group int) bool {
		return s.op.Input(group+ops.InputGate) != nil || !graph.IsFloatConstant(s.op.Input(group+ops.ForgetGate))
	}
	if hasExtras(s.op) || slices.ContainsFunc(groups, unfit) {
		return
	}
	for _, group := range groups {
		forget := s.op.Inputs[group+ops.ForgetGate]
		negated := lists.Map(forget.Floats(), func(x float32) float32 { return -x })
		s.SetInput(s.op, group+ops.InputGate, graph.Constant(forget, "negated", forget.Shape, negated...))
	}
}
