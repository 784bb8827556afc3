package norms

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// term is one of the values that a sum adds or, if it is negative, subtracts.
type term struct {
	*ir.Value
	negative bool
}

// termsOf lists what an ADD or SUB sums, looking depth levels further into sums that nothing else uses.
func termsOf(e *graph.Editor, op *ir.Op, negative bool, depth int) []term {
	var terms []term
	for i, v := range op.Inputs {
		negative := negative != (i == 1 && op.Kind == "SUB")
		if inner := e.PrivateSource(v, "ADD", "SUB"); inner != nil && depth > 0 {
			terms = append(terms, termsOf(e, inner, negative, depth-1)...)
		} else {
			terms = append(terms, term{v, negative})
		}
	}
	return terms
}

// expanded is (x − mean)·factor + offset. The offset may be nil.
type expanded struct{ x, mean, factor, offset *ir.Value }

// asExpanded recognizes x·factor − mean(x)·factor + offset, with its terms in any order.
func asExpanded(e *graph.Editor, op *ir.Op) *expanded {
	if op.Kind != "ADD" && op.Kind != "SUB" || !graph.IsFloat(op.Outputs[0]) {
		return nil
	}
	terms := termsOf(e, op, false, 1)
	for i, plus := range terms {
		for j, minus := range terms {
			n := matchProducts(e, plus, minus)
			if n == nil {
				continue
			}
			if len(terms) == 2 {
				return n
			}
			if len(terms) == 3 && !terms[3-i-j].negative {
				n.offset = terms[3-i-j].Value
				return n
			}
		}
	}
	return nil
}

func matchProducts(e *graph.Editor, plus, minus term) *expanded {
	first, second := e.PrivateSource(plus.Value, "MUL"), e.PrivateSource(minus.Value, "MUL")
	if first == nil || second == nil || first == second || plus.negative {
		return nil
	}
	for i, factor := range first.Inputs {
		j := slices.Index(second.Inputs, factor)
		if j < 0 {
			continue
		}
		x, mean, negative := first.Inputs[1-i], second.Inputs[1-j], minus.negative
		if negation := e.Source(mean, "MUL"); negation != nil {
			if operand, k, ok := graph.WithConstant(negation); ok && slices.Equal(k.Floats(), []float32{-1}) {
				mean, negative = operand, !negative
			}
		}
		if average := e.Source(mean, "MEAN"); average != nil && average.Inputs[0] == x && average.Bool("keep_dims") && negative {
			return &expanded{x: x, mean: mean, factor: factor}
		}
	}
	return nil
}

// Center rewrites x·k − mean·k, two large rounded products whose difference is small, as (x − mean)·k.
// Where k is a reciprocal root times a gain, the gain comes last, so that a layer can take it in.
func Center(e *graph.Editor, op *ir.Op, allowed graph.Allowed) {
	n := asExpanded(e, op)
	if n == nil {
		return
	}
	y := op.Outputs[0]
	factors := []*ir.Value{n.factor}
	if product := e.Source(n.factor, "MUL"); product != nil {
		if i := slices.IndexFunc(product.Inputs, func(v *ir.Value) bool { return e.Source(v, "RSQRT") != nil }); i >= 0 {
			factors = []*ir.Value{product.Inputs[i], product.Inputs[1-i]}
		}
	}
	if !slices.Equal(n.x.Shape, y.Shape) {
		return
	}
	var s graph.Replacement
	kind, operands, part := "SUB", []*ir.Value{n.x, n.mean}, "centered"
	then := func(nextKind string, operand *ir.Value, nextPart string) {
		kind, operands, part = nextKind, []*ir.Value{s.Add(graph.Like(y, y, part), kind, nil, operands...), operand}, nextPart
	}
	for i, factor := range factors {
		then("MUL", factor, []string{"normalized", "scaled"}[i])
	}
	if number, uniform := graph.Uniform(n.offset); n.offset != nil && (!uniform || number != 0) {
		then("ADD", n.offset, "")
	}
	s.Add(y, kind, graph.Activated(nil, graph.Activation(op)), operands...)
	e.Substitute(op, s, allowed)
}
