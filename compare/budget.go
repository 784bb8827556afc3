package compare

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/metric"
)

// Budget bounds what a quantized model may lose. A nil field sets no bound.
type Budget struct {
	// MaxDrop bounds [Report.Drop], in points, and MinSQNR bounds [Report.WorstSQNR], in dB.
	MaxDrop, MinSQNR *float64
}

// Shortfall says how the report misses a budget, and is empty if it does not. A figure that is not known misses,
// and so does one that could not fall. A report with a [Report.NonFinite] value misses even the zero budget.
func (r *Report) Shortfall(b Budget) string {
	const rounding = 1e-9 // A drop of exactly the limit passes.
	guessing := slices.IndexFunc(r.Metrics, func(m Metric) bool { return metric.Figures[m.Name].Budgeted && m.nearChance() })
	switch drop, known := r.Drop(); {
	case len(r.NonFinite) > 0:
		return r.nonFiniteText()
	case b.MaxDrop != nil && !known:
		return "the drop in accuracy is not known, since there are no classes or masks as labels that fit an output"
	case b.MaxDrop != nil && guessing >= 0:
		return "--max-drop has nothing to measure: " + r.Metrics[guessing].chanceText()
	case b.MinSQNR != nil && !slices.ContainsFunc(r.Outputs, func(o Output) bool { return o.ShareEqual == nil }):
		return "--min-sqnr has nothing to measure, since no output holds real numbers; use --max-drop"
	case b.MaxDrop != nil && !(drop <= *b.MaxDrop+rounding):
		return fmt.Sprintf("accuracy fell by %.2f points, and --max-drop allows %g", drop, *b.MaxDrop)
	case b.MinSQNR != nil && !(r.WorstSQNR() >= *b.MinSQNR):
		return fmt.Sprintf("the worst SQNR is %.2f dB, and --min-sqnr asks for %g", r.WorstSQNR(), *b.MinSQNR)
	}
	return ""
}
