// Package rotate turns residual streams by a Hadamard matrix, which spreads their few large channels over all.
//
// The layers that write to a stream take in the matrix, and those that read it take in its inverse. Sums and the length of
// a row commute with a rotation; the mean of a row does not, so the writers take that off, and layer norms become RMS norms.
// Where anything else meets the stream, such as the gains on the skip of a post-norm block, a dense layer is added.
package rotate

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

const (
	// Rotation pays where a stream's largest channel is so many times the median one.
	unevenChannels = 5
	// Added layers may have this share of the weights that they serve. An int8 stream gains enough to pay for any.
	cheapShare = 0.05
)

// Propose proposes each stream that a norm reads, at its first value.
func Propose(m *ir.Module, _ *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	f, seen := finder{graph.Link(clone.Funcs...), graph.SharedWeights(clone)}, map[*ir.Value]bool{}
	var streams []*stream
	var normed []*ir.Value
	for _, fn := range clone.Funcs {
		for _, op := range fn.Ops {
			if !f.measures(op) {
				continue
			}
			if normed = append(normed, op.Inputs[0]); !seen[op.Inputs[0]] {
				streams = append(streams, f.streamOf(fn, op.Inputs[0], seen))
			}
		}
	}
	streams = slices.DeleteFunc(streams, func(s *stream) bool { return s == nil || !opts.Allowed.All(bridge(s.values[0], s.values[0], nil, nil)) })
	if len(streams) == 0 {
		return transform.Propose(m, clone, nil)
	}
	channels, t := opts.Probe(normed), turner{f, map[*ir.Value]*ir.Op{}, map[*ir.Op]bool{}}
	// The streams of a post-norm model share the layers that are added, so all are turned or none.
	uneven := slices.ContainsFunc(normed, func(v *ir.Value) bool { return isUneven(channels[v.ID]) })
	sites := lists.Map(streams, func(s *stream) transform.Site {
		pays := uneven && (opts.Stream == ir.Int8 || f.addedShare(s) < cheapShare)
		return transform.Site{At: s.values[0], Pays: pays, Apply: func(*transform.Result) { t.turn(s) }}
	})
	return transform.Propose(m, clone, sites, t.place, t.dropMeans)
}

func isUneven(c transform.Channels) bool {
	peaks := make([]float32, len(c.Max))
	for i := range peaks {
		peaks[i] = max(c.Max[i], -c.Min[i])
	}
	return len(peaks) > 0 && slices.Max(peaks) > unevenChannels*lists.Median(peaks)
}

// addedShare is the weights that turning a stream adds, over those of the layers on it.
func (f finder) addedShare(s *stream) float64 {
	added, served := 0, 1
	count := func(op *ir.Op, free bool) {
		if l := graph.AsLayer(op); l != nil {
			served += l.Weights().Shape.Elements()
		}
		if !free && f.layer(op) == nil {
			added += s.width * s.width
		}
	}
	for _, v := range s.values {
		count(f.Producer[v], f.carried(f.Producer[v]) != nil || graph.Table(f.Producer[v]) != nil && !f.enters(v))
		for _, use := range f.Uses[v] {
			count(use.Op, f.inside(use, v) || f.enters(v))
		}
	}
	return float64(added) / float64(served)
}

type turner struct {
	finder
	// added holds new layers by the value that they read.
	added map[*ir.Value]*ir.Op
	means map[*ir.Op]bool
}

// bridge returns a dense layer that computes x·scale + shift. Either list may be nil.
func bridge(x, y *ir.Value, scale, shift []float32) *ir.Op {
	width := graph.Channels(x)
	weights := make([]float32, width*width)
	for c := range width {
		weights[c*width+c] = 1
	}
	inputs := []*ir.Value{x, graph.Constant(y, "turn", ir.Shape{width, width}, weights...), nil}
	op := &ir.Op{Kind: "FULLY_CONNECTED", Options: ir.Options{"keep_num_dims": true}, Inputs: inputs, Outputs: []*ir.Value{y}}
	graph.AsLayer(op).MapOutput(scale, shift)
	return op
}

