package search

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// Narrowed is the reason of the rules that a limit brings.
const Narrowed = "narrowed to fit the flash"

// Limits bounds the cost, in bytes. A field that is 0 sets no bound.
type Limits struct{ MaxRAM, MaxFlash int }

// HasLimits reports whether there is any bound.
func (l Limits) HasLimits() bool { return l != Limits{} }

// excess is the number of bytes by which a cost is over the limits.
func (l Limits) excess(c cost.Estimate) int {
	return max(c.ArenaBytes-cmp.Or(l.MaxRAM, c.ArenaBytes), 0) + max(c.FlashBytes-cmp.Or(l.MaxFlash, c.FlashBytes), 0)
}

// sketcher learns what variations of a build would cost, from so few samples that it can ask often. It keeps the first error.
type sketcher struct {
	ctx context.Context
	err error
}

func (k *sketcher) excess(b pipeline.Build, r recipe.Recipe, l Limits) int {
	const enough = 4
	if b.Samples = drive.Spread(b.Samples, enough); r.Uses(recipe.Fitting) {
		r = r.Only(r.Methods&^recipe.Fitting | recipe.CorrectBias) // Any fit gives a layer the bias that it lacks.
	}
	var c cost.Estimate
	if k.err == nil {
		b, k.err = b.With(r).Until(k.ctx, pipeline.Finish)
	}
	if k.err == nil {
		c, k.err = b.Estimate()
	}
	return l.excess(c)
}

// meetLimits returns the recipe of the most accurate file that fits or, if none does, of the one that comes nearest.
// Where samples are held out, its candidate becomes the winner.
func (s *searcher) meetLimits(ctx context.Context, start pipeline.Build) (recipe.Recipe, error) {
	if s.Winner != nil && s.excess(s.Winner.Cost) == 0 {
		return start.Recipe, nil
	}
	*s.label = "meeting the limits: "
	builds, err := s.shrink(ctx, start)
	if err != nil || s.HeldOut == nil {
		return builds[0].Recipe, err
	}
	tried, err := s.try(ctx, builds...)
	if err != nil {
		return start.Recipe, err
	}
	least := slices.Min(lists.Map(tried, func(c *Candidate) int { return s.excess(c.Cost) }))
	tried = slices.DeleteFunc(tried, func(c *Candidate) bool { return s.excess(c.Cost) > least })
	if s.Unlimited, s.Winner = s.Winner, best(tried[0], tried[1:]...); s.Best != nil {
		s.Compared, s.Best = s.trials, s.Winner
	}
	return s.Winner.Recipe, nil
}

// shrink drops the methods that add ops one after another, and makes each result as small as it must be. It returns
// those that fit, or else those that come nearest. It stops at the first that fits with its weights as they are.
func (s *searcher) shrink(ctx context.Context, start pipeline.Build) (builds []pipeline.Build, err error) {
	k, least, r := &sketcher{ctx: ctx}, 0, start.Recipe
	for _, method := range []recipe.Methods{0, recipe.Equalize, recipe.FloatEdges, recipe.Reshaping &^ recipe.Respell, recipe.Simplify} {
		if method != 0 && (s.Settled || !r.Uses(method)) {
			continue
		}
		if r = r.Without(method); !r.Uses(recipe.FloatEdges) {
			r.Rules = s.prepared.Recipe.Rules
		}
		b, err := start.With(r).Until(ctx, pipeline.Plan)
		if err != nil {
			return []pipeline.Build{start}, err
		}
		lean := s.equalizeLess(k, b)
		narrow := s.narrowWeights(k, b, lean)
		excess := k.excess(b, narrow, s.Limits)
		if builds == nil || excess < least {
			builds, least = nil, excess
		}
		if excess == least {
			builds = append(builds, b.With(narrow))
		}
		if excess == 0 && len(narrow.Rules) == len(r.Rules) && len(lean.Decisions) == len(r.Decisions) {
			break
		}
	}
	return builds, k.err
}

