package compare_test

import (
	"math"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/compare"
)

func TestShortfall(t *testing.T) {
	labelled := &compare.Report{
		Outputs: []compare.Output{{SQNR: 40, Groups: []compare.Group{{SQNR: 29.96}}}},
		Metrics: []compare.Metric{{Name: "top1", Float: 90.4, Quantized: 90.1}},
	}
	broken := &compare.Report{Outputs: []compare.Output{{SQNR: math.NaN()}}}
	guessing := func(float, chance float64) *compare.Report {
		return &compare.Report{Metrics: []compare.Metric{{Name: "top1", Float: float, Quantized: float, Chance: chance}}}
	}
	ids := &compare.Report{Outputs: []compare.Output{{ShareEqual: new(0.0)}}}
	for _, c := range []struct {
		report *compare.Report
		budget compare.Budget
		want   string
	}{
		{broken, compare.Budget{}, ""},
		{labelled, compare.Budget{MaxDrop: new(0.3), MinSQNR: new(29.96)}, ""},
		{labelled, compare.Budget{MaxDrop: new(0.29)}, "accuracy fell by 0.30 points"},
		{labelled, compare.Budget{MinSQNR: new(30.0)}, "the worst SQNR is 29.96 dB"},
		{guessing(0, 0), compare.Budget{MaxDrop: new(1.0)}, "--max-drop has nothing to measure: the float model scores 0.0%"},
		{guessing(52, 50), compare.Budget{MaxDrop: new(1.0)}, "--max-drop has nothing to measure: the float model scores 52.0% where guessing scores 50.0%"},
		{guessing(52, 10), compare.Budget{MaxDrop: new(1.0)}, ""},
		{ids, compare.Budget{MinSQNR: new(20.0)}, "--min-sqnr has nothing to measure"},
		{broken, compare.Budget{MinSQNR: new(0.0)}, "the worst SQNR is NaN dB"},
		{broken, compare.Budget{MaxDrop: new(100.0)}, "the drop in accuracy is not known"},
	} {
		if got, _, _ := strings.Cut(c.report.Shortfall(c.budget), ","); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
