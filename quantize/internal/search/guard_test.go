package search

import (
	"testing"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

func scored(sqnr, margin float64, bytes int) *Candidate {
	output := compare.Output{SQNR: sqnr, SQNRLow: sqnr - margin, SQNRHigh: sqnr + margin}
	price := priceOf(cost.Estimate{FlashBytes: bytes}, target.Named("micro"))
	return &Candidate{Score: Score{price: price, Report: &compare.Report{Outputs: []compare.Output{output}}}}
}

func TestALeadCountsByItsStandardError(t *testing.T) {
	refined := scored(31, 1, 100)
	refined.Recipe.Methods = recipe.Refit
	for name, c := range map[string]struct {
		leader, other *Candidate
		want          bool
	}{
		"a sure lead":           {scored(31, 1, 100), scored(30, 1, 100), true},
		"the same lead by luck": {scored(31, 3, 100), scored(30, 1, 100), false},
		"the other's bad luck":  {refined, scored(30, 3, 100), false},
		"the same for min/max":  {scored(31, 1, 100), scored(30, 3, 100), true},
		"half the size":         {scored(30, 3, 100), scored(34, 1, 200), true},
	} {
		if got := c.leader.clearlyBeats(c.other); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
