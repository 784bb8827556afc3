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

// String gives the task, its figures, the outputs and the range of the inputs. It leaves out the verdict and the warnings.
func (r *Report) String() string {
	text := ""
	if r.Task != "" {
		text = display.Wrap("", fmt.Sprintf("Task: %s (%s). --task names another.", r.Task, cmp.Or(r.Reading, "ids")))
	}
	if len(r.Metrics) > 0 {
		text += display.Table(r.metricRows()) + "\n"
	}
	if len(r.AgainstFloat) > 0 {
		text += display.Table(r.againstFloatRows()) + "\n"
	}
	text += display.Table(r.outputRows(mostOutputs))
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
		add(name, o.SQNR, o.SQNRLow, o.SQNRHigh, fmt.Sprintf("%.4f", o.Cosine), display.Number(o.MaxError), o.remark(r.Task))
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

func (o Output) remark(task string) string {
	if o.ByTask && metric.TaskNamed(task).Misleading {
		return "says little about the task"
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

func (r *Report) title(m Metric) string {
	if slices.ContainsFunc(slices.Concat(r.Metrics, r.AgainstFloat), func(other Metric) bool { return other.Name == m.Name && other.Output != m.Output }) {
		return m.figure().Title + " of " + display.Short(m.Output, nameWidth)
	}
	return m.figure().Title
}

func (r *Report) metricRows() [][]string {
	rows := [][]string{{"accuracy", "float", "quantized", "change", "95% interval", ""}}
	for _, m := range r.Metrics {
		change := "%+.2f"
		if !m.inPercent() {
			change = "%+.4g"
		}
		row := []string{r.title(m), m.value(m.Float), m.value(m.Quantized), fmt.Sprintf(change, m.Quantized-m.Float)}
		if row = append(row, "", m.remark()); !m.Own {
			row[4] = fmt.Sprintf(change+" to "+change, m.Low, m.High)
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *Report) againstFloatRows() [][]string {
	rows := [][]string{{"float as the truth", "quantized", "95% interval"}}
	for _, m := range r.AgainstFloat {
		most := cmp.Or(m.Float, math.Inf(1))
		rows = append(rows, []string{r.title(m), m.value(m.Quantized), m.value(max(m.Float+m.Low, 0)) + " to " + m.value(min(m.Float+m.High, most))})
	}
	return rows
}

func (m Metric) inPercent() bool { return !m.Own && m.figure().Unit == metric.Percent }

func (m Metric) value(x float64) string {
	f := m.figure()
	if m.Own && !m.LowerIsBetter {
		f.Unit = metric.Fraction // Its unit is not known.
	}
	return f.Format(x)
}

const withinNoise = "within noise"

func (m Metric) remark() string {
	switch {
	case m.Own:
		return map[bool]string{true: "lower", false: "higher"}[m.LowerIsBetter] + " is better"
	case !(m.Low > 0 || m.High < 0):
		return withinNoise
	case (m.High < 0) == m.LowerIsBetter:
		return "a real gain"
	}
	return "a real loss"
}

// sortedBy returns the items in ascending order of key, and equal ones in their own order.
func sortedBy[T any](items []T, key func(T) float64) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
