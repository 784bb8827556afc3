package equalize

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

// measure runs m on the inputs that graphtest.Equivalent uses.
func measure(t *testing.T, m *ir.Module) *calibrate.Stats {
	const samples = 4
	arrays := map[string]ir.Tensor{}
	for seed := range uint64(samples) {
		for i, input := range graphtest.Inputs(m.Funcs[0].Inputs, seed, 0) {
			name := m.Funcs[0].Inputs[i].Name
			input.Shape, input.Data = slices.Concat(ir.Shape{samples}, input.Shape), append(arrays[name].Data, input.Data...)
			arrays[name] = input
		}
	}
	data, err := dataset.FromTensors(m, arrays, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	stats, err := calibrate.Measure(t.Context(), m, data, calibrate.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return stats
}

// unbalance makes the channels of every layer's weights differ greatly in size.
func unbalance(m *ir.Module) {
	for _, op := range m.Funcs[0].Ops {
		if layer := graph.AsLayer(op); layer != nil {
			scale := slices.Repeat([]float32{0.05}, layer.Out)
			scale[0] = 1
			layer.MapOutput(scale, nil)
		}
	}
}

func equalized(m *ir.Module, stats *calibrate.Stats, strength float64) (*ir.Module, transform.Result) {
	proposal := Propose(m, stats, transform.Options{Strength: strength})
	result := proposal.Apply(proposal.Sites)
	return result.Module, result
}

// The golden text lists the ops, and says which results were shifted or scaled.
func TestRun(t *testing.T) {
	golden.Run(t, "testdata/*.txtar", func(t *testing.T, m *ir.Module, _ map[string]string) string {
		graphtest.Vary(m)
		unbalance(m)
		graph.Number(m)
		before, stats := m.Clone(), measure(t, m)
		m, result := equalized(m, stats, 1)
		graphtest.Equivalent(t, before, m)
		measured := measure(t, m)
		var text strings.Builder
		for _, op := range m.Funcs[0].Ops {
			for _, v := range op.Outputs {
				fmt.Fprint(&text, v.Name, " ", op.Kind)
				if slices.Contains(result.Spared, v.ID) {
					text.WriteString(" gate")
				} else if graph.IsFloat(v) {
					text.WriteString(checkValue(t, v, stats.Of(v), measured.Of(v)))
					got, want := result.Stats.Of(v), measured.Of(v)
					if result.Adopt != nil {
						want = result.Adopt(measured).Of(v)
					}
					if !near(got.Min, want.Min, want) || !near(got.Max, want.Max, want) {
						t.Errorf("%s: derived %g..%g; measured %g..%g", v.Name, got.Min, got.Max, want.Min, want.Max)
					}
				}
				text.WriteString("\n")
			}
		}
		return text.String()
	})
}

func near(a, b float32, in *calibrate.ValueStats) bool {
	return math.Abs(float64(a-b)) <= 1e-3*float64(max(in.Max, -in.Min))
}

// checkValue checks that the origin of v leads back to the channels that it had, and says what it holds.
func checkValue(t *testing.T, v *ir.Value, before, after *calibrate.ValueStats) (text string) {
	restored := slices.Clone(after.ChannelMax)
	if v.Origin != nil {
		for c, scale := range v.Origin.Scale {
			restored[c], text = restored[c]*scale, " scaled"
		}
		for c, shift := range v.Origin.Shift {
			restored[c] += shift
		}
		if v.Origin.Shift != nil {
			text += " shifted"
		}
	}
	if !slices.EqualFunc(restored, before.ChannelMax, func(a, b float32) bool { return near(a, b, before) }) {
		t.Errorf("%s: its origin gives the maxima %v; want %v", v.Name, restored, before.ChannelMax)
	}
	return text
}

func TestStrengthSetsHowFarChannelsGrow(t *testing.T) {
	const text = `func main(x: float32[1,4096,1]) {
		hidden: float32[1,4096,3] = FULLY_CONNECTED(x, float32[3,1]{1, 0.2, 0.001}, keep_num_dims=true, fused_activation_function=RELU)
		y: float32[1,4096,1] = FULLY_CONNECTED(hidden, float32[1,3]{1, 1, 1}, keep_num_dims=true)
		return y
	}`
	// At full strength the last factor would be 1/32, but the weight that reads it holds it at √(weightNoise/32).
	for strength, want := range map[float64][]float32{0: nil, 0.5: {1, 0.5, 0.177}, 1: {1, 0.25, 0.079}} {
		m := golden.Parse(t, text)
		graph.Number(m)
		m, _ = equalized(m, measure(t, m), strength)
		var got []float32
		if origin := m.Funcs[0].Ops[0].Outputs[0].Origin; origin != nil {
			got = origin.Scale
		}
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.02 }) {
			t.Errorf("strength %g gives the factors %v; want %v", strength, got, want)
		}
	}
}

func TestSmallChannelsFillASplitGate(t *testing.T) {
	m := golden.Parse(t, `func main(x: float32[1,64,64,1]) {
		hidden: float32[1,64,64,2] = CONV_2D(x, float32[2,1,1,1]{10, 0.1}, stride_h=1, stride_w=1)
		gated: float32[1,64,64,2] = HARD_SWISH(hidden)
		w: float32[400,1,1,2] = {1}
		y: float32[1,64,64,400] = CONV_2D(gated, w, stride_h=1, stride_w=1)
		return y
	}`)
	graph.Number(m)
	before := m.Clone()
	m, result := equalized(m, measure(t, m), 1)
	graphtest.Equivalent(t, before, m)
	gate := m.Funcs[0].Ops[1]
	if tops := measure(t, m).Of(gate.Outputs[0]).ChannelMax; !slices.Contains(result.Spared, gate.Outputs[0].ID) || tops[0] != 6 || tops[1] < 5.5 || tops[1] >= 6 {
		t.Errorf("%v reaches %v; want 6, and a little less for the small channel", gate, tops)
	}
}
