package equalize

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// A split gate rounds once more, which a family must repay by this many bits for its average channel.
	leastGain = 0.25
	// All gates together may add this share to the size of the weights.
	gateBudget = 0.1
)

// The bytes that a gate adds to a file: its op and tensors, and a weight, a bias and their scales for each channel.
const gateBytes, gateChannelBytes = 600, 29

// proposal holds the factors for the classes of a family, and what they gain in bits and cost in bytes.
type proposal struct {
	family     []*member
	factors    map[int]float64
	gain, cost float64
}

// rescale divides each channel of f by the factor of its class.
func (q *equalizer) rescale(f *ir.Func) {
	k := q.classify(f)
	scales := map[*ir.Value][]float32{}
	for _, p := range k.affordable(f, k.proposals(f)) {
		for _, m := range p.family {
			for c := range graph.Channels(m.Value) {
				gain := float32(1)
				if g := k.gates[m.Value]; g != nil {
					gain = g.top() * g.gains[c]
				}
				scales[m.Value] = append(scales[m.Value], gain*float32(math.Pow(cmp.Or(p.factors[k.class(m, c)], 1), m.power)))
			}
			q.restate(m.Value, scales[m.Value], nil)
		}
	}
	var ops []*ir.Op
	for _, op := range f.Ops {
		ops = append(ops, op)
		if layer := graph.AsLayer(op); layer != nil {
			y := op.Outputs[0]
			layer.MapInput(scales[layer.Data()], nil)
			layer.MapOutput(mapped(scales[y], func(x float32) float32 { return 1 / x }), nil)
			if g := k.gates[y]; g != nil && scales[y] != nil {
				ops = append(ops, q.split(g, scales[y]))
			}
		} else if x, _, ok := graph.WithConstant(op); ok && scales[x] != nil && (op.Kind == "ADD" || op.Kind == "SUB") {
			editConstant(op, func(c int, constant float32) float32 { return constant / scales[x][c] })
		}
	}
	f.Ops = ops
}

// proposals lists, in the order of the graph, the families in which some factor is not 1.
func (k *classes) proposals(f *ir.Func) []*proposal {
	var list []*proposal
	byFamily := map[int]*proposal{}
	for _, v := range f.Values() {
		family := k.family(v)
		if family == pinned {
			continue
		}
		if byFamily[family] == nil {
			byFamily[family] = &proposal{}
			list = append(list, byFamily[family])
		}
		p := byFamily[family]
		p.family = append(p.family, k.members[v])
		if k.gates[v] != nil {
			p.cost += float64(gateBytes + gateChannelBytes*graph.Channels(v))
		}
	}
	for _, p := range list {
		p.factors = k.factors(p.family)
		for _, class := range slices.Sorted(maps.Keys(p.factors)) { // Sorted, so that the sum rounds the same way each time.
			p.gain -= math.Log2(p.factors[class]) / float64(len(p.factors))
		}
	}
	return slices.DeleteFunc(list, func(p *proposal) bool { return p.gain == 0 || p.cost > 0 && p.gain < leastGain*k.Strength })
}

// affordable keeps the proposals that split no gate, and of the others those that gain most for their bytes.
func (k *classes) affordable(f *ir.Func, proposals []*proposal) []*proposal {
	budget := 0.0
	for _, op := range f.Ops {
		if layer := graph.AsLayer(op); layer != nil {
			budget += gateBudget * float64(layer.Weights().Shape.Elements()+gateBytes+gateChannelBytes*layer.Out)
		}
	}
	slices.SortStableFunc(proposals, func(a, b *proposal) int { return cmp.Compare(a.cost/a.gain, b.cost/b.gain) })
	var kept []*proposal
	for _, p := range proposals {
		if p.cost <= budget {
			budget, kept = budget-p.cost, append(kept, p)
		}
	}
	return kept
}
