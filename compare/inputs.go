package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/compare/internal/diagnose"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// leastFilled is the share of an input's range that its samples should span.
const leastFilled = 0.1

// inputTally holds the samples of an input against the range that the quantized model gives it, if it gives one.
type inputTally struct {
	Input
	port           int
	lo, hi, step   float32
	clipped, count int
	// normalization is what the float model's metadata asks of pixels.
	normalization ir.Normalization
	// pixels says that the input is a float image, and has had only whole numbers.
	pixels bool
}

func newInputTallies(set *dataset.Set, prefix string, m *ir.Module, float, quantized drive.Ports) []*inputTally {
	links := graph.Link(quantized.Func)
	var tallies []*inputTally
	for port, v := range float.Inputs {
		if slices.ContainsFunc(set.FeedBack, func(link dataset.FeedBack) bool { return link.Input == port }) {
			continue // It does not hold the samples.
		}
		t := &inputTally{Input: Input{prefix + set.Signature.Inputs[port].Name, math.MaxFloat32, -math.MaxFloat32}, port: port}
		// An input with an origin holds the samples in other units.
		if q := quantizedCopy(links, quantized.Inputs[port]); q != nil && quantized.Inputs[port].Origin == nil {
			t.lo, t.hi = metric.Range(q.Type)
			t.step = q.Scale()
		}
		t.pixels = v.DType == ir.Float32 && isImage(v.Shape)
		if at := slices.Index(m.Funcs[0].Inputs, v); v.DType == ir.Float32 && at >= 0 && at < len(m.Normalization) {
			t.normalization = m.Normalization[at]
		}
		tallies = append(tallies, t)
	}
	return tallies
}

// quantizedCopy finds the first quantized value that holds all the numbers of v, or returns nil.
func quantizedCopy(links graph.Links, v *ir.Value) *ir.Value {
	for v.Quant == nil {
		at := slices.IndexFunc(links.Uses[v], func(use graph.Use) bool {
			return use.Op != nil && use.Index == 0 &&
				slices.Contains([]string{"QUANTIZE", "RESHAPE", "EXPAND_DIMS", "SQUEEZE", "TRANSPOSE", "PAD"}, use.Op.Kind)
		})
		if at < 0 {
			return nil
		}
		v = links.Uses[v][at].Op.Outputs[0]
	}
	return v
}

func (t *inputTally) add(sample *dataset.Sample) {
	values := sample.Inputs[t.port].Floats()
	least, most, _ := vec.FiniteRange(values)
	t.Min, t.Max, t.count = min(t.Min, least), max(t.Max, most), t.count+len(values)
	t.pixels = t.pixels && !slices.ContainsFunc(values, func(x float32) bool { return x != float32(int32(x)) })
	if lo, hi := t.lo-t.step, t.hi+t.step; t.step > 0 && (least < lo || most > hi) {
		for _, x := range values {
			if x < lo || x > hi {
				t.clipped++
			}
		}
	}
}

func (t *inputTally) doubts(worstSQNR float64) []string {
	var problem string
	switch share := float64(t.clipped) / float64(t.count); {
	case worstSQNR >= diagnose.CleanSQNR || t.step == 0: // A range may clip on purpose.
		return nil
	case share > diagnose.StrayShare:
		problem = display.Percent(share) + " of their values are clipped"
	case max(t.Max, 0)-min(t.Min, 0) < leastFilled*(t.hi-t.lo):
		problem = "they reach few of its levels"
	default:
		return nil
	}
	return []string{fmt.Sprintf("input %q is quantized for %s, but these samples span %s, so %s; "+
		"calibrate on samples that are prepared like these (--normalize, or --mean and --std), or set --input-range",
		t.Name, display.Span(t.lo, t.hi), display.Span(t.Min, t.Max), problem)}
}
