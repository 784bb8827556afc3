// Package idioms spells what exporters write the long way, or with ops that have no good integer form, with plain ops.
// It needs no data. It is no part of canonicalization, since stored statistics and recipes rely on the graph that that gives.
package idioms

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// Options limits what the passes may do.
type Options struct {
	// Allowed is asked about each op that the passes would bring in.
	Allowed graph.Allowed
	// Float says that activations stay float, and Tables that a table will take the place of any chain with a large exponential.
	Float, Tables bool
}

// Passes returns passes for [rewrite.Run], of which any may be left out.
func Passes(o Options) []rewrite.Pass {
	passes := []rewrite.Pass{{Name: "flatten-conv-3d", Run: rewrite.Rules(o.flattenConv3D)}}
	if o.Float {
		return passes
	}
	return append(passes,
		rewrite.Pass{Name: "name-dilations", Run: rewrite.Rules(o.nameDilation)},
		rewrite.Pass{Name: "name-activations", Run: rewrite.Infallible(o.nameActivations)})
}

// speller gathers the ops that are to make the value y. All values have their batch on the first axis.
type speller struct {
	graph.Replacement
	y *ir.Value
	// open says that the batch may change.
	open bool
}

// spellerFor returns nil if more than the batch of x may change.
func spellerFor(e *graph.Editor, x, y *ir.Value) *speller {
	if x.Unranked || len(x.Shape) == 0 || slices.Contains(graph.Pattern(x)[1:], -1) || x.Shape.Elements() == 0 {
		return nil
	}
	return &speller{y: y, open: !e.Fixed(x)}
}

func (s *speller) value(name string, shape ...int) *ir.Value {
	v := &ir.Value{Name: s.y.Name + "/" + name, Tensor: ir.Tensor{Type: ir.Type{Shape: slices.Clone(shape)}}}
	if s.open {
		v.Dynamic = slices.Concat(ir.Shape{-1}, shape[1:])
	}
	return v
}

// reshape makes to out of from.
func (s *speller) reshape(from, to *ir.Value) *ir.Value {
	shape := slices.Clone(to.Shape)
	if s.open {
		shape[0] = -1
	}
	return s.Add(to, "RESHAPE", nil, from, graph.Indices(to, "shape", shape...))
}

// pad takes two amounts for each axis after the first, as far as there are any.
func (s *speller) pad(x *ir.Value, amounts ...int) *ir.Value {
	if slices.Max(amounts) == 0 {
		return x
	}
	padded, all := s.value("padded", x.Shape...), make([]int, 2*len(x.Shape))
	for i, amount := range amounts {
		all[2+i] = amount
	}
	graph.Reshaped(padded, func(shape ir.Shape) ir.Shape {
		for i, amount := range amounts {
			shape[1+i/2] += amount
		}
		return shape
	})
	table := graph.Indices(padded, "amounts", all...)
	table.Shape = ir.Shape{len(x.Shape), 2}
	return s.Add(padded, "PAD", nil, x, table)
}
