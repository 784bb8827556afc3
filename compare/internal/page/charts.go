package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The levels at the edges of the depth chart, which is laid out in percent so that its labels keep their size.
const highestLevel, lowestLevel, levelsPerGridLine = 60, 0, 10

type depthChart struct {
	// Grid holds the levels from the top down, and Lines draws them.
	Grid   []int
	Lines  string
	Points []point
	// Width is that of one layer's column, and Radius that of its dots in pixels.
	Width, Radius float64
}

// point places a layer's three figures.
type point struct {
	Layer
	Left, X, EffectY, OwnY, AccumulatedY float64
}

func newDepthChart(layers []Layer) depthChart {
	width := 100 / float64(len(layers))
	chart := depthChart{Width: tidy(width), Radius: tidy(min(max(2*width, 1.5), 4))}
	for level := highestLevel; level >= lowestLevel; level -= levelsPerGridLine {
		chart.Grid, chart.Lines = append(chart.Grid, level), chart.Lines+fmt.Sprintf("M0 %vH100", heightOf(float64(level)))
	}
	for i, l := range layers {
		left := float64(i) * width
		chart.Points = append(chart.Points, point{
			l, tidy(left), tidy(left + width/2), heightOf(l.Effect), heightOf(l.Own), heightOf(l.Accumulated),
		})
	}
	return chart
}

// heightOf puts a level that is off the chart on its edge.
func heightOf(level float64) float64 {
	share := min(max((level-lowestLevel)/(highestLevel-lowestLevel), 0), 1)
	return tidy(100 - 100*share)
}

func tidy(x float64) float64 { return math.Round(100*x) / 100 }

// outline draws some quarters of a histogram as a path, a unit wide for each bin and 24 high.
// Heights are logarithmic, so that rare values show.
func outline(histogram []int, quarters ...int) string {
	const height = 24
	var path strings.Builder
	tallest, bins := math.Log1p(float64(max(slices.Max(histogram), 1))), len(histogram)/4
	for _, quarter := range quarters {
		fmt.Fprintf(&path, "M%d %d", quarter*bins, height)
		last := height
		for i, count := range histogram[quarter*bins:][:bins] {
			if top := height - int(math.Ceil((height-2)*math.Log1p(float64(count))/tallest)); top != last {
				fmt.Fprintf(&path, "H%dV%d", quarter*bins+i, top)
				last = top
			}
		}
		fmt.Fprintf(&path, "H%dV%dZ", (quarter+1)*bins, height)
	}
	return path.String()
}

// Length gives a bar's length as a percentage of the longest.
func (b Bars) Length(value float64) float64 {
	longest := math.SmallestNonzeroFloat64
	for _, row := range b.Rows {
		longest = max(longest, row.Float, row.Quantized)
	}
	return tidy(100 * (value / longest))
}
