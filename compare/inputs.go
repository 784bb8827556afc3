package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/diagnose"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/score"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// leastFilled is the share of an input's range that its samples should span.
const leastFilled = 0.1

// inputTally holds the samples of an input against the range that the quantized model gives it.
type inputTally struct {
	name           string
	port           int
	lo, hi, step   float32
	least, most    float32
	clipped, count int
}

func newInputTallies(set *dataset.Set, prefix string, quantized drive.Ports) []*inputTally {
	links := graph.Link(quantized.Func)
	var tallies []*inputTally
	for port, v := range quantized.Inputs {
		fedBack := slices.ContainsFunc(set.FeedBack, func(link dataset.FeedBack) bool { return link.Input == port })
		// A fed-back input does not hold the samples, and one with an origin holds them in other units.
		if v = quantizedCopy(links, v); v != nil && !fedBack && quantized.Inputs[port].Origin == nil {
			lo, hi := score.Range(v.Type)
			tallies = append(tallies, &inputTally{
				name: prefix + set.Signature.Inputs[port].Name, port: port, lo: lo, hi: hi, step: v.Scale(),
				least: math.MaxFloat32, most: -math.MaxFloat32,
			})
		}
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
	t.least, t.most, t.count = min(t.least, least), max(t.most, most), t.count+len(values)
	if lo, hi := t.lo-t.step, t.hi+t.step; least < lo || most > hi {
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
	case worstSQNR >= diagnose.SoundSQNR || t.count == 0: // A range may clip on purpose.
		return nil
	case share > diagnose.StrayShare:
		problem = display.Percent(share) + " of their values are clipped"
	case max(t.most, 0)-min(t.least, 0) < leastFilled*(t.hi-t.lo):
		problem = "they reach few of its levels"
	default:
		return nil
	}
	return []string{fmt.Sprintf("input %q is quantized for %s, but these samples span %s, so %s; "+
		"calibrate on samples that are prepared like these (--normalize, or --mean and --std), or set --input-range",
		t.name, display.Span(t.lo, t.hi), display.Span(t.least, t.most), problem)}
}
