package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pixels"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// Pins finds the values whose ranges the recipe pins. An empty name stands for the only float port of its side.
func (r Recipe) Pins(m *ir.Module) (map[*ir.Value]plan.Span, error) {
	pins := map[*ir.Value]plan.Span{}
	for v, n := range pixels.Normalizations(m) {
		if span, ok := pixels.Span(n); ok && r.Input == ir.Uint8 {
			pins[v] = span // MediaPipe feeds a uint8 input raw pixels, whatever its scale.
		}
	}
	for _, port := range graph.Ports(m) {
		if port.Input && port.Value.Origin != nil {
			pins[port.Value] = plan.Span{Hi: 255} // It takes pixels.
		}
	}
	for i, ranges := range []map[string][2]float64{r.InputRanges, r.OutputRanges} {
		side := graph.Port{Input: i == 0}
		candidates := slices.DeleteFunc(graph.Ports(m), func(p graph.Port) bool { return p.Input != side.Input || p.Value.DType != ir.Float32 })
		for _, name := range slices.Sorted(maps.Keys(ranges)) {
			var names []string
			found := false
			for _, port := range candidates {
				names = append(names, port.Name)
				if name == port.Name || name == port.Signature+"/"+port.Name || name == "" && len(candidates) == 1 {
					pins[port.Value], found = plan.Span{Lo: ranges[name][0], Hi: ranges[name][1]}, true
				}
			}
			if !found {
				hint := cmp.Or(suggest.Hint(name, names), fmt.Sprintf("; write NAME=LOW,HIGH with one of %q", names))
				return nil, fmt.Errorf("a range is pinned for %q, but no float %s has that name%s", name, side.Side(), hint)
			}
		}
	}
	return pins, nil
}
