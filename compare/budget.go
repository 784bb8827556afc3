package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
)

// Budget bounds what a quantized model may lose. A nil field sets no bound.
type Budget struct {
	// MaxDrop bounds [Report.Drop], in points, and MinSQNR bounds [Report.WorstSQNR], in dB.
	MaxDrop, MinSQNR *float64
}

// Budgeted is the figure that [Budget.MaxDrop] bounds: the user's own, or else the task's against the labels, or else
// that against the float model. Of several signatures it is that of the one that lost most.
func (r *Report) Budgeted() (worst Metric, known bool) {
	own := slices.DeleteFunc(slices.Clone(r.Metrics), func(m Metric) bool { return !m.Own })
	for _, metrics := range [][]Metric{own, r.Metrics, r.AgainstFloat} {
		for _, m := range metrics {
			if (m.Own || metric.Figures[m.Name].Budgeted) && (!known || !(m.Drop() <= worst.Drop())) {
				worst, known = m, true
			}
		}
		if known {
			break
		}
	}
	return worst, known
}

// Drop is that of [Report.Budgeted].
func (r *Report) Drop() (points float64, known bool) {
	m, known := r.Budgeted()
	return m.Drop(), known
}

// Drop is how many points were lost, and negative for a gain. Where lower is better, a point is one percent of the
// float model's figure. For a fraction that takes the float model for the truth, it is 0.01.
func (m Metric) Drop() float64 { return m.points(m.Quantized - m.Float) }

// DropError is the standard error of [Metric.Drop], or 0 if the metric has no interval.
func (m Metric) DropError() float64 {
	if m.Own {
		return 0
	}
	return math.Abs(m.points(m.High-m.Low)) / 4
}

func (m Metric) points(change float64) float64 {
	switch unit := m.figure().Unit; {
	case change == 0:
		return 0
	case unit == metric.Relative:
		return 100 * change / math.Abs(m.Float)
	case unit == metric.Fraction && m.LowerIsBetter:
		return 100 * change
	case unit == metric.Fraction:
		return -100 * change
	}
	return -change
}

func (m Metric) figure() metric.Figure {
	if !m.Own {
		return metric.Figures[m.Name]
	} else if m.LowerIsBetter {
		return metric.Figure{Title: display.Short(m.Name, nameWidth), Unit: metric.Relative}
	}
	return metric.Figure{Title: display.Short(m.Name, nameWidth)}
}

// Shortfall says how the report misses a budget, and is empty if it does not. A figure that is not known misses,
// and so does one that could not fall. A report with a [Report.NonFinite] value misses even the zero budget.
func (r *Report) Shortfall(b Budget) string {
	const rounding = 1e-9 // A drop of exactly the limit passes.
	switch m, known := r.Budgeted(); {
	case len(r.NonFinite) > 0:
		return r.nonFiniteText()
	case b.MaxDrop != nil && !known:
		return "the drop in accuracy is not known, since the outputs fit no task that has a figure"
	case b.MaxDrop != nil && r.random:
		return "--max-drop has nothing to measure, since the samples are random; give real ones with --data"
	case b.MaxDrop != nil && m.nearChance():
		return "--max-drop has nothing to measure: " + m.chanceText()
	case b.MinSQNR != nil && !slices.ContainsFunc(r.Outputs, func(o Output) bool { return o.ShareEqual == nil }):
		return "--min-sqnr has nothing to measure, since no output holds real numbers; use --max-drop"
	case b.MaxDrop != nil && !(m.Drop() <= *b.MaxDrop+rounding) && m.figure().Unit == metric.Relative:
		return fmt.Sprintf("%s rose by %.2f%%, and --max-drop allows %g", m.figure().Title, m.Drop(), *b.MaxDrop)
	case b.MaxDrop != nil && !(m.Drop() <= *b.MaxDrop+rounding):
		return fmt.Sprintf("accuracy fell by %.2f points, and --max-drop allows %g: %s", m.Drop(), *b.MaxDrop, m.sentence())
	case b.MinSQNR != nil && !(r.WorstSQNR() >= *b.MinSQNR):
		return fmt.Sprintf("the worst SQNR is %.2f dB, and --min-sqnr asks for %g", r.WorstSQNR(), *b.MinSQNR)
	}
	return ""
}

func (m Metric) nearChance() bool {
	return !m.Own && metric.Score{Name: m.Name, Float: m.Float, Chance: m.Chance}.NearChance()
}

func (m Metric) chanceText() string {
	text := "the float model scores " + display.Percent(m.Float/100)
	if m.Chance > 0 {
		text += " where guessing scores " + display.Percent(m.Chance/100)
	}
	return text + ", so the samples or labels are probably not what it was trained on: " +
		"check --normalize (or --mean and --std), --bgr, the order of the classes and --label-offset"
}
