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
	c := &Candidate{Score: Score{Cost: cost.Estimate{FlashBytes: bytes}, Report: &compare.Report{Outputs: []compare.Output{output}}}}
	c.Recipe.Target = target.Named("micro")
	c.price = c.fullPrice()
	return c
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

func TestATinySavingDoesNotOutweighAccuracy(t *testing.T) {
	accurate := scored(34, 1, 100_000)
	for bytes, want := range map[int]bool{99_000: true, 90_000: false} {
		if other := scored(25, 1, bytes); preferable(accurate, other) != want || preferable(other, accurate) == want {
			t.Errorf("against %d bytes, the accurate file should win: %t", bytes, want)
		}
	}
}
