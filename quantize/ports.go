package quantize

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// Port is an input or output of the quantized model.
type Port struct {
	Signature string   `json:"signature" doc:"the signature's key; empty if the model has none"`
	Name      string   `json:"name" doc:"the port's name"`
	Input     bool     `json:"input" doc:"whether it is an input"`
	Type      ir.DType `json:"type" doc:"its element type"`
	Scale     float32  `json:"scale,omitempty" doc:"if it is quantized: real = scale * (stored - zero_point)"`
	ZeroPoint int      `json:"zero_point" doc:"the stored value that means 0"`

	value *ir.Value
}

func ports(m *ir.Module) (all []Port) {
	for _, entry := range m.Entries() {
		add := func(port ir.Port, input bool, v *ir.Value) {
			all = append(all, Port{entry.Key, port.Name, input, v.DType, v.Scale(), int(v.ZeroPoint()), v})
		}
		for _, port := range entry.Inputs {
			add(port, true, entry.Func.Inputs[port.Index])
		}
		for _, port := range entry.Outputs {
			add(port, false, entry.Func.Outputs[port.Index])
		}
	}
	return all
}

func (p Port) side() string {
	if p.Input {
		return "input"
	}
	return "output"
}

// pins finds the values whose ranges the recipe pins. An empty name stands for the only float port of its side.
func (r Recipe) pins(m *ir.Module) (map[*ir.Value]plan.Span, error) {
	pins := map[*ir.Value]plan.Span{}
	for v, n := range normalizedImages(m) {
		if span, ok := pixelSpan(n); ok && r.portType(r.InputType) == ir.Uint8 {
			pins[v] = span // MediaPipe feeds a uint8 input raw pixels, whatever its scale.
		}
	}
	for _, port := range ports(m) {
		if port.Input && port.value.Origin != nil {
			pins[port.value] = plan.Span{Hi: 255} // It takes pixels.
		}
	}
	for i, ranges := range []map[string][2]float64{r.InputRanges, r.OutputRanges} {
		side := Port{Input: i == 0}
		candidates := slices.DeleteFunc(ports(m), func(p Port) bool { return p.Input != side.Input || p.Type != ir.Float32 })
		for _, name := range slices.Sorted(maps.Keys(ranges)) {
			var names []string
			found := false
			for _, port := range candidates {
				names = append(names, port.Name)
				if name == port.Name || name == port.Signature+"/"+port.Name || name == "" && len(candidates) == 1 {
					pins[port.value], found = plan.Span{Lo: ranges[name][0], Hi: ranges[name][1]}, true
				}
			}
			if !found {
				hint := cmp.Or(suggest.Hint(name, names), fmt.Sprintf("; write NAME=LOW,HIGH with one of %q", names))
				return nil, fmt.Errorf("a range is pinned for %q, but no float %s has that name%s", name, side.side(), hint)
			}
		}
	}
	return pins, nil
}

// fedBack finds in m the pairs of an output and an input that the samples join.
func fedBack(m *ir.Module, data dataset.Data) (pairs [][2]*ir.Value) {
	for _, set := range retarget(data, m) {
		entry := set.Signature
		for _, pair := range set.FeedBack {
			out, in := entry.Outputs[pair.Output], entry.Inputs[pair.Input]
			pairs = append(pairs, [2]*ir.Value{entry.Func.Outputs[out.Index], entry.Func.Inputs[in.Index]})
		}
	}
	return pairs
}
