package compare

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/qtool-dev/qtool/compare/internal/page"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
)

const (
	mostBars = 12
	// poorSQNR is where a figure is shown as bad.
	poorSQNR = 20
)

// WriteHTML writes the report as one page that needs no network, with the verdict's text at the top.
// The parts on layers, and the thumbnails, need [Options.Layers].
func (r *Report) WriteHTML(w io.Writer, title, verdict string) error {
	p := page.Page{
		Title: title, Verdict: verdict, Figures: r.figures(), Warnings: r.Warnings,
		LayerSamples: r.LayerSamples, Sizes: r.sizeBars(), Classes: r.classBars(),
	}
	p.Findings = lists.Map(r.Findings, func(f Finding) page.Finding { return page.Finding{Text: f.Text, Fix: f.Fix} })
	for _, l := range r.Layers {
		p.Layers = append(p.Layers, page.Layer{
			Name: l.Name, Op: l.Op, Effect: l.EffectSQNR, Own: l.OwnSQNR, Accumulated: l.AccumulatedSQNR,
			Clipped: l.Clipped, Levels: l.Levels, Type: l.Type.String(), Histogram: l.histogram[:],
			Values: display.Span(l.Min, l.Max), Range: display.Span(l.RangeMin, l.RangeMax),
		})
	}
	for _, c := range r.Changes {
		p.Samples = append(p.Samples, page.Sample{Name: filepath.Base(c.Name), SQNR: c.SQNR, Picture: c.picture})
	}
	return p.Write(w)
}

func (r *Report) figures() []page.Figure {
	var figures []page.Figure
	for _, m := range r.Metrics {
		if metric.Figures[m.Name].Guesses <= 1 {
			figures = append(figures, page.Figure{
				Label: metric.Figures[m.Name].Title, Value: m.figure(m.Quantized), Bad: m.remark() == realLoss,
				Note: fmt.Sprintf("float %s, %s", m.figure(m.Float), m.remark()),
			})
		}
	}
	if slices.ContainsFunc(r.Outputs, func(o Output) bool { return o.ShareEqual == nil }) {
		figures = append(figures, page.Figure{
			Label: "worst signal to noise", Value: display.Decibels(r.WorstSQNR()), Bad: r.WorstSQNR() < poorSQNR,
			Note: display.Interval(r.WorstInterval()) + " dB, on " + display.Count(r.Samples, "sample"),
		})
	}
	var float, quantized int
	for _, l := range r.Layers {
		float, quantized = float+l.FloatBytes, quantized+l.QuantizedBytes
	}
	if quantized > 0 {
		figures = append(figures, page.Figure{
			Label: "weights of the layers", Value: display.Bytes(quantized), Note: "float " + display.Bytes(float),
		})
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
	return barsOf(r.Classes, gained, func(c Class) page.Bar {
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
