package pixels

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/tflite"
)

// Normalizations finds the image inputs for which the metadata gives a usable normalization.
func Normalizations(m *ir.Module) map[*ir.Value]ir.Normalization {
	found, images := map[*ir.Value]ir.Normalization{}, tflite.Images(m)
	for i, n := range m.Normalization[:min(len(m.Normalization), len(images))] {
		wild := slices.ContainsFunc(slices.Concat(n.Mean, n.Std), func(x float32) bool { return !(max(x, -x) < 1e9) })
		if images[i] && len(n.Mean) > 0 && len(n.Std) > 0 && slices.Min(n.Std) > 1e-9 && !wild {
			found[m.Funcs[0].Inputs[i]] = n
		}
	}
	return found
}

// Alike reports whether there is a normalization, and the same for all channels.
func Alike(n ir.Normalization) bool {
	return n.Std != nil && slices.Min(n.Mean) == slices.Max(n.Mean) && slices.Min(n.Std) == slices.Max(n.Std)
}

// Span returns the range in which a uint8 stores each pixel as itself, to within half a level. There is none
// if the channels differ, or if no pixel means zero.
func Span(n ir.Normalization) (span plan.Span, ok bool) {
	zero, std := math.Round(float64(n.Mean[0])), float64(n.Std[0])
	return plan.Span{Lo: -zero / std, Hi: (255 - zero) / std}, Alike(n) && zero >= 0 && zero <= 255
}

// Decimals widens numbers so that they print as briefly as before.
func Decimals(numbers []float32) (wide []float64) {
	for _, x := range numbers {
		y, _ := strconv.ParseFloat(fmt.Sprint(x), 64)
		wide = append(wide, y)
	}
	return wide
}
