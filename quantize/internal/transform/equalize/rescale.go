package equalize

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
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

// family holds values that share classes, with the classes' factors and what those gain in bits and cost in bytes.
type family struct {
	members    []*member
	factors    map[int]float64
	gain, cost float64
}

func (p *family) site() int { return p.members[0].ID }

// rescale divides each channel of the chosen families by the factor of its class.
func (k *classes) rescale(f *ir.Func, families []*family, chosen map[int]bool) {
	scales := map[*ir.Value][]float32{}
	for _, p := range slices.DeleteFunc(families, func(p *family) bool { return !chosen[p.site()] }) {
		for _, m := range p.members {
			for c := range graph.Channels(m.Value) {
				gain := float32(1)
				if g := k.gates[m.Value]; g != nil {
					gain = g.top() * g.gains[c]
				}
				scales[m.Value] = append(scales[m.Value], gain*float32(math.Pow(cmp.Or(p.factors[k.class(m, c)], 1), m.power)))
			}
			k.restate(m.Value, scales[m.Value], nil)
		}
	}
	var ops []*ir.Op
	for _, op := range f.Ops {
		ops = append(ops, op)
		if layer := graph.AsLayer(op); layer != nil {
			y := op.Outputs[0]
			layer.MapInput(scales[layer.Data()], nil)
			layer.MapOutput(lists.Map(scales[y], func(x float32) float32 { return 1 / x }), nil)
			if g := k.gates[y]; g != nil && scales[y] != nil {
				ops = append(ops, k.split(g, scales[y]))
			}
		} else if x, _, ok := graph.WithConstant(op); ok && scales[x] != nil && (op.Kind == "ADD" || op.Kind == "SUB") {
			editConstant(op, func(c int, constant float32) float32 { return constant / scales[x][c] })
		}
	}
	f.Ops = ops
}

// findFamilies lists, in the order of the graph, the families that may be rescaled.
func (k *classes) findFamilies(f *ir.Func) (list []*family) {
	byRoot := map[int]*family{}
	for _, v := range f.Values() {
		root := k.family(v)
		if root == pinned {
			continue
		}
		if byRoot[root] == nil {
			byRoot[root] = &family{}
			list = append(list, byRoot[root])
		}
		p := byRoot[root]
		p.members = append(p.members, k.members[v])
		if k.gates[v] != nil {
			p.cost += float64(gateBytes + gateChannelBytes*graph.Channels(v))
		}
	}
	for _, p := range list {
		p.factors = k.factors(p.members)
		for _, class := range slices.Sorted(maps.Keys(p.factors)) { // Sorted, so that the sum rounds the same way each time.
			p.gain -= math.Log2(p.factors[class]) / float64(len(p.factors))
		}
	}
	return list
}

// choose marks the families that gain and split no gate, and of the others those that gain most for their bytes.
func (k *classes) choose(f *ir.Func, families []*family, sites map[int]bool) {
	budget := 0.0
	for _, op := range f.Ops {
		if layer := graph.AsLayer(op); layer != nil {
			budget += gateBudget * float64(layer.Weights().Shape.Elements()+gateBytes+gateChannelBytes*layer.Out)
		}
	}
	slices.SortStableFunc(families, func(a, b *family) int { return cmp.Compare(a.cost/a.gain, b.cost/b.gain) })
	for _, p := range families {
		if sites[p.site()] = p.gain != 0 && (p.cost == 0 || p.gain >= leastGain*k.Strength && p.cost <= budget); sites[p.site()] {
			budget -= p.cost
		}
	}
}
