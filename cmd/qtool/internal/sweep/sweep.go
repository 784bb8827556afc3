// Package sweep shows the points of a sweep as a table and as a page of plots.
package sweep

import (
	"fmt"
	"strconv"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/quantize"
)

// Result is a sweep of one model, with at least one point.
type Result struct {
	FloatBytes int              `json:"float_bytes" doc:"the size of the float file"`
	ScoredOn   string           `json:"scored_on" doc:"the samples behind the accuracy: evaluation, or held-out for a quarter of --data"`
	Points     []quantize.Point `json:"points" doc:"the ways to quantize; one that gives the same file as an earlier one is left out"`
}

func (r Result) String() string {
	return r.heading() + "\n\n" + display.Table(r.rows()) + "\n" + display.Wrap("", r.legend())
}

func (r Result) heading() string {
	first, samples := r.Points[0], map[string]string{"evaluation": "for evaluation", "held-out": "held out of calibration"}[r.ScoredOn]
	return fmt.Sprintf("On %s, scored on %s %s:", first.Cost.Target, display.Count(first.Samples, "sample"), samples)
}

func (r Result) legend() string {
	c := r.Points[0].Cost
	return fmt.Sprintf("No other beats a row with * in accuracy, flash, RAM and time at once. RAM and time are estimates, for %s, "+
		"and time is a multiple of that in float, %s. To write a row's file, give its flags to qtool quantize.", c.Device, display.Time(c.FloatTime, c.TimeUnit))
}

// figure is the title of the task's figure, or empty if SQNR is all that there is.
func (r Result) figure() string {
	if m := r.Points[0].Metric; m != nil {
		return metric.Figures[m.Name].Title
	}
	return ""
}

func (r Result) rows() [][]string {
	rows := [][]string{{"", r.figure(), "SQNR", "flash", "RAM", "time", "verdict", "flags"}, {"float", "", "", display.Bytes(r.FloatBytes), "", "1", "", ""}}
	for i, p := range r.Points {
		row := []string{
			strconv.Itoa(i+1) + map[bool]string{true: " *"}[p.Unbeaten], "", display.Decibels(p.SQNR), display.Bytes(p.Cost.FlashBytes),
			display.Bytes(p.Cost.ArenaBytes), display.Ratio(timeOf(p)), p.Grade, p.Flags,
		}
		if m := p.Metric; m != nil {
			rows[1][1], row[1] = metric.Figures[m.Name].Format(m.Float), metric.Figures[m.Name].Format(m.Quantized)
		}
		rows = append(rows, row)
	}
	return rows
}

func timeOf(p quantize.Point) float64 {
	if p.Cost.FloatTime == 0 {
		return 1
	}
	return p.Cost.Time / p.Cost.FloatTime
}
