// Package pipeline takes a float model through the table of stages in stages.go, as one recipe says.
//
// A [Build] is a value: running it further, or varying it, gives another. A variation goes back only to the first stage
// that it affects, so the builds of a search share their earlier work.
package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/runtime"
)

// Inputs is what a build is asked to do. Adapting may add to the recipe, and bind the samples to other outputs.
type Inputs struct {
	Recipe  recipe.Recipe
	Samples dataset.Data
	// Rough says that the build is a trial, which spends less on fitting.
	Rough bool
	// Stored, if not nil, takes the place of measuring.
	Stored *calibrate.Stats
	// Memo spares builds of one model measuring what another has. If it is nil, [Start] begins one.
	Memo    Memo
	Runtime runtime.Options
	// Watch, if not nil, is shown the module that each pass leaves.
	Watch func(pass string, m *ir.Module)

	// If partial is not nil, it holds the statistics of all samples but the unmeasured ones.
	partial    *calibrate.Stats
	unmeasured dataset.Data
}

// Build is a model on its way through the stages, with what those have made so far.
type Build struct {
	Inputs
	// Reference is the float model with the inputs, outputs and state that the result will have.
	Reference *ir.Module
	// Inlined names the composites that an integer scheme took apart, and Splits lists the outputs that were split.
	Inlined []string
	Splits  []rewrite.Split
	// Float is the module that is to be quantized, and Stats its statistics, if the scheme needs any.
	Float *ir.Module
	Stats *calibrate.Stats
	// Decided holds the sites that each transform took, if it had any to choose from.
	Decided map[string][]int
	// Plan is of Float.
	Plan      *plan.Plan
	Quantized *ir.Module
	// Unfitted lists the IDs of the results of integer layers that fitting left as they were.
	Unfitted []int
	// File holds the finished model, and Written what a runtime reads from it.
	File    []byte
	Written *ir.Module

	// unsimplified is Float before it was simplified.
	unsimplified *ir.Module
	// measured is Stats before any transform, and spared lists the layers that transforms keep from being fitted.
	measured *calibrate.Stats
	spared   []int
	// trained holds, by ID, the ranges that quantization-aware training gave values.
	trained map[int]plan.Span
	// precisions holds the types that transforms ask for, by the IDs of results, and stale says that they have outdated Stats.
	precisions map[int]ir.DType
	stale      bool
	// next is the position of the next stage, and before the build as the last one found it, up to the plan.
	next   int
	before *Build
}

// Start returns a build that has been through no stage. It never changes the model.
func Start(model *ir.Module, inputs Inputs) Build {
	if inputs.Memo == nil {
		inputs.Memo = Memo{}
	}
	return Build{Inputs: inputs, Reference: model}
}

// Until runs the stages that come before the named one, and have not run.
func (b Build) Until(ctx context.Context, name string) (Build, error) {
	for ; b.next < position(name); b.next++ {
		if b.next <= position(Plan) {
			b.before = new(b)
		}
		if err := cmp.Or(ctx.Err(), stages[b.next].run(ctx, &b)); err != nil {
			return b, err
		}
	}
	return b, nil
}

// With returns the build for a recipe that differs only in what a search varies: methods, ranges and rules.
func (b Build) With(r recipe.Recipe) Build {
	first := slices.IndexFunc(stages, func(s stage) bool { return s.name == Plan || s.reads != nil && s.reads(r) != s.reads(b.Recipe) })
	b.Recipe = r
	return b.back(first)
}

// On returns the build for other samples.
func (b Build) On(samples dataset.Data, rough bool) Build {
	b.Samples, b.Rough, b.partial = samples, rough, nil
	return b.back(position(measure))
}

// Extend returns the build for all samples, of which it has not seen the rest. It repeats the decisions of b, and so
// gives the graph that b gave. No sample is measured twice, but in a stream, whose state would break where it is divided.
func (b Build) Extend(all, rest dataset.Data) Build {
	b.Samples, b.Rough, b.Recipe.Decisions = all, false, b.Decided
	if !slices.ContainsFunc(all, (*dataset.Set).Ordered) {
		b.partial, b.unmeasured = b.measured, rest
	}
	return b.back(position(Simplify))
}

// back undoes the stages from a position on, and keeps the inputs.
func (b Build) back(to int) Build {
	inputs := b.Inputs
	for b.next > to {
		b = *b.before
	}
	b.Inputs = inputs
	return b
}

// Closed returns the build without the way back to its earlier stages, each of which may hold a copy of the weights.
// It cannot be varied.
func (b Build) Closed() Build {
	b.before = nil
	return b
}

// Restart returns the build as [Start] gave it.
func (b Build) Restart() Build {
	for b.before != nil {
		b = *b.before
	}
	return b
}
