package rewrite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/hlo"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var stableHLOSpellings = map[string]func(*spelling, *ir.Op) *ir.Value{
	"STABLEHLO_ADD":           spellElementwise,
	"STABLEHLO_MULTIPLY":      spellElementwise,
	"STABLEHLO_MAXIMUM":       spellElementwise,
	"STABLEHLO_MINIMUM":       spellElementwise,
	"STABLEHLO_AND":           spellElementwise,
	"STABLEHLO_PAD":           spellPad,
	"STABLEHLO_GATHER":        spellGather,
	"STABLEHLO_SCATTER":       spellScatter,
	"STABLEHLO_REDUCE_WINDOW": spellPaddedWindow,
	"REDUCE_WINDOW":           spellPlainWindow,
}

// spellStableHLO leaves an op with faulty options as it is: the run that needs it then says why.
func spellStableHLO(s *spelling, op *ir.Op) *ir.Value {
	odd := func(v *ir.Value) bool {
		return v.Quant != nil || v.Sparsity != nil || slices.Contains(v.Shape, 0)
	}
	if spell := stableHLOSpellings[op.Kind]; spell != nil && !slices.ContainsFunc(slices.Concat(op.Inputs, op.Outputs), odd) {
		return spell(s, op)
	}
	return nil
}

// isPlain tells the types that the builtin ops compute in without scales.
func isPlain(dtype ir.DType) bool { return dtype == ir.Float32 || isIndex(dtype) }

func isIndex(dtype ir.DType) bool { return dtype == ir.Int32 || dtype == ir.Int64 }

func spellElementwise(s *spelling, op *ir.Op) *ir.Value {
	a, b := op.Inputs[0], op.Inputs[1]
	s.require(a.DType == b.DType && (op.Kind == "STABLEHLO_AND" && a.DType == ir.Bool || op.Kind != "STABLEHLO_AND" && isPlain(a.DType)))
	return s.apply(hlo.Combinations[op.Kind], a, b)
}

func spellPad(s *spelling, op *ir.Op) *ir.Value {
	x := op.Inputs[0]
	p, err := hlo.Pad(op, len(x.Shape))
	if err != nil || !isPlain(x.DType) || len(x.Shape) == 0 || len(x.Shape) > mostRank {
		return nil
	}
	return s.pad(x, op.Inputs[1], p)
}

// pad spreads x out, adds to its edges, and then crops it.
func (s *spelling) pad(x, value *ir.Value, p hlo.Padding) *ir.Value {
	from := graph.Pattern(x)
	around := func(p hlo.Padding) ir.Shape {
		shape, err := p.Around(x.Shape)
		if !s.require(err == nil) {
			return from
		}
		for axis, size := range from {
			if size < 0 && s.require(p.Low[axis] == 0 && p.High[axis] == 0 && p.Steps[axis] == 1) {
				shape[axis] = size
			}
		}
		return shape
	}
	none, ones := make([]int, len(from)), slices.Repeat([]int{1}, len(from))
	outward := func(sign int, amounts []int) []int {
		return lists.Map(amounts, func(n int) int { return max(sign*n, 0) })
	}
	wider := hlo.Padding{Low: outward(1, p.Low), High: outward(1, p.High), Steps: p.Steps}
	spread, grown, cropped := around(hlo.Padding{Low: none, High: none, Steps: p.Steps}), around(wider), around(p)
	s.require(value.DType == x.DType && value.Shape.Elements() == 1)
	if !slices.Equal(spread, from) {
		x = s.add(x.DType, spread, "DILATE", nil, x, s.list(p.Steps...), value)
	}
	if !slices.Equal(grown, spread) {
		amounts := s.table(ir.Shape{len(from), 2}, lists.Transposed(slices.Concat(wider.Low, wider.High), 2)...)
		if number, known := graph.Uniform(value); known && number == 0 {
			x = s.add(x.DType, grown, "PAD", nil, x, amounts)
		} else {
			x = s.add(x.DType, grown, "PADV2", nil, x, amounts, value)
		}
	}
	return s.slice(x, outward(-1, p.Low), ones, cropped)
}

// mostBranches is more than LiteRT takes, and keeps the calls far from the limit of their nesting.
const mostBranches = 64

// caseToIf makes a STABLEHLO_CASE an IF between its first branch and a new function, which chooses among the rest.
func caseToIf(m *ir.Module) graph.Rule {
	return func(e *graph.Editor, op *ir.Op) {
		if op.Kind != "STABLEHLO_CASE" || len(op.Calls) > mostBranches || op.Inputs[0].DType != ir.Int32 || op.Inputs[0].Shape.Elements() != 1 {
			return
		}
		index, operands, branches := op.Inputs[0], op.Inputs[1:], op.Calls
		if len(branches) == 1 {
			branches = append(branches, branches[0])
		}
		if len(branches) > 2 {
			rest := otherBranches(op)
			branches[0].Inputs = slices.Insert(branches[0].Inputs, 0, graph.Like(index, index, "unused"))
			operands, branches, m.Funcs = op.Inputs, []*ir.Func{branches[0], rest}, append(m.Funcs, rest)
		}
		first := &ir.Value{Name: index.Name + "/is_zero", Tensor: ir.Tensor{Type: ir.Type{DType: ir.Bool, Shape: index.Shape}}}
		e.Add(first, "EQUAL", nil, index, graph.Constant[int32](first, "zero", nil, 0))
		e.Become(op, "IF", nil, slices.Concat([]*ir.Value{first}, operands)...)
		op.Calls = branches
	}
}

// otherBranches returns a function that does what a STABLEHLO_CASE does where its index is not 0.
// An index that is out of range stays so, and takes the last branch.
func otherBranches(op *ir.Op) *ir.Func {
	inner := func(v *ir.Value) *ir.Value { return graph.Like(v, v, "other") }
	f := &ir.Func{Name: fmt.Sprint("from_", op.Calls[1].Name), Inputs: lists.Map(op.Inputs, inner), Outputs: lists.Map(op.Outputs, inner)}
	var made graph.Replacement
	next := made.Add(graph.Like(f.Inputs[0], f.Inputs[0], "less_one"), "SUB", nil, f.Inputs[0], graph.Constant[int32](f.Inputs[0], "one", nil, 1))
	f.Ops = append(made, &ir.Op{Kind: op.Kind, Calls: op.Calls[1:], Inputs: slices.Concat([]*ir.Value{next}, f.Inputs[1:]), Outputs: slices.Clone(f.Outputs)})
	return f
}
