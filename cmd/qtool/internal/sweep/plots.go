package sweep

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/quantize"
)

// axis is a quantity that the plots lay points out by.
type axis struct {
	title string
	of    func(p quantize.Point) float64
	label func(x float64) string
}

func bytesLabel(x float64) string { return display.Bytes(int(x)) }

var costs = []axis{
	{"flash", func(p quantize.Point) float64 { return float64(p.Cost.FlashBytes) }, bytesLabel},
	{"RAM (an estimate)", func(p quantize.Point) float64 { return float64(p.Cost.ArenaBytes) }, bytesLabel},
	{"time against float (an estimate)", timeOf, func(x float64) string { return display.Ratio(x) + "×" }},
}

// accuracy is SQNR, unless that cannot rank the points.
func (r Result) accuracy() axis {
	if slices.ContainsFunc(r.Points, func(p quantize.Point) bool { return !p.ByTask || p.Metric == nil }) {
		return axis{"Worst SQNR", func(p quantize.Point) float64 { return p.SQNR }, display.Decibels}
	}
	return axis{r.figure(), func(p quantize.Point) float64 { return p.Metric.Quantized }, display.Number}
}

type plot struct {
	Title         string
	Dots          []dot
	Across, Along []tick
}

type dot struct {
	quantize.Point
	X, Y float64
	// Label holds its row's number, after those of the dots that crowd it from the left.
	Label string
}

type tick struct {
	At    float64
	Label string
}

// The corners of a plot's frame, in the units of its view box.
const left, right, top, bottom = 70, 320, 16, 196

// scale places the points and three ticks between two positions. A cost's scale is logarithmic.
func (a axis) scale(points []quantize.Point, from, to float64, logarithmic bool) (places []float64, ticks []tick) {
	forth, back := func(x float64) float64 { return min(x, math.MaxFloat32) }, func(x float64) float64 { return x }
	if logarithmic {
		forth, back = func(x float64) float64 { return math.Log(max(x, 1e-9)) }, math.Exp
	}
	values := lists.Map(points, func(p quantize.Point) float64 { return forth(a.of(p)) })
	const leastSpan = 0.2
	middle, span := (slices.Min(values)+slices.Max(values))/2, max(slices.Max(values)-slices.Min(values), leastSpan)
	place := func(x float64) float64 { return math.Round(from + (to-from)*(0.5+(x-middle)/span)) }
	for _, x := range []float64{middle - span/2, middle, middle + span/2} {
		ticks = append(ticks, tick{place(x), a.label(back(x))})
	}
	return lists.Map(values, place), ticks
}

func (r Result) plot(cost axis) plot {
	xs, along := cost.scale(r.Points, left, right, true)
	ys, across := r.accuracy().scale(r.Points, bottom, top, false)
	p := plot{Title: cost.title, Along: along, Across: across}
	for i, point := range r.Points {
		p.Dots = append(p.Dots, dot{point, xs[i], ys[i], strconv.Itoa(i + 1)})
	}
	slices.SortStableFunc(p.Dots, func(a, b dot) int { return cmp.Compare(a.X, b.X) })
	const labelWidth, labelHeight = 24, 11
	for i, d := range p.Dots {
		if next := slices.IndexFunc(p.Dots[i+1:], func(n dot) bool { return n.X-d.X < labelWidth && math.Abs(n.Y-d.Y) < labelHeight }); next >= 0 {
			p.Dots[i].Label, p.Dots[i+1+next].Label = "", d.Label+" "+p.Dots[i+1+next].Label
		}
	}
	return p
}

//go:embed plots.html
var pageText string

// WriteHTML writes the plots and the table as one page that needs no network.
func (r Result) WriteHTML(w io.Writer, title string) error {
	page, err := template.New("").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, map[string]any{
		"Title": display.Name(title), "Heading": r.heading(), "Legend": r.legend(), "Accuracy": r.accuracy().title,
		"Plots": lists.Map(costs, r.plot), "Rows": r.rows(),
	})
}