// densify makes an op that maps each channel by itself a dense layer, and returns the op as a layer if it is one.
func (t turner) densify(op *ir.Op) *graph.Layer {
	if x, scale, shift := transform.Gains(op); x != nil {
		activation := graph.Activation(op)
		*op = *bridge(x, op.Outputs[0], scale, shift)
		op.Options = graph.Activated(op.Options, activation)
	}
	return t.layer(op)
}

func (t turner) turn(s *stream) {
	// What is inside is told by patterns, which turning breaks.
	inside, enters, carried := map[graph.Use]bool{}, map[*ir.Value]bool{}, map[*ir.Value][]*ir.Value{}
	for _, v := range s.values {
		enters[v], carried[v] = t.enters(v), slices.Clone(t.carried(t.Producer[v]))
		for _, use := range t.Uses[v] {
			if inside[use] = t.inside(use, v); inside[use] && t.centers(use.Op) {
				t.means[use.Op] = true
			}
		}
	}
	for _, v := range s.values {
		op, centered := t.Producer[v], s.centered[v]
		origin := &ir.Origin{Name: v.Name, Turned: s.width, Centered: centered}
		var others []graph.Use
		for _, use := range t.Uses[v] {
			if inside[use] {
				continue
			} else if enters[v] || t.densify(use.Op) == nil {
				others = append(others, use)
			} else {
				graph.AsLayer(use.Op).TurnInput(s.width)
			}
		}
		turned := v
		if enters[v] || others != nil {
			turned, origin.Name = graph.Like(v, v, "turned"), "" // v itself is still there to be compared.
			t.divide(v, turned, others, enters[v], centered)
		}
		switch turned.Origin = origin; {
		case enters[v]:
		case carried[v] != nil:
			for i, operand := range op.Inputs {
				if operand.Const() && slices.Contains(carried[v], operand) {
					op.Inputs[i] = graph.Turned(operand, s.width, centered)
				}
			}
		case graph.Table(op) != nil:
			op.Inputs[slices.Index(op.Inputs, graph.Table(op))] = graph.Turned(graph.Table(op), s.width, centered)
		default:
			t.densify(op).TurnOutput(s.width, centered)
		}
	}
}

// divide keeps v as it is for the other uses, and gives the rest its turned twin, with a layer between the two.
func (t turner) divide(v, turned *ir.Value, others []graph.Use, enters, centered bool) {
	for _, use := range t.Uses[v] {
		if !slices.Contains(others, use) { // An op that was made dense may have it as another operand.
			use.Op.Inputs[slices.Index(use.Op.Inputs, v)] = turned
		}
	}
	if enters {
		t.added[v] = bridge(v, turned, nil, nil)
		graph.AsLayer(t.added[v]).TurnOutput(graph.Channels(v), centered)
		return
	}
	turned.ID, v.ID = v.ID, 0 // Norms go by the statistics of the lengths of rows, which have not changed.
	t.Producer[v].Outputs[0], t.added[turned] = turned, bridge(turned, v, nil, nil)
	graph.AsLayer(t.added[turned]).TurnInput(graph.Channels(v))
}

func (t turner) place(f *ir.Func) {
	var ops []*ir.Op
	follow := func(values []*ir.Value) {
		for _, v := range values {
			if t.added[v] != nil {
				ops = append(ops, t.added[v])
			}
		}
	}
	follow(f.Inputs)
	for _, op := range f.Ops {
		ops = append(ops, op)
		follow(op.Outputs)
	}
	f.Ops = ops
}

func (t turner) dropMeans(f *ir.Func) {
	graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
		switch x := op.Input(0); {
		case !t.means[op]:
		case op.Kind == "SUB":
			e.Bypass(op, x)
		case op.Kind == "SQUARED_DIFFERENCE":
			e.Become(op, "MUL", nil, x, x)
		}
		if (finder{Links: e.Links}).measures(op) && op.Inputs[0].Origin != nil {
			transform.Disown(op.Outputs...)
		}
	})
}
