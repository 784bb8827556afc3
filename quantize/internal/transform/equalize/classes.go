package equalize

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// sets is a union-find over the integers that it has handed out.
type sets []int

func (s *sets) add(n int) (first int) {
	first = len(*s)
	for i := range n {
		*s = append(*s, first+i)
	}
	return first
}

func (s sets) find(i int) int {
	for s[i] != i {
		s[i], i = s[s[i]], s[s[i]]
	}
	return i
}

func (s sets) join(i, j int) {
	i, j = s.find(i), s.find(j)
	s[max(i, j)] = min(i, j)
}

// pinned is the family of the values that must stay as they are.
const pinned = 0

// member is a value that may be rescaled. Its channel c is divided by the factor of class firstClass + c,
// raised to power.
type member struct {
	*ir.Value
	family, firstClass int
	power              float64
}

// classes sorts the channels of a function into classes that must share a factor,
// and its values into families that share classes.
type classes struct {
	*equalizer
	members           map[*ir.Value]*member
	families, channel sets
	gates             map[*ir.Value]*gate // by the gate's input
}

func (q *equalizer) classify(f *ir.Func) *classes {
	k := &classes{equalizer: q, members: map[*ir.Value]*member{}, families: sets{pinned}, gates: map[*ir.Value]*gate{}}
	for _, op := range f.Ops {
		for _, v := range op.Outputs {
			if q.movable(v) {
				k.members[v] = &member{v, k.families.add(1), k.channel.add(graph.Channels(v)), 1}
			}
		}
		if !k.relate(op) {
			k.pin(slices.Concat(op.Inputs, op.Outputs)...)
		}
		if activation := graph.Activation(op); activation != "" && activation != "RELU" && activation != "RELU6" {
			k.pin(op.Outputs...)
		}
	}
	return k
}

// relate joins the channels that op connects, and reports whether factors may enter it at all.
func (k *classes) relate(op *ir.Op) bool {
	if layer := graph.AsLayer(op); layer != nil {
		return !k.shared(layer.Weights())
	}
	if g := k.gateAt(op); g != nil {
		k.gates[g.x] = g
		if op == g.product {
			k.join(channelMap{part: g.x, whole: op.Outputs[0]})
		} else {
			k.pin(op.Outputs...)
		}
		return true
	}
	if list := channelMaps(op); list != nil {
		for _, v := range op.Outputs {
			k.setPower(v, k.power(dataOperand(op)))
		}
		for _, p := range list {
			k.join(p)
			if k.power(p.part) != k.power(p.whole) {
				return false
			}
		}
		return true
	}
	return k.relateProduct(op)
}

func dataOperand(op *ir.Op) *ir.Value {
	return op.Inputs[max(0, slices.IndexFunc(op.Inputs, func(v *ir.Value) bool { return !v.Const() }))]
}

// relateProduct follows factors through products and roots, as in a gate or in a normalization by channel.
func (k *classes) relateProduct(op *ir.Op) bool {
	if !slices.Contains([]string{"MUL", "SQUARED_DIFFERENCE", "RSQRT"}, op.Kind) {
		return false
	}
	a, b, y := op.Inputs[0], op.Inputs[len(op.Inputs)-1], op.Outputs[0]
	power := k.power(a) + k.power(b)
	switch {
	case op.Kind == "RSQRT":
		power = -k.power(a) / 2
	case op.Kind == "SQUARED_DIFFERENCE" && k.power(a) != k.power(b):
		return false
	case op.Kind == "MUL" && k.family(a) != k.family(b):
		// Only one side can bring its factor along. That is the larger one, unless it has none.
		if k.family(a) == pinned || k.family(b) != pinned && extent(b) > extent(a) {
			a, b = b, a
		}
		k.pin(b)
		b, power = a, k.power(a)
	}
	if !sameChannels(y, a, b) {
		return false
	}
	k.join(channelMap{part: a, whole: b})
	if power == 0 {
		k.pin(y)
		return true
	}
	k.setPower(y, power)
	k.join(channelMap{part: a, whole: y})
	return true
}

// extent counts the axes along which v is not broadcast.
func extent(v *ir.Value) int {
	return len(slices.DeleteFunc(slices.Clone(graph.Pattern(v)), func(size int) bool { return size == 1 }))
}

func (k *classes) join(p channelMap) {
	part, whole := k.members[p.part], k.members[p.whole]
	if part == nil || whole == nil || !p.fits() {
		k.pin(p.part, p.whole)
		return
	}
	k.families.join(part.family, whole.family)
	width := graph.Channels(p.part)
	count := width
	if p.cyclic {
		count = graph.Channels(p.whole)
	}
	for c := range count {
		k.channel.join(part.firstClass+c%width, whole.firstClass+p.offset+c)
	}
}

func (k *classes) pin(values ...*ir.Value) {
	for _, v := range values {
		k.families.join(k.family(v), pinned)
	}
}

func (k *classes) family(v *ir.Value) int {
	if m := k.members[v]; m != nil {
		return k.families.find(m.family)
	}
	return pinned
}

func (k *classes) class(m *member, c int) int { return k.channel.find(m.firstClass + c) }

func (k *classes) power(v *ir.Value) float64 {
	if m := k.members[v]; m != nil {
		return m.power
	}
	return 1
}

func (k *classes) setPower(v *ir.Value, power float64) {
	if m := k.members[v]; m != nil {
		m.power = power
	}
}
