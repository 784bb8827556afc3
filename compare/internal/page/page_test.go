package page

import (
	"bytes"
	"image"
	"math"
	"regexp"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
)

const markup = `</title></pre>"><img src=x onerror=alert(1)><script>alert(1)</script>`

// render adds layers to a page that has every part.
func render(t *testing.T, layers ...Layer) string {
	histogram := make([]int, 8)
	bars := Bars{Rows: []Bar{{Label: markup, Text: markup}}, Total: 1}
	var page bytes.Buffer
	err := Page{
		Title: markup, Statement: markup, Verdict: markup, Warnings: []string{markup}, Figures: []Figure{{markup, markup, markup, true}},
		Findings: []Finding{{markup, markup, 2}}, Sizes: bars, Classes: bars,
		Layers: append([]Layer{
			{Name: markup, Op: markup, Effect: 10, Levels: 3, Histogram: histogram},
			{Name: "b", Effect: math.NaN()},
			{Name: "c", Effect: 9, Levels: 3, Histogram: histogram},
			{Name: "d", Effect: -20, Levels: 3, Histogram: histogram},
		}, layers...),
		Samples: []Sample{
			{Name: markup, Picture: image.NewGray(image.Rect(0, 0, 3, 3)), Answers: [2]Answer{{Text: markup, Boxes: []dataset.Box{{Right: 1, Bottom: 1}}}, {Mask: Tint([]float32{0, 1}, 2)}}},
			{Name: "no picture", Text: markup, Tokens: []Token{{markup, markup, "other"}}, Sounds: []Sound{{Title: markup, Wave: make([]float32, 8000), Rate: 16000}}},
		},
	}.Write(&page)
	if err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestPageIsInertAndWhole(t *testing.T) {
	if found := regexp.MustCompile(`<img src=x|<script>alert|https?:|url\(|Zgotmpl|[" >]NaN`).FindString(regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(render(t), "")); found != "" {
		t.Errorf("the page holds %q", found)
	}
}

func TestOutline(t *testing.T) {
	histogram := []int{0, 0, 0, 1, 1000, 1000, 0, 0}
	if got, want := outline(histogram, 1, 2), "M2 24H3V21H4V24ZM4 24H4V2H6V24Z"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThumbnail(t *testing.T) {
	for size, want := range map[image.Point]image.Point{{200, 100}: {192, 96}, {10, 8}: {10, 8}, {1, 500}: {1, 192}} {
		if got := Thumbnail(image.NewGray(image.Rectangle{Max: size})).Bounds().Size(); got != want {
			t.Errorf("%v shrank to %v, want %v", size, got, want)
		}
	}
}
