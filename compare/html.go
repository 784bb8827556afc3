package compare

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare/internal/page"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
)

const mostBars = 12

// WriteHTML writes the report as one page that needs no network, which opens with [Report.Verdict] and then has the given text.
// The parts on layers, and what the samples look like, need [Options.Layers].
func (r *Report) WriteHTML(w io.Writer, title, verdict string) error {
	p := page.Page{
		Title: title, Statement: r.Verdict, Grade: strings.TrimPrefix(r.Grade, "badly "), Verdict: verdict, Figures: r.figures(), Warnings: r.Warnings,
		LayerSamples: r.LayerSamples, Sizes: r.sizeBars(), Classes: r.classBars(),
		Samples: lists.Map(r.Changes, func(c Change) page.Sample {
			c.example.Name, c.example.SQNR = filepath.Base(c.Name), c.SQNR
			return c.example
		}),
	}
	for _, f := range r.Findings {
		row := slices.IndexFunc(r.Layers, func(l Layer) bool { return l.Name == f.Layer && f.Cause != "spread" })
		p.Findings = append(p.Findings, page.Finding{Text: f.Text, Fix: f.Fix, Row: row})
	}
	for _, l := range r.Layers {
		p.Layers = append(p.Layers, page.Layer{
			Name: l.Name, Op: l.Op, Effect: l.EffectSQNR, Own: l.OwnSQNR, Accumulated: l.AccumulatedSQNR,
			Clipped: l.Clipped, Levels: l.Levels, Type: l.types(), Histogram: l.histogram[:],
			Values: display.Span(l.Min, l.Max), Range: display.Span(l.RangeMin, l.RangeMax),
		})
	}
	return p.Write(w)
}

// types gives the type that a layer computes in, and that of its result if it is rounded afterwards.
func (l Layer) types() string {
	if l.Precision != l.Type {
		return fmt.Sprintf("%s, stored as %s", l.Precision, l.Type)
	}
	return l.Type.String()
}

func (r *Report) figures() (figures []page.Figure) {
	for _, m := range slices.Concat(r.Metrics, r.AgainstFloat) {
		figure := page.Figure{Label: r.title(m), Value: m.value(m.Quantized), Bad: m.soundness() < metric.SoundSQNR, Note: "with float as the truth"}
		if m.figure().Says == "" {
			figure.Note = fmt.Sprintf("float %s, %s", m.value(m.Float), m.remark())
		}
		if m.remark() == withinNoise && r.Damage != "" { // It would seem to excuse the damage.
			figure.Note = fmt.Sprintf("float %s; the damage does not show here", m.value(m.Float))
		}
		figures = append(figures, figure)
	}
	if others := slices.DeleteFunc(slices.Clone(r.Outputs), func(o Output) bool { return o.ByTask || o.ShareEqual != nil }); len(others) > 0 {
		worst := worstOf(others)
		figures = append(figures, page.Figure{
			Label: "worst signal to noise", Value: display.Decibels(worst.SQNR), Bad: worst.SQNR < metric.SoundSQNR,
			Note: display.Interval(worst.Low, worst.High) + " dB, on " + display.Count(r.Samples, "sample"),
		})
	}
	if r.FileSizes[1] > 0 {
		figures = append(figures, page.Figure{Label: "size of the file", Value: display.Bytes(r.FileSizes[1]), Note: "float " + display.Bytes(r.FileSizes[0])})
	}
	if c := r.Cost; c != nil {
		figures = append(figures, page.Figure{Label: "RAM", Value: display.Bytes(c.ArenaBytes), Note: "an estimate for " + c.Target})
		if c.FloatTime > 0 {
			note := fmt.Sprintf("an estimate: %s on %s", display.Time(c.Time, c.TimeUnit), c.Device)
			figures = append(figures, page.Figure{Label: "time against float", Value: display.Ratio(c.Time/c.FloatTime) + "×", Note: note})
		}
	}
	return figures
}

func (r *Report) sizeBars() page.Bars {
	layers := slices.DeleteFunc(slices.Clone(r.Layers), func(l Layer) bool { return l.QuantizedBytes == 0 })
	return barsOf(layers, func(l Layer) float64 { return -float64(l.QuantizedBytes) }, func(l Layer) page.Bar {
		return page.Bar{
			Label: l.Name, Float: float64(l.FloatBytes), Quantized: float64(l.QuantizedBytes),
			Text: display.Bytes(l.FloatBytes) + " → " + display.Bytes(l.QuantizedBytes),
		}
	})
}

func (r *Report) classBars() page.Bars {
	gained := func(c Class) float64 { return (c.Quantized - c.Float) * float64(c.Samples) }
	lost := slices.DeleteFunc(slices.Clone(r.Classes), func(c Class) bool { return gained(c) > -1e-9 })
	return barsOf(lost, gained, func(c Class) page.Bar {
		return page.Bar{
			Label: cmp.Or(c.Name, fmt.Sprint("class ", c.Label)), Float: c.Float, Quantized: c.Quantized,
			Text: fmt.Sprintf("%.1f → %.1f%% of %d", c.Float, c.Quantized, c.Samples),
		}
	})
}

// barsOf charts the items with the lowest keys.
func barsOf[T any](items []T, key func(T) float64, bar func(T) page.Bar) page.Bars {
	bars := page.Bars{Total: len(items)}
	bars.Rows = lists.Map(sortedBy(items, key)[:min(len(items), mostBars)], bar)
	return bars
}
