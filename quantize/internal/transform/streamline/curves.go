package streamline

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// Activations are spelled in too many ways to list, so they are known by what they compute: the pass follows
// probe points through the elementwise ops that depend on a single value, and compares the results.

// probes are dense where activations bend, and reach far enough out to meet any clamp.
var probes = func() []float64 {
	var points []float64
	for x := 1.0 / 64; x < 1e6; x += max(x-8, 0)/2 + min(x, 1.0/8) {
		points = append(points, x, -x)
	}
	return points
}()

var curves = []struct {
	kind    string
	options ir.Options
	at      func(x float64) float64
}{
	{"HARD_SWISH", nil, func(x float64) float64 { return x * min(max(x+3, 0), 6) / 6 }},
	{"GELU", nil, func(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 }},
	{"GELU", ir.Options{"approximate": true}, func(x float64) float64 {
		return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
	}},
}

// curveTolerance is relative to the probe. It passes constants written with four digits, and tells the two GELUs apart.
const curveTolerance = 5e-5

var elementwise = map[string]func(a, b float64) float64{
	"ADD":      func(a, b float64) float64 { return a + b },
	"SUB":      func(a, b float64) float64 { return a - b },
	"MUL":      func(a, b float64) float64 { return a * b },
	"DIV":      func(a, b float64) float64 { return a / b },
	"MAXIMUM":  math.Max,
	"MINIMUM":  math.Min,
	"TANH":     func(a, _ float64) float64 { return math.Tanh(a) },
	"LOGISTIC": func(a, _ float64) float64 { return 1 / (1 + math.Exp(-a)) },
	"RELU":     func(a, _ float64) float64 { return max(a, 0) },
	"RELU6":    func(a, _ float64) float64 { return min(max(a, 0), 6) },
}

// trace holds what a value is when root is each of the probes. A constant has no root.
type trace struct {
	root   *ir.Value
	points []float64
}

func (o Options) nameCurves(m *ir.Module) {
	for _, f := range m.Funcs {
		traces := map[*ir.Value]trace{}
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			result, ok := follow(op, traces)
			if !ok {
				return
			}
			traces[op.Outputs[0]] = result
			for _, curve := range curves {
				var s graph.Replacement
				s.Add(op.Outputs[0], curve.kind, curve.options, result.root)
				if slices.EqualFunc(probes, result.points, func(x, y float64) bool {
					return math.Abs(y-curve.at(x)) <= curveTolerance*math.Abs(x)
				}) && e.Substitute(op, s, o.Allowed) {
					delete(traces, op.Outputs[0])
					return
				}
			}
		})
	}
}

// follow computes the trace of an op's output, if it is a function of one value.
func follow(op *ir.Op, traces map[*ir.Value]trace) (result trace, ok bool) {
	apply := elementwise[op.Kind]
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
			operand = trace{v, probes}
		}
		if v.Const() || v.State || !graph.IsFloat(v) || result.root != nil && result.root != operand.root {
			return result, false
		}
		result.root, operands[i] = operand.root, operand.points
	}
	lo, hi := kernels.Clamp(op)
	for i := range probes {
		result.points = append(result.points, min(max(apply(operands[0][i], operands[1][i]), float64(lo)), float64(hi)))
	}
	return result, result.root != nil && len(result.root.Shape) == len(op.Outputs[0].Shape)
}
