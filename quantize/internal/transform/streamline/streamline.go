// Package streamline rewrites a canonical float module so that its integer form rounds less often and ties fewer
// scales. It needs no data, and changes results by no more than float rounding.
package streamline

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform/norms"
)

// Options limits what the passes may do.
type Options struct {
	// Remeasured says that statistics will be taken after the passes. Without it they make no new activation,
	// so those of the canonical module still serve.
	Remeasured bool
	// Float says that activations stay float, which need no op of another kind for a scale's sake.
	Float bool
	// Allowed is asked about each op that the passes would bring in.
	Allowed graph.Allowed
}

// Passes returns the passes in order, for [rewrite.Run].
func Passes(o Options) []rewrite.Pass {
	passes := []rewrite.Pass{
		// Folding would take these patterns apart.
		{Name: "name-curves", Summary: "turn a spelled-out GELU or hard swish into one op", Run: rewrite.Infallible(o.nameCurves)},
	}
	if !o.Float {
		passes = append(passes, rewrite.Pass{
			Name: "untie-pools", Summary: "turn wide average pools into ops with an output scale of their own", Run: rewrite.Rules(o.untiePool),
		})
	}
	if o.Remeasured {
		passes = append(passes, rewrite.Pass{
			Name: "center-norms", Summary: "make normalizations subtract the mean before they scale",
			Run: rewrite.Rules(func(e *graph.Editor, op *ir.Op) { norms.Center(e, op, o.Allowed) }),
		})
	}
	passes = append(passes, rewrite.Pass{
		Name: "fold-affine", Summary: "fold constant MUL, ADD and SUB into each other and into weights", Run: rewrite.Infallible(o.foldAffine),
	})
	if o.Remeasured && !o.Float {
		passes = append(passes, rewrite.Pass{
			Name: "join-affine", Summary: "make one op of a MUL and an ADD by channel", Run: rewrite.Rules(o.joinAffine, rewrite.RemoveNoOp),
		})
	}
	return passes
}
