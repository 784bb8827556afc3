// Package curve knows activations by what they compute, since they are spelled in too many ways to list. It follows
// probe points through the elementwise ops that depend on a single value, and compares the results.
package curve

import (
	"cmp"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// probes are dense where activations bend, and reach far enough out to meet any clamp.
var probes = func() []float64 {
	var points []float64
	for x := 1.0 / 64; x < 1e6; x += max(x-8, 0)/2 + min(x, 1.0/8) {
		points = append(points, x, -x)
	}
	return points
}()

// Curve is an activation that one op computes.
type Curve struct {
	Kind    string
	Options ir.Options
	at      func(x float64) float64
}

// Known lists the curves that are looked for.
var Known = []Curve{
	{"HARD_SWISH", nil, func(x float64) float64 { return x * min(max(x+3, 0), 6) / 6 }},
	{"GELU", nil, func(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 }},
	{"GELU", ir.Options{"approximate": true}, func(x float64) float64 {
		return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
	}},
}

// tolerance is relative to the probe. It passes constants written with four digits, and tells the two GELUs apart.
const tolerance = 5e-5

// Elementwise holds the ops that can be followed.
var Elementwise = map[string]func(a, b float64) float64{
	"ADD":      func(a, b float64) float64 { return a + b },
	"SUB":      func(a, b float64) float64 { return a - b },
	"MUL":      func(a, b float64) float64 { return a * b },
	"DIV":      func(a, b float64) float64 { return a / b },
	"MAXIMUM":  math.Max,
	"MINIMUM":  math.Min,
	"TANH":     func(a, _ float64) float64 { return math.Tanh(a) },
	"LOGISTIC": func(a, _ float64) float64 { return 1 / (1 + math.Exp(-a)) },
	"ABS":      func(a, _ float64) float64 { return math.Abs(a) },
	"NEG":      func(a, _ float64) float64 { return -a },
	"EXP":      func(a, _ float64) float64 { return math.Exp(a) },
	"SIGN":     func(a, _ float64) float64 { return float64(cmp.Compare(a, 0)) },
	"RELU":     func(a, _ float64) float64 { return max(a, 0) },
	"RELU6":    func(a, _ float64) float64 { return min(max(a, 0), 6) },
}

// Trace holds what a value is when Root is each of the probes.
type Trace struct {
	Root   *ir.Value
	points []float64
}

// Slope is that of the trace far to the right, where each known curve has 1.
func (t Trace) Slope() float64 { return t.points[len(probes)-2] / probes[len(probes)-2] }

// Is reports whether the trace is the curve times a gain.
func (t Trace) Is(c Curve, gain float64) bool {
	return slices.EqualFunc(probes, t.points, func(x, y float64) bool { return math.Abs(y/gain-c.at(x)) <= tolerance*math.Abs(x) })
}

// Traces holds those of the values so far.
type Traces map[*ir.Value]Trace

// Follow computes the trace of an op's output, if it is a function of one value.
func (traces Traces) Follow(op *ir.Op) (result Trace, ok bool) {
	apply := Elementwise[op.Kind]
	if apply == nil {
		return result, false
	}
	var operands [2][]float64
	for i, v := range []*ir.Value{op.Inputs[0], op.Inputs[len(op.Inputs)-1]} {
		operand, known := traces[v]
		if number, uniform := graph.Uniform(v); uniform && len(v.Floats()) == 1 {
			operands[i] = slices.Repeat([]float64{float64(number)}, len(probes))
			continue
		} else if !known {
			operand = Trace{v, probes}
		}
		if v.Const() || v.State || !graph.IsFloat(v) || result.Root != nil && result.Root != operand.Root {
			return result, false
		}
		result.Root, operands[i] = operand.Root, operand.points
	}
	lo, hi := kernels.Clamp(op)
	for i := range probes {
		result.points = append(result.points, min(max(apply(operands[0][i], operands[1][i]), float64(lo)), float64(hi)))
	}
	return result, result.Root != nil && len(result.Root.Shape) == len(op.Outputs[0].Shape)
}
