package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
	"github.com/qtool-dev/qtool/quantize/internal/transform/streamline"
)

func simplify(_ context.Context, b *Build) error {
	if !b.Recipe.Uses(recipe.Simplify) {
		return nil
	}
	b.unsimplified, b.Float = b.Float, b.Float.Clone()
	return rewrite.Run(b.Float, streamline.Passes(streamline.Options{Remeasured: b.Stored == nil, Float: !b.Recipe.Calibrated(), Allowed: b.Recipe.Allows}), b.Watch)
}

// methodStage makes the stage of a transform that is a method by itself. If it finds nothing to do, the recipe loses it.
func methodStage(method recipe.Methods, propose transform.Transform) stage {
	name := method.Names()[0]
	s := transformStage(name, propose, func(r recipe.Recipe) (float64, bool) { return 1, r.Uses(method) })
	run := s.run
	s.run = func(ctx context.Context, b *Build) error {
		before := b.Float
		err := run(ctx, b)
		if b.Float == before {
			b.Recipe, b.Decided = b.Recipe.Without(method), b.before.Decided
		}
		return err
	}
	return s
}

// transformStage makes the stage of a transform. wanted tells whether a recipe has it, and how strongly.
func transformStage(name string, propose transform.Transform, wanted func(recipe.Recipe) (strength float64, ok bool)) stage {
	reads := func(r recipe.Recipe) any {
		strength, ok := wanted(r)
		return [4]any{strength, ok, ok && r.Uses(recipe.WideStream), fmt.Sprint(r.Decisions[name] != nil, r.Decisions[name])}
	}
	return stage{name, []string{name}, reads, func(ctx context.Context, b *Build) (err error) {
		r := b.Recipe
		strength, ok := wanted(r)
		if !ok {
			return nil
		}
		proposal := propose(b.Float, b.Stats, transform.Options{
			Allowed: r.Allows, Strength: strength, Inputs: r.Multiplies(), Stream: r.Stream(),
			IntegerOnly: r.IntegerOnly(), FloatOutputs: !r.IntegerOnly() && r.Output == ir.Float32, Precisions: b.precisions, Spared: b.spared,
			Probe: func(values []*ir.Value) (seen map[int]transform.Channels) {
				seen, err = b.probe(ctx, values)
				return seen
			},
		})
		if err != nil {
			return err
		}
		result := proposal.Apply(b.decide(name, proposal.Sites))
		if b.Watch != nil {
			b.Watch(name, result.Module)
		}
		return b.adopt(ctx, result)
	}}
}

func (b *Build) adopt(ctx context.Context, result transform.Result) error {
	if result.Module == b.Float {
		return nil
	}
	precisions := map[int]ir.DType{}
	maps.Copy(precisions, b.precisions)
	for v, dtype := range result.Precisions {
		precisions[v.ID] = dtype
	}
	b.Float, b.Stats, b.stale = result.Module, cmp.Or(result.Stats, b.Stats), b.stale || result.Stats == nil
	b.spared, b.precisions = slices.Concat(b.spared, result.Spared), precisions
	if result.Adopt == nil || b.Stored != nil {
		return nil
	}
	measured, err := calibrate.Measure(ctx, b.Float, b.Samples, calibrate.Options{Runtime: b.Runtime, Only: result.Derived})
	if err == nil {
		b.Stats = result.Adopt(measured)
	}
	return err
}

// measureAgain serves all the transforms before it at once. Those need only the statistics of values that none of them changes.
func measureAgain(ctx context.Context, b *Build) (err error) {
	if b.stale && b.Recipe.Calibrated() {
		b.Stats, err = b.statistics(ctx, b.Float, b.Samples, false)
	}
	return err
}

// decide takes the recipe's decisions for a transform if it has any that fit, and otherwise the sites that pay.
func (b *Build) decide(name string, sites map[int]bool) map[int]bool {
	taken, replays := b.Recipe.Decisions[name]
	if !replays || slices.ContainsFunc(taken, func(id int) bool { _, possible := sites[id]; return !possible }) {
		taken = slices.DeleteFunc(slices.Sorted(maps.Keys(sites)), func(id int) bool { return !sites[id] })
	}
	if len(sites) > 0 {
		decided := map[string][]int{name: taken}
		maps.Copy(decided, b.Decided)
		b.Decided = decided
	}
	return lists.Set(taken...)
}
