package idioms

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/pointwise"
)

// nameActivations knows an activation by what it computes, since there are too many spellings to list.
func (o Options) nameActivations(m *ir.Module) {
	for _, f := range m.Funcs {
		// All are found before any is replaced, since a spelling may hold a shorter one.
		finder, spellings := pointwise.In(f, graph.Link(f)), map[*ir.Op]graph.Replacement{}
		for _, op := range f.Ops {
			spellings[op] = o.spell(finder.EndingAt(op))
		}
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if s := spellings[op]; s != nil {
				e.Substitute(op, s, nil)
			}
		})
		graph.Edit(f, rewrite.FuseActivation)
	}
}

// spell returns the first spelling that suits the target for any of the chains, or nil.
func (o Options) spell(chains []pointwise.Chain) graph.Replacement {
	for _, chain := range chains {
		if s := rectifier(chain); s != nil && o.Allowed.All(s...) {
			return s
		}
		// A chain that the target does not take either has nothing to lose.
		if s := o.curve(chain); s != nil && (o.Allowed.All(s...) || !o.Allowed.All(chain.Ops...)) {
			return s
		}
	}
	return nil
}

// near passes float rounding, and constants that were written with five digits.
func near(got float32, want, size float64) bool { return math.Abs(float64(got)-want) <= 2e-5*size }

// rectifier spells a chain that passes on what is positive, and gives the rest a slope of its own.
func rectifier(c pointwise.Chain) (s graph.Replacement) {
	points := []float32{-1, 0, 0x1p-12, -0x1p-12, 0.3, -0.3, 1, 2.5, -2.5, 7, -7, 1e6, -1e6}
	if len(c.Ops) < 2 {
		return nil
	}
	results := c.At(points)
	slopes := slices.Clone(results[:len(results)/len(points)])
	for i := range slopes {
		slopes[i] = 0 - slopes[i]
	}
	for i, got := range results {
		x := float64(points[i/len(slopes)])
		if want := max(x, 0) + min(x, 0)*float64(slopes[i%len(slopes)]); !near(got, want, max(math.Abs(x), math.Abs(want))) {
			return nil
		}
	}
	switch y := c.Result(); {
	case results == nil || c.Shape == nil && slopes[0] == 1:
	case c.Shape == nil && slopes[0] == 0:
		s.Add(y, "RELU", nil, c.Root)
	case c.Shape == nil && slopes[0] > 0 && slopes[0] < 1:
		s.Add(y, "LEAKY_RELU", ir.Options{"alpha": slopes[0]}, c.Root)
	case len(y.Shape) <= ops.Named("PRELU").MostRank.At(8): // Delegates expect the slopes to have every axis but the batch.
		shape := slices.Concat(slices.Repeat(ir.Shape{1}, max(len(y.Shape)-1-len(c.Shape), 0)), c.Shape)
		s.Add(y, "PRELU", nil, c.Root, graph.Constant(y, "alpha", shape, slopes...))
	}
	return s
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// curves lists the activations that are spelled with an exponential, each with a way to do without it.
var curves = []struct {
	at    func(x float64) float64
	spell func(s *graph.Replacement, x, y *ir.Value)
	// inexact says that a table does better.
	inexact bool
}{
	{sigmoid, oneOp("LOGISTIC"), false},
	{math.Tanh, oneOp("TANH"), false},
	{func(x float64) float64 { return max(x, 0) + math.Expm1(min(x, 0)) }, oneOp("ELU"), false},
	{func(x float64) float64 { return x * sigmoid(x) }, func(s *graph.Replacement, x, y *ir.Value) {
		s.Add(y, "MUL", nil, x, s.Add(graph.Like(y, y, "gate"), "LOGISTIC", nil, x))
	}, false},
	// Softplus is max(x, 0) − log σ(|x|), whose parts all stay small.
	{func(x float64) float64 { return max(x, 0) - math.Log(sigmoid(math.Abs(x))) }, func(s *graph.Replacement, x, y *ir.Value) {
		bend := x
		for _, step := range [][2]string{{"size", "ABS"}, {"gate", "LOGISTIC"}, {"bend", "LOG"}} {
			bend = s.Add(graph.Like(y, y, step[0]), step[1], nil, bend)
		}
		s.Add(y, "SUB", nil, s.Add(graph.Like(y, y, "ramp"), "RELU", nil, x), bend)
	}, true},
}

func oneOp(kind string) func(s *graph.Replacement, x, y *ir.Value) {
	return func(s *graph.Replacement, x, y *ir.Value) { s.Add(y, kind, nil, x) }
}

func (o Options) curve(c pointwise.Chain) (s graph.Replacement) {
	if c.Shape != nil || !c.Has("EXP") {
		return nil
	}
	var points []float32
	for x := float32(1.0 / 16); x < 40; x *= 1.3 {
		points = append(points, x, -x)
	}
	results := c.At(points)
	for _, curve := range curves {
		fits := func(x, got float32) bool { return near(got, curve.at(float64(x)), max(math.Abs(float64(x)), 1)) }
		if (!curve.inexact || !o.Tables) && slices.EqualFunc(points, results, fits) {
			curve.spell(&s, c.Root, c.Result())
			break
		}
	}
	return s
}
