package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/display"
)

const (
	nameWidth   = 40
	mostOutputs = 12
	mostRuns    = 4
)

var metricTitles = map[string]string{top1: "top-1", top5: "top-5", meanIoU: "mean IoU", mae: "mean error"}

// String gives the outputs and the accuracy as short tables. It leaves out the warnings.
func (r *Report) String() string {
	text := display.Table(r.outputRows(mostOutputs))
	if len(r.Metrics) > 0 {
		text += "\n" + display.Table(r.metricRows())
	}
	return text
}

// outputRows tabulates the outputs, or the worst of them if there are more than limit.
func (r *Report) outputRows(limit int) [][]string {
	outputs := r.Outputs
	if len(outputs) > limit {
		outputs = sortedBy(outputs, Output.WorstSQNR)[:limit]
	}
	rows := [][]string{{"output", "SQNR", "cosine", "max error", ""}}
	for _, o := range outputs {
		name := display.Short(o.Name, nameWidth)
		if o.ShareEqual != nil {
			rows = append(rows, []string{name, "", "", "", display.Percent(*o.ShareEqual) + " equal"})
			continue
		}
		rows = append(rows, []string{name, decibels(o.SQNR), fmt.Sprintf("%.4f", o.Cosine), display.Number(o.MaxError), o.remark()})
		for _, g := range o.Groups {
			rows = append(rows, []string{"  " + g.title(), decibels(g.SQNR), "", "", "values up to " + display.Number(g.Peak)})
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
		title, figure, change := metricTitles[m.Name], "%.2f%%", "%+.2f"
		if several {
			title += " of " + display.Short(m.Output, nameWidth)
		}
		if m.Name == mae {
			figure, change = "%.4g", "%+.3g"
		}
		rows = append(rows, []string{
			title, fmt.Sprintf(figure, m.Float), fmt.Sprintf(figure, m.Quantized), fmt.Sprintf(change, m.Quantized-m.Float),
			fmt.Sprintf(change+" to "+change, m.Low, m.High), m.remark(),
		})
	}
	return rows
}

func (m Metric) remark() string {
	switch {
	case !(m.Low > 0 || m.High < 0):
		return "within noise"
	case (m.High < 0) == (m.Name == mae):
		return "a real gain"
	}
	return "a real loss"
}

func decibels(sqnr float64) string { return fmt.Sprintf("%.1f dB", sqnr) }

// sortedBy returns the items in ascending order of key, and equal ones in their own order.
func sortedBy[T any](items []T, key func(T) float64) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
