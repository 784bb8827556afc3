// Package pixels relates an image input to the pixels that it is made from.
package pixels

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// Fold has a module's image input take pixels, and computes (pixel - mean) / std itself.
// The input's Origin records the change, so that the float model's samples still serve.
func Fold(m *ir.Module, mean, std []float64) error {
	f := m.Funcs[0]
	images := slices.DeleteFunc(slices.Clone(f.Inputs), func(v *ir.Value) bool { return !graph.IsFloat(v) || len(v.Shape) != 4 })
	if len(images) != 1 {
		return fmt.Errorf("a mean and standard deviation fold into a model's one float input of rank 4, and this model has %d", len(images))
	}
	pixels := images[0]
	channels := graph.Channels(pixels)
	if count := max(len(mean), len(std), 1); channels == 0 || count != 1 && count != channels || len(mean) > 1 && len(std) > 1 && len(mean) != len(std) {
		return fmt.Errorf("input %q has the shape %v; give one mean and standard deviation, or one for each index of its last axis", pixels.Name, pixels.Shape)
	}
	origin := &ir.Origin{Name: pixels.Name}
	for c := range channels {
		origin.Scale = append(origin.Scale, float32(1/Entry(std, c, 1)))
		origin.Shift = append(origin.Shift, float32(-Entry(mean, c, 0)/Entry(std, c, 1)))
	}
	normalized := graph.Like(pixels, pixels, "normalized")
	graph.Replace(f, map[*ir.Value]*ir.Value{pixels: normalized})
	f.Ops = slices.Insert(f.Ops, 0, graph.ChannelMap(pixels, normalized, origin.Scale, origin.Shift, ""))
	pixels.Origin = origin
	inputs := rewrite.PortsAmong(f.Inputs, f.Inputs)
	inputs[slices.Index(f.Inputs, pixels)].Pixels = true
	tflite.ChangePorts(m, inputs, nil)
	return nil
}

// Entry returns a channel's number from a list that has one for each, one for all, or none.
func Entry(numbers []float64, channel int, absent float64) float64 {
	if len(numbers) == 0 {
		return absent
	}
	return numbers[channel%len(numbers)]
}
