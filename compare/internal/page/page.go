// Package page writes a report as one HTML file that needs no network. All text in it is escaped.
package page

import (
	"embed"
	"fmt"
	"html/template"
	"image"
	"io"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
)

// Page is what a report shows, from top to bottom. An empty list leaves its section out.
type Page struct {
	Title string
	// Statement says whether the model is good enough, and Grade is the class that colours it.
	Statement, Grade string
	Figures          []Figure
	Verdict          string
	Warnings         []string
	Findings         []Finding
	Layers           []Layer
	// LayerSamples is how many samples the layers were measured on.
	LayerSamples   int
	Sizes, Classes Bars
	Samples        []Sample
}

// Figure is a headline number.
type Figure struct {
	Label, Value, Note string
	Bad                bool
}

// Finding is a cause of lost accuracy, and its remedy. Row is that of its layer, or -1.
type Finding struct {
	Text, Fix string
	Row       int
}

// Layer is a row of the table, and a place along the depth chart. Effect may be NaN.
type Layer struct {
	Name, Op                 string
	Effect, Own, Accumulated float64
	Clipped                  float64
	// Levels is 0 for a layer that is not quantized, which has Type in place of a range.
	Levels        int
	Type          string
	Values, Range string
	// Histogram counts the values. The range covers its middle half.
	Histogram []int
}

// Bars is a chart with a pair of bars in each row. Total is how many rows there were to choose from.
type Bars struct {
	Rows  []Bar
	Total int
}

// Bar compares a figure of the two models.
type Bar struct {
	Label, Text      string
	Float, Quantized float64
}

// Sample is one whose outputs changed much. All but its name and SQNR may be missing.
type Sample struct {
	Name    string
	SQNR    float64
	Picture image.Image
	Text    string
	// Answers holds the float model's and the quantized one's.
	Answers [2]Answer
	Sounds  []Sound
	Tokens  []Token
}

// Answer is what one model made of a sample. Its boxes and its mask lie over the picture.
type Answer struct {
	Text  string
	Boxes []dataset.Box
	Mask  image.Image
}

// Drawn reports whether each model gets a picture of its own.
func (s Sample) Drawn() bool {
	return slices.ContainsFunc(s.Answers[:], func(a Answer) bool { return a.Boxes != nil || a.Mask != nil })
}

// Token is one of a text, with those that each model expects after it.
type Token struct{ Text, Float, Quantized string }

//go:embed page.html page.css sort.js
var files embed.FS

// Write writes the page.
func (p Page) Write(w io.Writer) error {
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"text": display.Text, "name": display.Name, "label": display.Label, "percent": display.Percent,
		"decibels": display.Decibels, "count": display.Count, "isNaN": math.IsNaN,
		"depthChart": newDepthChart, "outline": outline, "dataURL": dataURL, "short": display.Short,
		"share": func(from, to float64) string { return fmt.Sprint(tidy(100*(to-from)), "%") },
	}).ParseFS(files, "*")
	if err != nil {
		return err
	}
	return page.Execute(w, p)
}
