package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

const (
	// Widened is the reason of the rules that a budget brings.
	Widened = "widened for the budget"
	// Tolerance is how far, in dB, the interval may reach under a budget that is called met. Fresh samples are promised
	// to come within 2 dB; the rest is kept for the luck of a recipe that was chosen on the samples that score it.
	Tolerance = 0.5
)

// ErrNoAccuracy tells of a limit to the drop in accuracy that has no figure to bound.
var ErrNoAccuracy = errors.New("a limit to the drop in accuracy needs a task that has a figure, and the outputs fit none")

// settles reports whether the search may stop.
func (s *searcher) settles(report *compare.Report) bool {
	return (s.Damaged == nil || report.Damage == "") && Holds(report, s.Budget)
}

// Holds reports whether a budget is met with a margin for the interval, but no large one.
func Holds(report *compare.Report, b compare.Budget) bool {
	const mostMargin = 4 // dB
	low, _ := report.WorstInterval()
	if b.MaxDrop != nil && likelyDrop(report) > *b.MaxDrop+1e-9 {
		return false
	}
	return report.Shortfall(b) == "" && (b.MinSQNR == nil || low >= *b.MinSQNR-Tolerance || report.WorstSQNR() >= *b.MinSQNR+mostMargin)
}

// likelyDrop adds a standard error to the drop, and takes a gain for luck. A count of hits is left alone, since its
// error shrinks only with more samples.
func likelyDrop(report *compare.Report) float64 {
	m, _ := report.Budgeted()
	if metric.Figures[m.Name].Hits {
		return m.Drop()
	}
	return max(m.Drop(), 0) + m.DropError()
}

// meetBudget makes the winner the cheapest mix of precisions that meets the budget, or else the most accurate one.
func (s *searcher) meetBudget(ctx context.Context) error {
	start := s.Winner
	if _, known := start.Report.Drop(); s.MaxDrop != nil && !known {
		return ErrNoAccuracy
	}
	// No widening mends a budget that has nothing to measure, which even the loosest one then misses.
	var loosest compare.Budget
	if s.MaxDrop != nil {
		loosest.MaxDrop = new(math.Inf(1))
	}
	if s.MinSQNR != nil {
		loosest.MinSQNR = new(math.Inf(-1))
	}
	if reason := start.Report.Shortfall(loosest); reason != "" && len(start.Report.NonFinite) == 0 {
		if s.Damaged != nil {
			return nil
		}
		return errors.New(reason)
	}
	if s.Damaged == nil {
		s.Unwidened = start
	}
	if s.settles(start.Report) {
		return nil
	}
	*s.label = "widening: "
	// Where dynamic is cheaper than int8 to begin with, widening int8 ops can only be dearer still.
	dynamic, err := s.inDynamic(ctx)
	var rival *Candidate
	if dynamic != nil {
		dynamic, err = s.settleDynamic(ctx, dynamic, cheaper(dynamic.Winner, start))
	}
	if dynamic != nil {
		rival = dynamic.Winner
	}
	if err == nil && (rival == nil || !cheaper(rival, start)) {
		s.Winner, err = s.mix(ctx, start, rival)
	}
	switch {
	case err != nil:
	case rival != nil && (!s.settles(s.Winner.Report) || preferable(rival, s.Winner)):
		*s = *dynamic
	case s.Damaged != nil && s.Winner.Report.Damage != "": // Nobody asked for a wider file that is damaged too.
		s.Winner = start
	}
	return err
}

// mix widens ops of an integer candidate. A transformer that is far short first gets a wide stream: its many small ops
// all fail together, so that no few of them gain anything.
func (s *searcher) mix(ctx context.Context, start, rival *Candidate) (*Candidate, error) {
	const near = 2 // dB
	r := start.Recipe
	if s.outlierTokens && r.Activations == ir.Int8 && slices.Contains(r.WiderTypes(), ir.Int16) && s.Without&recipe.WideStream == 0 &&
		(s.MinSQNR == nil || start.sqnr() < *s.MinSQNR-near) {
		r = r.Only(s.firstRecipe().Methods&^(recipe.FloatEdges|recipe.DropOutliers|recipe.Equalize) | r.Methods&recipe.DropOutliers | recipe.WideStream)
		r.Rules, r.Decisions, r.Ranges = s.prepared.Recipe.Rules, nil, s.prepared.Recipe.Ranges
		wide, err := s.tryOne(ctx, start.With(r))
		if err != nil {
			return nil, err
		}
		if r = wide.Recipe; s.AnyOutput && r.Output == ir.Int8 && !s.settles(wide.Report) {
			const worthWhile = 1 // dB
			r.Output = ir.Int16
			if wider, err := s.tryOne(ctx, wide.With(r)); err != nil {
				return nil, err
			} else if wider.sqnr() > wide.sqnr()+worthWhile {
				wide = wider
			}
		}
		if s.excess(wide.Cost) == 0 && s.closer(wide, start) {
			start = wide
		}
	}
	if s.settles(start.Report) || rival != nil && cheaper(rival, start) {
		return start, nil
	}
	return s.promote(ctx, start, rival)
}

// fullPrice is what a candidate costs, also under limits.
func (c *Candidate) fullPrice() float64 { return priceOf(c.Cost, c.Recipe.Target) }

func cheaper(c, other *Candidate) bool { return c.fullPrice() < other.fullPrice() }

// preferable compares two candidates that meet the budget: by cost or, if that is nearly the same, by accuracy.
func preferable(c, other *Candidate) bool {
	const nearlySame = 0.3 // dB of price: about 3% of the flash
	if math.Abs(c.fullPrice()-other.fullPrice()) < nearlySame {
		return c.Decibels() > other.Decibels()
	}
	return cheaper(c, other)
}

