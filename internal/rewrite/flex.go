package rewrite

import (
	"cmp"
	"math"
	"strings"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// soundOptions lists the options of the Flex ops that stock LiteRT has as custom ops.
var soundOptions = map[string][]string{
	"FlexAudioSpectrogram": {"window_size", "stride", "magnitude_squared"},
	"FlexMfcc":             {"lower_frequency_limit", "upper_frequency_limit", "filterbank_channel_count", "dct_coefficient_count"},
}

// useStockSound turns those into LiteRT's own, which read whole numbers alone.
func useStockSound(_ *graph.Editor, op *ir.Op) {
	if soundOptions[op.Custom] == nil {
		return
	}
	attributes, _ := flexmap.Options(op.Custom, op.CustomOptions)
	options := map[string]int32{}
	for _, name := range soundOptions[op.Custom] {
		number, given := attributes[name]
		if options[name] = int32(number); !given || float64(options[name]) != number {
			return
		}
	}
	op.Custom, op.CustomOptions = strings.TrimPrefix(op.Custom, flexmap.Prefix), flexmap.Encode(options)
}

const (
	// geluDepth is how many ops may lie between erf and the end of a GELU.
	geluDepth = 4
	// geluTolerance passes constants that were stored as half floats.
	geluTolerance = 2e-4
)

// nameGelu finds any arrangement of sums and products that gives a multiple of x·(1 + erf(x/√2)).
func nameGelu(e *graph.Editor, op *ir.Op) {
	if op.Kind != "MUL" && op.Kind != "ADD" || graph.Activation(op) != "" {
		return
	}
	y := op.Outputs[0]
	erf := erfBefore(e, y, geluDepth)
	if erf == nil {
		return
	}
	x, factor, ok := scaled(e, erf.Inputs[0])
	terms, known := termsOf(e, y, x, erf.Outputs[0], geluDepth)
	gain := 2 * terms[byX]
	if !ok || !known || math.Abs(float64(factor)-1/math.Sqrt2) > geluTolerance || gain == 0 || terms != (geluTerms{byX: gain / 2, byX | byErf: gain / 2}) {
		return
	}
	if next := e.OnlyUser(y); gain != 1 && next != nil && next.Kind == "MUL" {
		if _, _, scales := scaled(e, next.Outputs[0]); scales { // That op completes it.
			return
		}
	}
	if gain == 1 {
		e.Become(op, "GELU", nil, x)
		return
	}
	e.Become(op, "MUL", nil, e.Add(graph.Like(y, y, "gelu"), "GELU", nil, x), graph.Constant(y, "gain", nil, gain))
}

func isErf(op *ir.Op) bool {
	return op != nil && op.Custom == "FlexErf" && len(op.Inputs) == 1 && len(op.Outputs) == 1 && graph.IsFloat(op.Inputs[0])
}

func erfBefore(e *graph.Editor, v *ir.Value, depth int) *ir.Op {
	if isErf(e.Producer[v]) {
		return e.Producer[v]
	}
	if op := e.Source(v, "MUL", "ADD"); op != nil && depth > 0 {
		return cmp.Or(erfBefore(e, op.Inputs[0], depth-1), erfBefore(e, op.Inputs[1], depth-1))
	}
	return nil
}

// geluTerms holds the factors of 1, x, erf and x·erf.
type geluTerms [4]float32

const byX, byErf = 1, 2

func termsOf(e *graph.Editor, v, x, erf *ir.Value, depth int) (terms geluTerms, ok bool) {
	op := e.Source(v, "MUL", "ADD")
	switch number, uniform := graph.Uniform(v); {
	case v == x:
		return geluTerms{byX: 1}, true
	case v == erf:
		return geluTerms{byErf: 1}, true
	case uniform:
		return geluTerms{number}, graph.Fits(v, erf)
	case op == nil || depth == 0:
		return terms, false
	}
	a, okA := termsOf(e, op.Inputs[0], x, erf, depth-1)
	b, okB := termsOf(e, op.Inputs[1], x, erf, depth-1)
	for i := range a {
		if op.Kind == "ADD" {
			terms[i] = a[i] + b[i]
			continue
		}
		for j := range b {
			terms[i|j] += a[i] * b[j]
			okA = okA && (i&j == 0 || a[i]*b[j] == 0) // A square has no place.
		}
	}
	return terms, okA && okB
}

// dropUnusedErf is needed since a custom op may have effects, for all that other passes know.
func dropUnusedErf(e *graph.Editor, op *ir.Op) {
	if isErf(op) && len(e.Uses[op.Outputs[0]]) == 0 {
		e.Drop(op)
	}
}
