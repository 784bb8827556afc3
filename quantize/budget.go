package quantize

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare"
)

const (
	widenedReason  = "widened for the budget"
	widenedWeights = "its weights were widened for the budget"
)

// shortfall says how a report misses the budget, and is empty if it does not.
func (j *job) shortfall(report *compare.Report) string {
	return report.Shortfall(compare.Budget{MaxDrop: j.MaxDrop, MinSQNR: j.MinSQNR})
}

// settles reports whether the search may stop. Beyond the budget it buys a margin for the interval, but no large one.
func (j *job) settles(report *compare.Report) bool {
	const mostMargin = 4 // dB
	low, _ := report.WorstInterval()
	return j.shortfall(report) == "" && (j.MinSQNR == nil || low >= *j.MinSQNR-tolerance || report.WorstSQNR() >= *j.MinSQNR+mostMargin)
}

// meetBudget applies the fewest remedies, in their order, with which the budget holds on the held-out samples.
// If none do, it returns the most accurate recipe that it tried.
func (j *job) meetBudget(start candidate) (candidate, error) {
	if _, known := start.report.Drop(); j.MaxDrop != nil && !known {
		return start, errors.New("--max-drop needs classes or masks as labels, and these fit no output; use --min-sqnr")
	}
	// No widening mends a budget that has nothing to measure, which even the loosest one then misses.
	loosest := compare.Budget{MaxDrop: new(100.0), MinSQNR: new(math.Inf(-1))}
	if j.MaxDrop == nil {
		loosest.MaxDrop = nil
	}
	if j.MinSQNR == nil {
		loosest.MinSQNR = nil
	}
	if reason := start.report.Shortfall(loosest); reason != "" && len(start.report.NonFinite) == 0 {
		return start, errors.New(reason)
	}
	j.result.Widening = &Widening{}
	if j.settles(start.report) {
		return start, nil
	}
	remedies, err := j.rankRemedies(start)
	if err != nil {
		return start, err
	}
	winner, err := j.searchRemedies(start, remedies)
	if err != nil {
		return start, err
	}
	j.result.Widening = widening(start.built, winner.built)
	j.result.Widening.Bytes = winner.bytes - start.bytes
	return winner, nil
}

// searchRemedies doubles the number of remedies until the budget holds, and then halves the gap.
func (j *job) searchRemedies(start candidate, remedies []remedy) (candidate, error) {
	closest, tooFew, enough := start, 0, len(remedies)+1
	for tooFew < len(remedies) && (enough > len(remedies) || enough-tooFew > 1+tooFew/16) {
		count := (tooFew + enough) / 2
		if enough > len(remedies) {
			count = min(max(2*tooFew, j.leastLikely(start, remedies)), len(remedies))
		}
		j.stage = fmt.Sprintf("budget, trying %d of %d remedies: ", count, len(remedies))
		tried, err := j.tryOne(withRemedies(start.recipe, remedies[:count]))
		if err != nil {
			return start, err
		}
		if j.settles(tried.report) {
			closest, enough = tried, count
		} else if tooFew = count; enough > len(remedies) && tried.sqnr() > closest.sqnr() {
			closest = tried
		}
	}
	return closest, nil
}

// leastLikely is half the number of remedies that would meet --min-sqnr if the noises of roundings simply added up.
func (j *job) leastLikely(start candidate, remedies []remedy) int {
	if j.MinSQNR == nil {
		return 1
	}
	left := 0.0
	for _, r := range remedies {
		left += r.noise
	}
	allowed, count := left*math.Pow(10, (start.sqnr()-*j.MinSQNR)/10), 0
	for ; count < len(remedies) && left > allowed; count++ {
		left -= remedies[count].noise
	}
	return max(count/2, 1)
}

// withRemedies puts the widest rule last, so that it wins. The user's own rules come later still.
func withRemedies(r Recipe, remedies []remedy) Recipe {
	rules := []Rule{{WeightBits: 8}, {Precision: "int16"}, {Precision: "float"}}
	if r.BlockSize > 0 {
		rules[0].Granularity = "channel" // Blocks of 8 bits have no kernel.
	}
	for i := range rules {
		for _, remedy := range remedies {
			if remedy.precision == rules[i].Precision {
				rules[i].IDs = append(rules[i].IDs, remedy.ids...)
			}
		}
		rules[i].IDs, rules[i].Reason = slices.Compact(slices.Sorted(slices.Values(rules[i].IDs))), widenedReason
	}
	r.Rules = slices.Concat(slices.DeleteFunc(rules, func(rule Rule) bool { return len(rule.IDs) == 0 }), r.Rules)
	return r
}
