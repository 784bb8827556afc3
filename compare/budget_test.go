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
	for _, c := range []struct {
		report *compare.Report
		budget compare.Budget
		want   string
	}{
		{broken, compare.Budget{}, ""},
		{labelled, compare.Budget{MaxDrop: new(0.3), MinSQNR: new(29.96)}, ""},
		{labelled, compare.Budget{MaxDrop: new(0.29)}, "accuracy fell by 0.30 points"},
		{labelled, compare.Budget{MinSQNR: new(30.0)}, "the worst SQNR is 29.96 dB"},
		{broken, compare.Budget{MinSQNR: new(0.0)}, "the worst SQNR is NaN dB"},
		{broken, compare.Budget{MaxDrop: new(100.0)}, "the drop in accuracy is not known"},
	} {
		if got, _, _ := strings.Cut(c.report.Shortfall(c.budget), ","); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
