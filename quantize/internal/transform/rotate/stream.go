package rotate

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/hadamard"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

// stream is a residual stream: values that are joined by ops which commute with a rotation of the last axis.
type stream struct {
	width int
	// values is in the order of the function.
	values []*ir.Value
	has    map[*ir.Value]bool
	// centered holds the values that lose their mean, because a layer norm would take it off them.
	centered map[*ir.Value]bool
}

type finder struct {
	graph.Links
	shared func(weights *ir.Value) bool
}

// rowMean returns the operand of a mean along the last axis, or nil.
func rowMean(op *ir.Op) *ir.Value {
	if op == nil || op.Kind != "MEAN" || !op.Bool("keep_dims") {
		return nil
	}
	if axes, x := graph.ConstantInts(op.Inputs[1]), op.Inputs[0]; len(axes) == 1 && (axes[0] == -1 || axes[0] == len(x.Shape)-1) {
		return x
	}
	return nil
}

// lessMean reports whether op is of a kind, and takes a value and its own mean.
func (f finder) lessMean(op *ir.Op, kind string) bool {
	return op != nil && op.Kind == kind && graph.Activation(op) == "" && rowMean(f.Producer[op.Inputs[1]]) == op.Inputs[0]
}

// measures reports whether op serves only to find the length of each row, which a rotation keeps.
func (f finder) measures(op *ir.Op) bool {
	squares := op.Kind == "MUL" && op.Inputs[0] == op.Inputs[1] || f.lessMean(op, "SQUARED_DIFFERENCE")
	return squares && rowMean(f.OnlyUser(op.Outputs[0])) != nil
}

// centers reports whether op is a part of taking the mean off each row.
func (f finder) centers(op *ir.Op) bool {
	takesOff := func(op *ir.Op) bool {
		return f.lessMean(op, "SUB") || f.lessMean(op, "SQUARED_DIFFERENCE") && f.measures(op)
	}
	return takesOff(op) || rowMean(op) != nil && !slices.ContainsFunc(f.Uses[op.Outputs[0]], func(use graph.Use) bool { return !takesOff(use.Op) })
}

// carried lists the operands of an op whose result is turned if they are, or nil.
func (f finder) carried(op *ir.Op) []*ir.Value {
	if op == nil || len(op.Outputs) != 1 || !graph.IsFloat(op.Outputs[0]) || graph.Activation(op) != "" || len(op.Inputs) == 0 {
		return nil
	}
	y, row := op.Outputs[0], ops.Named(op.Kind)
	narrower := func(v *ir.Value) bool { return graph.Channels(v) != graph.Channels(y) }
	switch {
	case f.lessMean(op, "SUB"):
		return op.Inputs[:1]
	case op.Kind == "MUL":
		for i, factor := range op.Inputs {
			if _, uniform := graph.Uniform(factor); (uniform || graph.Channels(factor) == 1) && !narrower(op.Inputs[1-i]) {
				return op.Inputs[1-i:][:1]
			}
		}
	case op.Kind == "ADD", op.Kind == "SUB", op.Kind == "CONCATENATION":
		if !slices.ContainsFunc(op.Inputs, narrower) {
			return op.Inputs
		}
	case row.Has(ops.Homogeneous) && (row.Has(ops.Moves) || op.Kind == "MEAN" || op.Kind == "SUM") && graph.KeepsChannels(op):
		return op.Inputs[:1]
	}
	return nil
}

// streamOf finds the stream of a value. It returns nil if that cannot be turned.
func (f finder) streamOf(fn *ir.Func, seed *ir.Value, seen map[*ir.Value]bool) *stream {
	s := &stream{width: graph.Channels(seed), has: map[*ir.Value]bool{}, centered: map[*ir.Value]bool{}}
	flood(s.has, []*ir.Value{seed}, func(v *ir.Value) []*ir.Value { return append(f.after(v), f.carried(f.Producer[v])...) })
	s.values = slices.DeleteFunc(fn.Values(), func(v *ir.Value) bool { return !s.has[v] })
	var normed, changed []*ir.Value
	for _, v := range s.values {
		if seen[v] = true; slices.ContainsFunc(f.Uses[v], func(use graph.Use) bool { return use.Op != nil && f.centers(use.Op) }) {
			normed = append(normed, v)
		}
	}
	// All that reaches a layer norm must have no mean. That changes the values on the way, which nothing else may then read.
	upstream := map[*ir.Value]bool{}
	flood(upstream, normed, func(v *ir.Value) []*ir.Value {
		if f.lessMean(f.Producer[v], "SUB") {
			return nil
		}
		return f.carried(f.Producer[v])
	})
	for v := range upstream {
		if operands := f.carried(f.Producer[v]); operands == nil || slices.ContainsFunc(operands, (*ir.Value).Const) {
			changed = append(changed, v)
		}
	}
	flood(s.centered, changed, func(v *ir.Value) []*ir.Value {
		return slices.DeleteFunc(f.after(v), func(y *ir.Value) bool { return f.lessMean(f.Producer[y], "SUB") })
	})
	misread := func(v *ir.Value) bool {
		return v.State || s.centered[v] && (!upstream[v] || !f.enters(v) && slices.ContainsFunc(f.Uses[v], func(use graph.Use) bool {
			return !f.carries(use, v) && (use.Op == nil || !f.centers(use.Op) && use.Op.Kind != "SHAPE")
		}) || slices.ContainsFunc(f.Uses[v], func(use graph.Use) bool { return use.Op != nil && f.measures(use.Op) && !f.centers(use.Op) }))
	}
	if !hadamard.Fast(s.width) || slices.ContainsFunc(s.values, misread) {
		return nil
	}
	return s
}

func (f finder) carries(use graph.Use, v *ir.Value) bool {
	return slices.Contains(f.carried(use.Op), v)
}

func (f finder) after(v *ir.Value) (results []*ir.Value) {
	for _, use := range f.Uses[v] {
		if f.carries(use, v) {
			results = append(results, use.Op.Outputs[0])
		}
	}
	return results
}

// flood adds to found the seeds, and all computed values that next leads to.
func flood(found map[*ir.Value]bool, seeds []*ir.Value, next func(*ir.Value) []*ir.Value) {
	for queue := slices.Clone(seeds); len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !found[v] && !v.Const() {
			found[v], queue = true, append(queue, next(v)...)
		}
	}
}

// inside reports whether a use takes a value as it is, turned or not.
func (f finder) inside(use graph.Use, v *ir.Value) bool {
	return use.Op != nil && (f.carries(use, v) || f.centers(use.Op) || f.measures(use.Op) || use.Op.Kind == "SHAPE")
}

// layer returns op as a layer that can take in a rotation, perhaps after it has been made dense, or nil.
func (f finder) layer(op *ir.Op) *graph.Layer {
	if l := graph.AsLayer(op); l != nil && l.Mixes() && !f.shared(l.Weights()) {
		return l
	}
	return nil
}

// enters reports whether the op that makes v cannot turn it, so that a layer must be added for that.
func (f finder) enters(v *ir.Value) bool {
	op := f.Producer[v]
	x, _, _ := transform.Gains(op)
	table := graph.Table(op)
	return f.carried(op) == nil && (table == nil || f.shared(table)) && (f.layer(op) == nil && x == nil || graph.Activation(op) != "")
}
