package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
)

const (
	nameWidth   = 40
	mostOutputs = 12
	mostInputs  = 6
	mostLayers  = 10
	mostRuns    = 4
)

// String gives the range of the inputs, and the outputs and the accuracy as short tables. It leaves out the warnings.
func (r *Report) String() string {
	text := display.Table(r.outputRows(mostOutputs))
	if len(r.Metrics) > 0 {
		text += "\n" + display.Table(r.metricRows())
	}
	if len(r.Inputs) > 0 {
		text += "\n" + display.Wrap("", "In these samples, "+display.List(r.Inputs, mostInputs)+".")
	}
	return text
}

func (in Input) String() string {
	return fmt.Sprintf(`input "%s" spans %s`, display.Short(in.Name, nameWidth), display.Span(in.Min, in.Max))
}

// Diagnosis gives the findings and the layers that do most harm as text. It needs [Options.Layers].
func (r *Report) Diagnosis() string {
	var text strings.Builder
	for i, f := range r.Findings {
		text.WriteString(display.Wrap(fmt.Sprintf("%d. ", i+1), f.Text) + display.Wrap("   Fix: ", f.Fix) + "\n")
	}
	layers := sortedBy(r.Layers, Layer.harm)[:min(len(r.Layers), mostLayers)]
	fmt.Fprintf(&text, "The %d most harmful of %s, on %s:\n",
		len(layers), display.Count(len(r.Layers), "layer"), display.Count(r.LayerSamples, "sample"))
	rows := [][]string{{"layer", "op", "effect", "own", "accumulated", "clipped", "levels"}}
	for _, l := range layers {
		rows = append(rows, []string{
			display.Label(l.Name, nameWidth), l.Op, l.effect(), display.Decibels(l.OwnSQNR),
			display.Decibels(l.AccumulatedSQNR), display.Percent(l.Clipped), l.levels(),
		})
	}
	return text.String() + display.Table(rows)
}

func (l Layer) effect() string {
	if math.IsNaN(l.EffectSQNR) {
		return ""
	}
	return display.Decibels(l.EffectSQNR)
}

func (l Layer) levels() string {
	if l.Levels == 0 {
		return l.Type.String()
	}
	return strconv.Itoa(l.Levels)
}

// outputRows tabulates the outputs, or the worst of them if there are more than limit.
func (r *Report) outputRows(limit int) [][]string {
	outputs := r.Outputs
	if len(outputs) > limit {
		outputs = sortedBy(outputs, Output.WorstSQNR)[:limit]
	}
	rows := [][]string{{"output", "SQNR", "95% interval", "cosine", "max error", ""}}
	for _, o := range outputs {
		name := display.Short(o.Name, nameWidth)
		if o.ShareEqual != nil {
			rows = append(rows, []string{name, "", "", "", "", display.Percent(*o.ShareEqual) + " equal"})
			continue
		}
		add := func(title string, sqnr, low, high float64, rest ...string) {
			rows = append(rows, append([]string{title, display.Decibels(sqnr), display.Interval(low, high)}, rest...))
		}
		add(name, o.SQNR, o.SQNRLow, o.SQNRHigh, fmt.Sprintf("%.4f", o.Cosine), display.Number(o.MaxError), o.remark())
		for _, g := range o.Groups {
			add("  "+g.title(), g.SQNR, g.SQNRLow, g.SQNRHigh, "", "", "values up to "+display.Number(g.Peak))
		}
		if v := o.Variation; v != nil {
			add("  about the mean", v.SQNR, v.SQNRLow, v.SQNRHigh, "", "", "")
		}
	}
	if hidden := len(r.Outputs) - len(outputs); hidden > 0 {
		rows = append(rows, []string{fmt.Sprintf("and %d no worse", hidden)})
	}
	return rows
}

func (o Output) remark() string {
	switch {
	case o.Agreement != nil && o.classifies:
		return "same top-1 on " + display.Percent(*o.Agreement)
	case o.MaskIoU != nil:
		return "mask IoU " + display.Percent(*o.MaskIoU)
	}
	return ""
}

// title names the columns by their runs, such as "columns 0-3, 7".
func (g Group) title() string {
	if len(g.Columns) == 1 {
		return "column " + strconv.Itoa(g.Columns[0])
	}
	var runs []string
	for start, end := 0, 0; start < len(g.Columns); start = end {
		for end < len(g.Columns) && g.Columns[end]-g.Columns[start] == end-start {
			end++
		}
		run := strconv.Itoa(g.Columns[start])
		if end-start > 1 {
			run += "-" + strconv.Itoa(g.Columns[end-1])
		}
		runs = append(runs, run)
	}
	if len(runs) > mostRuns {
		runs = append(runs[:mostRuns], "…")
	}
	return "columns " + strings.Join(runs, ", ")
}

func (r *Report) metricRows() [][]string {
	several := slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Output != r.Metrics[0].Output })
	rows := [][]string{{"accuracy", "float", "quantized", "change", "95% interval", ""}}
	for _, m := range r.Metrics {
		title, change := metric.Figures[m.Name].Title, "%+.2f"
		if several {
			title += " of " + display.Short(m.Output, nameWidth)
		}
		if metric.Figures[m.Name].Error {
			change = "%+.3g"
		}
		rows = append(rows, []string{
			title, m.figure(m.Float), m.figure(m.Quantized), fmt.Sprintf(change, m.Quantized-m.Float),
			fmt.Sprintf(change+" to "+change, m.Low, m.High), m.remark(),
		})
	}
	return rows
}

func (m Metric) figure(x float64) string {
	if metric.Figures[m.Name].Error {
		return fmt.Sprintf("%.4g", x)
	}
	return fmt.Sprintf("%.2f%%", x)
}

const realLoss = "a real loss"

func (m Metric) remark() string {
	switch {
	case !(m.Low > 0 || m.High < 0):
		return "within noise"
	case (m.High < 0) == metric.Figures[m.Name].Error:
		return "a real gain"
	}
	return realLoss
}

// sortedBy returns the items in ascending order of key, and equal ones in their own order.
func sortedBy[T any](items []T, key func(T) float64) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
