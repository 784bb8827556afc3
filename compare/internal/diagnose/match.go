package diagnose

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
)

// side is one of the two models, seen through its QUANTIZE and DEQUANTIZE ops.
type side struct{ graph.Links }

// source gives the value that v is a conversion of, or v itself.
func (s side) source(v *ir.Value) *ir.Value {
	for op := s.Producer[v]; op != nil && converts(op); op = s.Producer[v] {
		v = op.Inputs[0]
	}
	return v
}

// held gives the quantized copy of a float value that is used only in that form, and otherwise v itself.
func (s side) held(v *ir.Value) *ir.Value {
	if op := s.OnlyUser(v); v.Quant == nil && op != nil && op.Kind == "QUANTIZE" {
		return op.Outputs[0]
	}
	return v
}

func converts(op *ir.Op) bool { return op.Kind == "QUANTIZE" || op.Kind == "DEQUANTIZE" }

// operands gives the sources of an op's operands: those that are computed, and the constants.
func (s side) operands(op *ir.Op) (computed, constants []*ir.Value) {
	for _, v := range op.Inputs {
		if v = s.source(v); v.Const() {
			constants = append(constants, v)
		} else if v != nil {
			computed = append(computed, v)
		}
	}
	return computed, constants
}

// matching pairs the values that stand for the same thing in both models, one to one.
type matching struct {
	float, quantized side
	toFloat          map[*ir.Value]*ir.Value
	toQuantized      map[*ir.Value]*ir.Value
	// seen holds the float functions that were matched.
	seen map[*ir.Func]bool
}

func newMatching(float, quantized *ir.Module) *matching {
	return &matching{
		float: side{graph.Link(float.Funcs...)}, quantized: side{graph.Link(quantized.Funcs...)},
		toFloat: map[*ir.Value]*ir.Value{}, toQuantized: map[*ir.Value]*ir.Value{}, seen: map[*ir.Func]bool{},
	}
}

// original gives the float value that a value of the quantized model stands for, or nil.
func (m *matching) original(q *ir.Value) *ir.Value { return m.toFloat[m.quantized.source(q)] }

// pair records a match, unless either value has one already or they cannot hold the same numbers.
func (m *matching) pair(f, q *ir.Value) {
	q = m.quantized.source(q)
	if f != nil && (q.Origin == nil || q.Origin.Name != "") && !f.Const() && !q.Const() && m.toFloat[q] == nil && m.toQuantized[f] == nil &&
		f.Shape.Elements() == q.Shape.Elements() && metric.IsReal(f.Type) == metric.IsReal(q.Type) {
		m.toFloat[q], m.toQuantized[f] = f, q
	}
}

func (m *matching) pairAll(f, q []*ir.Value) {
	for i := range min(len(f), len(q)) {
		m.pair(f[i], q[i])
	}
}

// matchFuncs matches the values of two functions, by name and then by structure, and those of their loops and branches.
func (m *matching) matchFuncs(f, q *ir.Func) {
	if m.seen[f] {
		return
	}
	m.seen[f] = true
	m.matchNames(f, q)
	for _, op := range q.Ops {
		m.matchForward(op)
	}
	for _, op := range slices.Backward(q.Ops) {
		m.matchBackward(op)
	}
	floatCalls, quantizedCalls := called(f), called(q)
	for i := range min(len(floatCalls), len(quantizedCalls)) {
		m.pairAll(floatCalls[i].Inputs, quantizedCalls[i].Inputs)
		m.pairAll(floatCalls[i].Outputs, quantizedCalls[i].Outputs)
		m.matchFuncs(floatCalls[i], quantizedCalls[i])
	}
}

func called(f *ir.Func) []*ir.Func {
	var funcs []*ir.Func
	for _, op := range f.Ops {
		if op.Kind == "WHILE" || op.Kind == "IF" {
			funcs = append(funcs, op.Calls...)
		}
	}
	return funcs
}

func (m *matching) matchNames(f, q *ir.Func) {
	named := map[string]*ir.Value{"": nil} // nil for a name that several values have
	for _, v := range f.Values() {
		if _, taken := named[v.Name]; taken {
			named[v.Name] = nil
		} else {
			named[v.Name] = v
		}
	}
	for _, v := range q.Values() {
		if v.Origin != nil {
			m.pair(named[v.Origin.Name], v)
		} else if original := named[v.Name]; original != nil && slices.Equal(original.Shape, v.Shape) {
			m.pair(original, v)
		}
	}
}

// matchForward matches an op's outputs to those of a like float op on the same operands.
// Among several, such as the projections of an attention block, it takes the one with the nearest constants.
func (m *matching) matchForward(op *ir.Op) {
	operands, constants := m.quantized.operands(op)
	if len(operands) == 0 || len(op.Outputs) == 0 || m.toFloat[op.Outputs[0]] != nil {
		return
	}
	for i, v := range operands {
		operands[i] = m.toFloat[v]
	}
	var best *ir.Op
	var bestDistance float64
	for _, use := range m.float.Uses[operands[0]] {
		if !alike(use.Op, op) || m.toQuantized[use.Op.Outputs[0]] != nil {
			continue
		}
		if floatOperands, floatConstants := m.float.operands(use.Op); slices.Equal(floatOperands, operands) {
			if d := distance(floatConstants, constants); best == nil || d < bestDistance {
				best, bestDistance = use.Op, d
			}
		}
	}
	if best != nil {
		m.pairAll(best.Outputs, op.Outputs)
	}
}

// matchBackward matches the one unmatched operand of an op whose output is matched.
func (m *matching) matchBackward(op *ir.Op) {
	if len(op.Outputs) == 0 {
		return
	}
	original := m.float.Producer[m.toFloat[op.Outputs[0]]]
	if !alike(original, op) {
		return
	}
	f, _ := m.float.operands(original)
	q, _ := m.quantized.operands(op)
	f = slices.DeleteFunc(f, func(v *ir.Value) bool { return m.toQuantized[v] != nil })
	q = slices.DeleteFunc(q, func(v *ir.Value) bool { return m.toFloat[v] != nil })
	if len(f) == 1 && len(q) == 1 {
		m.pair(f[0], q[0])
	}
}

func alike(f, q *ir.Op) bool {
	return f != nil && f.Kind == q.Kind && f.Custom == q.Custom && graph.Activation(f) == graph.Activation(q) && len(f.Outputs) == len(q.Outputs) &&
		slices.Equal(f.Outputs[0].Shape, q.Outputs[0].Shape)
}

// distance is the summed squared difference between two lists of constants.
func distance(f, q []*ir.Value) float64 {
	var sum float64
	for i := range min(len(f), len(q)) {
		if cmp.Or(f[i].Sparsity, q[i].Sparsity) == nil {
			sum += metric.Between(f[i].Floats(), q[i].Floats()).Noise
		}
	}
	return sum
}
