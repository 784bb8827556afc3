package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The depth chart's plot, in the units of its view box, and the levels at its edges.
const (
	plotLeft, plotRight = 48.0, 1032.0
	plotTop, plotBottom = 12.0, 212.0
	highestLevel        = 60
	lowestLevel         = 0
	levelsPerGridLine   = 10
)

type depthChart struct {
	Grid   []gridLine
	Points []point
	// Width is that of one layer's column, and Radius that of its dots.
	Width, Radius float64
}

type gridLine struct {
	Level int
	Y     float64
}

// point places a layer's three figures.
type point struct {
	Layer
	Left, X, EffectY, OwnY, AccumulatedY float64
}

func newDepthChart(layers []Layer) depthChart {
	width := (plotRight - plotLeft) / float64(len(layers))
	chart := depthChart{Width: tidy(width), Radius: tidy(min(max(width/3, 1.5), 4.5))}
	for level := lowestLevel; level <= highestLevel; level += levelsPerGridLine {
		chart.Grid = append(chart.Grid, gridLine{level, heightOf(float64(level))})
	}
	for i, l := range layers {
		left := plotLeft + float64(i)*width
		chart.Points = append(chart.Points, point{
			l, tidy(left), tidy(left + width/2), heightOf(l.Effect), heightOf(l.Own), heightOf(l.Accumulated),
		})
	}
	return chart
}

// heightOf puts a level that is off the chart on its edge.
func heightOf(level float64) float64 {
	share := min(max((level-lowestLevel)/(highestLevel-lowestLevel), 0), 1)
	return tidy(plotBottom - share*(plotBottom-plotTop))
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
