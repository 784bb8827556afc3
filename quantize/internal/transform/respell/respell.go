// Package respell spells the ops of a transformer that would stay float, or round to no purpose, with others.
package respell

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
	"github.com/qtool-dev/qtool/quantize/internal/transform/curve"
	"github.com/qtool-dev/qtool/quantize/internal/transform/norms"
)

// widestDivisor bounds the ratio of a divisor's extremes, so that its least value is still some steps.
const widestDivisor = 64

// Propose proposes, at its result, each op that lacks an int16 form, each division by a positive value, each sum with
// a mask that hides nothing, each GELU that is spelled out, each log-softmax that int8 would clip, and each gain that layers can take in.
func Propose(m *ir.Module, stats *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	links, shared, spellings := graph.Link(clone.Funcs...), graph.SharedWeights(clone), map[*ir.Op]graph.Replacement{}
	var sites []transform.Site
	traces, turnsStream := curve.Traces{}, opts.Stream == ir.Int8 && norms.HaveOutlierTokens(m, stats)
	for _, op := range graph.Ops(clone) {
		if len(op.Outputs) != 1 || !graph.IsFloat(op.Outputs[0]) {
			continue
		}
		var s graph.Replacement
		y, pays, also := op.Outputs[0], opts.Stream == ir.Int16, func() {}
		switch op.Kind {
		case "GELU":
			s, pays = GELU(op.Inputs[0], y), opts.Inputs == ir.Int16
		case "SQUARED_DIFFERENCE":
			difference := s.Add(graph.Like(y, y, "difference"), "SUB", nil, op.Inputs...)
			s.Add(y, "MUL", nil, difference, difference)
		case "EMBEDDING_LOOKUP":
			if table := graph.Table(op); table != nil {
				s.Add(y, "GATHER", nil, table, graph.Operand(op, ops.Param))
			}
		case "SUM":
			s = sum(op)
		case "DIV":
			if seen := statsOf(stats, op.Inputs[1]); seen != nil && seen.Min > 0 && seen.NonFinite == 0 {
				s, pays = quotient(op), (pays || opts.IntegerOnly) && seen.Max < widestDivisor*seen.Min
			}
		case "LOG_SOFTMAX", "LOG":
			if seen := statsOf(stats, y); seen != nil && seen.NonFinite == 0 && (seen.Min < plan.LeastLogProbability || op.Kind == "LOG" || !opts.Allowed.All(op)) {
				s, pays = logSoftmax(links, op, opts.Allowed), true
			}
		case "ADD":
			s, pays = unmasked(links, op), true
		case "MUL":
			if x, layer, gains := layerScale(links, op); layer != nil && !shared(layer.Weights()) {
				s, pays, also = append(s, graph.Copy(x, y)), true, func() {
					layer.MapOutput(gains, nil)
					x.Origin = &ir.Origin{Name: y.Name}
				}
			}
		}
		if trace, ok := traces.Follow(op); ok {
			traces[y] = trace
			if named := scaledGELU(trace, op, opts); named != nil {
				s, pays, also = named, true, func() {}
			}
		}
		if rewire := pastGains(links, shared, y); rewire != nil && s == nil {
			sites = append(sites, transform.Site{At: y, Pays: turnsStream, Apply: func(*transform.Result) { rewire() }})
		} else if s != nil && opts.Allowed.All(s...) {
			sites = append(sites, transform.Site{At: y, Pays: pays, Apply: func(*transform.Result) {
				spellings[op] = s
				also()
			}})
		}
	}
	return transform.Propose(m, clone, sites, func(f *ir.Func) {
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if s := spellings[op]; s != nil {
				e.Substitute(op, s, nil)
			}
		})
	})
}

func statsOf(stats *calibrate.Stats, v *ir.Value) *calibrate.ValueStats {
	if stats == nil {
		return nil
	}
	return stats.Of(v)
}

// GELU uses the tanh form, as x·σ(x·(a + b·x²)). The sigmoid is flat long before b·x² is 1, so that is clamped, and keeps its steps.
func GELU(x, y *ir.Value) (s graph.Replacement) {
	const a = 1.5957691216 // 2·√(2/π)
	step := func(name, kind, activation string, inputs ...*ir.Value) *ir.Value {
		return s.Add(graph.Like(y, y, name), kind, graph.Activated(nil, activation), inputs...)
	}
	curve := step("curve", "MUL", "RELU_N1_TO_1", x, step("scaled", "MUL", "", x, graph.Constant[float32](y, "b", nil, a*0.044715)))
	logit := step("logit", "MUL", "", x, step("slope", "ADD", "", curve, graph.Constant[float32](y, "a", nil, a)))
	s.Add(y, "MUL", nil, x, step("gate", "LOGISTIC", "", logit))
	return s
}

// scaledGELU spells op anew if it ends a long way to a multiple of GELU, such as onnx2tf's polynomial for erf.
func scaledGELU(trace curve.Trace, op *ir.Op, opts transform.Options) (s graph.Replacement) {
	y, gain := op.Outputs[0], trace.Slope()
	at := slices.IndexFunc(curve.Known, func(c curve.Curve) bool { return c.Kind == "GELU" && trace.Is(c, gain) })
	if at < 0 || op.Kind != "MUL" || slices.ContainsFunc(op.Inputs, (*ir.Value).Const) {
		return nil
	}
	plain := graph.Like(y, y, "gelu")
	if s.Add(plain, "GELU", curve.Known[at].Options, trace.Root); opts.Inputs == ir.Int16 || !opts.Allowed.All(s...) {
		s = GELU(trace.Root, plain)
	}
	s.Add(y, "MUL", nil, plain, graph.Constant(y, "gain", nil, float32(gain)))
	return s
}

// sum takes the mean, since the int16 kernel of SUM cannot rescale.
func sum(op *ir.Op) (s graph.Replacement) {
	x, y := op.Inputs[0], op.Outputs[0]
	if x.Dynamic == nil && op.Inputs[1].Const() && y.Shape.Elements() > 0 {
		mean := s.Add(graph.Like(y, y, "mean"), "MEAN", op.Options, op.Inputs...)
		s.Add(y, "MUL", nil, mean, graph.Constant(y, "count", nil, float32(x.Shape.Elements()/y.Shape.Elements())))
	}
	return s
}

func quotient(op *ir.Op) (s graph.Replacement) {
	divisor, y := op.Inputs[1], op.Outputs[0]
	root := s.Add(graph.Like(divisor, y, "root"), "RSQRT", nil, divisor)
	s.Add(y, "MUL", graph.Activated(nil, graph.Activation(op)), op.Inputs[0], s.Add(graph.Like(divisor, y, "reciprocal"), "MUL", nil, root, root))
	return s
}

// unmasked spells a sum with a constant of zeros, which may have been broadcast, as a reshape.
func unmasked(links graph.Links, op *ir.Op) (s graph.Replacement) {
	y := op.Outputs[0]
	for i, mask := range op.Inputs {
		if spread := links.Source(mask, "BROADCAST_TO"); spread != nil {
			mask = graph.Operand(spread, ops.Data)
		}
		x := op.Inputs[1-i]
		if number, uniform := graph.Uniform(mask); uniform && number == 0 && !x.Const() && x.Shape.Elements() == y.Shape.Elements() &&
			graph.Activation(op) == "" && !slices.Contains(slices.Concat(x.Dynamic, y.Dynamic), -1) {
			return append(s, graph.Copy(x, y))
		}
	}
	return nil
}