// equalizeLess gives up the sites that stand in the way of the RAM. Splitting a gate keeps one more tensor alive, which
// matters only where tensors are largest.
func (s *searcher) equalizeLess(k *sketcher, b pipeline.Build) recipe.Recipe {
	taken, limit := b.Decided[pipeline.Equalize], Limits{MaxRAM: s.MaxRAM}
	if s.Settled || len(taken) == 0 || s.MaxRAM == 0 {
		return b.Recipe
	}
	sizes := map[int]int{}
	for _, v := range b.Float.Values() {
		sizes[v.ID] = v.Shape.Elements()
	}
	without := func(dropped []int) recipe.Recipe {
		r := b.Recipe
		if len(dropped) > 0 {
			r.Decisions = maps.Clone(b.Decided)
			r.Decisions[pipeline.Equalize] = slices.DeleteFunc(slices.Clone(taken), func(id int) bool { return slices.Contains(dropped, id) })
		}
		return r
	}
	largestFirst := slices.SortedStableFunc(slices.Values(taken), func(a, b int) int { return sizes[b] - sizes[a] })
	return without(fewest(largestFirst, func(dropped []int) bool { return k.excess(b, without(dropped), limit) == 0 }))
}

// narrowWeights gives 4 bits to the weights that add least noise for the bytes that they save.
func (s *searcher) narrowWeights(k *sketcher, b pipeline.Build, r recipe.Recipe) recipe.Recipe {
	limit := Limits{MaxFlash: s.MaxFlash}
	if s.MaxFlash == 0 || !r.Target.Int4 || k.excess(b, r, limit) == 0 {
		return r
	}
	narrowed := func(layers []*ir.Op) recipe.Recipe {
		rules := []recipe.Rule{{WeightBits: 4, Reason: Narrowed}, {WeightBits: 4, Granularity: "tensor", Reason: Narrowed}}
		for _, op := range layers {
			if i := slices.IndexFunc(rules, func(rule recipe.Rule) bool {
				choice := r.Apply(rule, plan.Choice{Activations: r.Activations, Dynamic: r.Dynamic})
				return len(op.Outputs) > 0 && (!r.Target.Embedded || r.Target.Takes(op, recipe.PrecisionOf(choice)))
			}); i >= 0 {
				rules[i].IDs = append(rules[i].IDs, op.Outputs[0].ID)
			}
		}
		return withRules(r, rules...)
	}
	sites := slices.DeleteFunc(plan.Sites(b.Float, b.Stats, b.PlanOptions(narrowed(graph.Ops(b.Float)))), func(site plan.Site) bool {
		return site.Format.DType != ir.Int4 || b.Recipe.Weights != ir.Int8
	})
	noises, err := measureNoises(k.ctx, b, s.Comparing.Task, sites, executor.SizesOf(b.Float, b.Stats))
	if k.err = cmp.Or(k.err, err); k.err != nil {
		return r
	}
	const unmeasured = 1e-12 // With no samples, the largest come first.
	harm := map[*ir.Op]float64{}
	for i, site := range sites {
		harm[site.Ops[0]] = (noises[i].whole + unmeasured) / float64(site.Value.Shape.Elements())
	}
	layers := slices.Compact(lists.Map(sites, func(site plan.Site) *ir.Op { return site.Ops[0] }))
	slices.SortStableFunc(layers, func(a, b *ir.Op) int { return cmp.Compare(harm[a], harm[b]) })
	return narrowed(fewest(layers, func(some []*ir.Op) bool { return k.excess(b, narrowed(some), limit) == 0 }))
}

// fewest returns the first few items that suffice, less those that the last of them makes needless. If all do not, it returns all.
func fewest[T any](items []T, suffice func([]T) bool) []T {
	const mostRetried = 16
	if !suffice(items) {
		return items
	}
	count := sort.Search(len(items), func(n int) bool { return suffice(items[:n]) })
	items = items[:count]
	for i := count - 2; i >= max(count-1-mostRetried, 0); i-- {
		if fewer := slices.Concat(items[:i], items[i+1:]); suffice(fewer) {
			items = fewer
		}
	}
	return items
}

// affordable leaves out the promotions that would break the limits.
func (s *searcher) affordable(ctx context.Context, b pipeline.Build, promotions []promotion) ([]promotion, error) {
	const mostSkipped = 8
	k := &sketcher{ctx: ctx}
	for skipped := 0; s.HasLimits(); skipped++ {
		fit := sort.Search(len(promotions), func(n int) bool { return k.excess(b, promoted(b.Recipe, promotions[:n+1], Widened), s.Limits) > 0 })
		if fit == len(promotions) || skipped == mostSkipped {
			return promotions[:fit], k.err
		}
		promotions = slices.Delete(promotions, fit, fit+1)
	}
	return promotions, nil
}
