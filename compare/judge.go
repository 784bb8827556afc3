package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
)

// soundness puts a figure on the scale of SQNR: it has [metric.SoundSQNR] where it has lost what is tolerated.
// Only what is lost beyond one standard error counts, so that a few unlucky samples raise no alarm.
func (m Metric) soundness() float64 {
	lost := m.Drop() - min(m.DropError(), m.Drop()/2)
	if m.figure().Tolerated == 0 || m.nearChance() || lost <= 0 {
		return metric.MaxSQNR
	} else if math.IsNaN(lost) {
		return -metric.MaxSQNR
	}
	return min(max(metric.SoundSQNR+20*math.Log10(m.figure().Tolerated/lost), -metric.MaxSQNR), metric.MaxSQNR)
}

// soundness is the worst SQNR, where ids that are right nine times in ten count as sound.
func (o Output) soundness() float64 {
	switch {
	case o.ByTask:
		return metric.MaxSQNR
	case o.ShareEqual != nil:
		return min(metric.SoundSQNR-10-10*math.Log10(1-*o.ShareEqual), metric.MaxSQNR)
	}
	return o.WorstSQNR()
}

// Soundness is the lowest of the task's figures and of the other outputs' SQNRs, on one scale in dB.
// The model is damaged under 20, and badly so under 10.
func (r *Report) Soundness() float64 {
	if len(r.NonFinite) > 0 {
		return -metric.MaxSQNR
	}
	return leastSound(r.Outputs, slices.Concat(r.Metrics, r.AgainstFloat))
}

func leastSound(outputs []Output, metrics []Metric) float64 {
	return slices.Min(slices.Concat(lists.Map(outputs, Output.soundness), lists.Map(metrics, Metric.soundness), []float64{metric.MaxSQNR}))
}

// Judge sets the report's Verdict, Grade and Damage for a budget, which says what loss the user accepts short of bad
// damage. [Run] has judged by the zero budget.
func (r *Report) Judge(b Budget) {
	r.Damage = r.damage(b)
	doubtful := slices.ContainsFunc(r.Outputs, func(o Output) bool { return !o.ByTask && o.worst().Low < metric.SoundSQNR }) ||
		slices.ContainsFunc(slices.Concat(r.Metrics, r.AgainstFloat), func(m Metric) bool {
			return m.figure().Tolerated > 0 && m.Drop()+m.DropError() > m.figure().Tolerated
		})
	switch shortfall := r.Shortfall(b); {
	case shortfall != "":
		r.Grade, r.Verdict = "missed", "Not good enough: "+shortfall
	case r.Damage != "" && r.Soundness() < metric.RuinedSQNR:
		r.Grade, r.Verdict = "badly damaged", "Not good enough: quantization badly damaged "+r.Damage
	case r.Damage != "":
		r.Grade, r.Verdict = "damaged", "Not good enough: quantization damaged "+r.Damage
	case len(r.Warnings) > 0:
		r.Grade, r.Verdict = "unsure", "Cannot tell if it is good enough: "+r.summary()+", but see the warnings about the samples"
	case b != Budget{}:
		r.Grade, r.Verdict = "good", "Good enough for the budget: "+r.summary()
	case doubtful:
		r.Grade, r.Verdict = "unsure", fmt.Sprintf("Probably good enough: %s, but %s cannot rule out damage", r.summary(), display.Count(r.Samples, "sample"))
	default:
		r.Grade, r.Verdict = "good", "Good enough: "+r.summary()
	}
	r.Verdict += "."
}

// summary words the leading figure of each kind.
func (r *Report) summary() string {
	var parts []string
	for _, metrics := range [][]Metric{r.Metrics, r.AgainstFloat} {
		if len(metrics) > 0 && metrics[0].Name != "relative_error" {
			parts = append(parts, metrics[0].sentence())
		}
	}
	if slices.ContainsFunc(r.Outputs, func(o Output) bool { return !o.ByTask }) && len(parts) < 2 {
		worst := slices.MinFunc(r.Outputs, func(a, b Output) int { return cmp.Compare(a.soundness(), b.soundness()) })
		parts = append(parts, "the worst output has "+worst.figure())
	}
	return strings.Join(parts, ", and ")
}

// damage names the figures and the outputs that came out badly.
func (r *Report) damage(b Budget) string {
	harmed := func(soundness float64, accepted bool) bool {
		return soundness < metric.RuinedSQNR || soundness < metric.SoundSQNR && !accepted
	}
	var figures, outputs, parts []string
	metrics := slices.Concat(r.Metrics, r.AgainstFloat)
	for _, m := range metrics {
		if harmed(m.soundness(), b != Budget{}) {
			figures = append(figures, m.sentence())
		}
	}
	for _, o := range r.Outputs {
		if harmed(o.soundness(), b.MaxDrop != nil || b.MinSQNR != nil && o.ShareEqual == nil) {
			outputs = append(outputs, fmt.Sprintf("%q (%s)", display.Short(o.Name, nameWidth), o.figure()))
		}
	}
	if figures != nil {
		parts = append(parts, "the model's answers ("+strings.Join(figures, "; ")+")")
	}
	if outputs != nil {
		parts = append(parts, "the output "+display.List(outputs, 8))
	}
	return strings.Join(parts, " and ")
}

func (o Output) figure() string {
	figure := display.Decibels(o.WorstSQNR())
	switch {
	case o.ShareEqual != nil:
		return display.Percent(*o.ShareEqual) + " equal"
	case o.Variation != nil && o.Variation.SQNR == o.WorstSQNR():
		return figure + " about its mean"
	case o.WorstSQNR() < o.SQNR:
		return figure + " in some columns"
	}
	return figure
}

func (m Metric) sentence() string {
	if says := m.figure().Says; says != "" {
		return fmt.Sprintf(says, m.value(m.Quantized))
	}
	return fmt.Sprintf("%s goes from %s to %s", m.figure().Title, m.value(m.Float), m.value(m.Quantized))
}
