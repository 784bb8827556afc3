package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
	"github.com/qtool-dev/qtool/quantize/internal/transform/streamline"
)

func simplify(_ context.Context, b *Build) error {
	if !b.Recipe.Uses(recipe.Simplify) {
		return nil
	}
	b.Float = b.Float.Clone()
	return rewrite.Run(b.Float, streamline.Passes(streamline.Options{Remeasured: b.Stored == nil, Allowed: b.Recipe.Allows}), b.Watch)
}

// transformStage makes the stage of a transform. wanted tells whether a recipe has it, and how strongly.
func transformStage(name string, propose transform.Transform, wanted func(recipe.Recipe) (strength float64, ok bool)) stage {
	reads := func(r recipe.Recipe) any {
		strength, ok := wanted(r)
		return [3]any{strength, ok, fmt.Sprint(r.Decisions[name] != nil, r.Decisions[name])}
	}
	return stage{name, []string{name}, reads, func(ctx context.Context, b *Build) error {
		strength, ok := wanted(b.Recipe)
		if !ok {
			return nil
		}
		proposal := propose(b.Float, b.Stats, transform.Options{Allowed: b.Recipe.Allows, Strength: strength})
		chosen := b.decide(name, proposal.Sites)
		result := proposal.Apply(chosen)
		if b.Watch != nil {
			b.Watch(name, result.Module)
		}
		b.Float, b.Stats, b.spared = result.Module, result.Stats, slices.Concat(b.spared, result.Spared)
		if result.Adopt == nil || b.Stored != nil {
			return nil
		}
		measured, err := b.statistics(ctx, b.Samples, false)
		if err == nil {
			b.Stats = result.Adopt(measured)
		}
		return err
	}}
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