// promote finds the fewest promotions, in their order, with which the budget holds on the held-out samples. If none do,
// it returns the most accurate candidate that it tried. It gives up once it costs more than the rival, which may be nil.
func (s *searcher) promote(ctx context.Context, start, rival *Candidate) (*Candidate, error) {
	promotions, err := rankPromotions(ctx, start)
	if err == nil {
		promotions, err = s.affordable(ctx, start.Build, promotions)
	}
	if err != nil {
		return nil, err
	}

	// The number of promotions doubles until the budget holds, and then the gap is halved while a saving may lie in it.
	const leastSaving = 0.1 // dB of price: about 1% of the flash, or 2% of the time
	closest, short, tooFew, enough := start, start, 0, len(promotions)+1
	mayGain := func() bool { return enough-tooFew > 1+tooFew/16 && closest.fullPrice()-short.fullPrice() > leastSaving }
	var firstMet *Candidate
	noteMet := func(c *Candidate) {
		if firstMet == nil && c.Report.Shortfall(s.Budget) == "" && c.Report.Damage == "" {
			firstMet = c
		}
	}
	noteMet(start)
	for tooFew < len(promotions) && (enough > len(promotions) || mayGain()) {
		count := (tooFew + enough) / 2
		if enough > len(promotions) {
			count = min(max(2*tooFew, s.leastLikely(start, promotions)), len(promotions))
		}
		*s.label = fmt.Sprintf("widening, trying %d of %d wider types: ", count, len(promotions))
		tried, err := s.tryOne(ctx, start.With(promoted(start.Recipe, withSharedTables(start.Float, promotions[:count]), s.reason())))
		if err != nil {
			return nil, err
		}
		noteMet(tried)
		if s.settles(tried.Report) {
			closest, enough = tried, count
		} else if short, tooFew = tried, count; enough > len(promotions) && s.closer(tried, closest) {
			closest = tried
		}
		if tooFew == count && rival != nil && cheaper(rival, tried) {
			break
		}
	}
	// A margin that not even the widest types give is not worth paying for, unless the samples show a gain.
	if _, standardError := closest.score(); enough > len(promotions) && firstMet != nil && closest.Decibels()-firstMet.Decibels() < standardError {
		return firstMet, nil
	}
	return closest, nil
}

func (s *searcher) closer(c, other *Candidate) bool {
	drop, _ := c.Report.Drop()
	if otherDrop, _ := other.Report.Drop(); s.MaxDrop != nil && max(drop, otherDrop) > *s.MaxDrop && drop != otherDrop {
		return drop < otherDrop
	}
	return c.sqnr() > other.sqnr()
}

// leastLikely is half the number of promotions that would meet the budget if the noises of sites simply added up, and
// the task lost in step with their sum.
func (s *searcher) leastLikely(start *Candidate, promotions []promotion) int {
	share := 1.0
	if s.MinSQNR != nil {
		share = math.Pow(10, (start.sqnr()-*s.MinSQNR)/10)
	}
	if drop := likelyDrop(start.Report); s.MaxDrop != nil && drop > *s.MaxDrop {
		share = min(share, *s.MaxDrop/drop)
	}
	left := lists.Sum(promotions, func(p promotion) float64 { return p.noise })
	allowed, count := left*share, 0
	for ; count < len(promotions) && left > allowed; count++ {
		left -= promotions[count].noise
	}
	return max(count/2, 1)
}

// withSharedTables takes to float the lookups whose table the file now holds in float anyway.
func withSharedTables(m *ir.Module, promotions []promotion) []promotion {
	floats, free := map[int]bool{}, promotion{to: toFloat}
	for _, p := range promotions {
		for _, id := range p.ids {
			floats[id] = floats[id] || p.to >= toDynamic && p.to != toInt16
		}
	}
	for _, users := range graph.ConstantUsers(m) {
		if slices.ContainsFunc(users, func(op *ir.Op) bool {
			return len(op.Outputs) > 0 && floats[op.Outputs[0].ID] && graph.Table(op) == nil && graph.MultiplyAdds(op) == 0
		}) {
			for _, op := range users {
				if graph.Table(op) != nil {
					free.ids = append(free.ids, op.Outputs[0].ID)
				}
			}
		}
	}
	return append(slices.Clip(promotions), free)
}

func (s *searcher) reason() string {
	if s.Damaged != nil {
		return Mended
	}
	return Widened
}

// promoted puts the widest rule last, so that it wins.
func promoted(r recipe.Recipe, promotions []promotion, reason string) recipe.Recipe {
	rules := slices.Clone(ladder)
	if r.BlockSize > 0 {
		rules[toEightBits].Granularity = "channel" // Blocks of 8 bits have no kernel.
	}
	for i := range rules {
		rules[i].Reason = reason
	}
	for _, p := range promotions {
		rules[p.to].IDs = append(rules[p.to].IDs, p.ids...)
	}
	return withRules(r, rules...)
}

// withRules adds those of the search's rules that list any op. The earlier ones, and so the user's, keep the last word.
func withRules(r recipe.Recipe, rules ...recipe.Rule) recipe.Recipe {
	rules = slices.DeleteFunc(rules, func(rule recipe.Rule) bool { return len(rule.IDs) == 0 })
	for i := range rules {
		rules[i].IDs = slices.Compact(slices.Sorted(slices.Values(rules[i].IDs)))
	}
	r.Rules = slices.Concat(rules, r.Rules)
	return r
}
