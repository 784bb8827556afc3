// Package smooth shifts and scales each channel where a value passes between a dense layer and wider arithmetic, as
// SmoothQuant and Outlier Suppression do. The wider side applies the map exactly, and the layer's weights undo it.
//
// Before a layer, that takes large channels out of what is rounded to 8 bits, and evens out the columns of the weights.
// After an int8 layer that writes to an int16 stream, it gives each channel all of the 256 steps.
package smooth

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
	"github.com/qtool-dev/qtool/quantize/internal/transform/stream"
)

const (
	// leastOutputs is how many multiply-adds a layer must spend on each element for two more ops not to matter.
	// A layer that narrows is left alone too: the neurons that it reads are mostly zero, and scaling them only harms its weights.
	leastOutputs = 128
	// leastGain is by how much the estimated power of a layer's error must shrink.
	leastGain = 1.3
	// widestRatio bounds the scales, for channels that the samples barely woke.
	widestRatio = 64
)

type smoother struct {
	transform.Options
	graph.Links
	users map[memory.Region][]*ir.Op
	// narrow holds the ops that compute in int8 within an int16 stream.
	narrow map[*ir.Op]bool
	added  transform.Insertions
}

// Propose proposes each value that dense layers read, and in a wider stream each that they write to it.
func Propose(m *ir.Module, _ *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	s := smoother{Options: opts, Links: graph.Link(clone.Funcs...), users: graph.ConstantUsers(clone), added: transform.Insertions{}}
	if opts.Stream == ir.Int16 && opts.Inputs == ir.Int8 {
		s.narrow = stream.Branches(clone, opts.Precisions)
	}
	var read, written []*ir.Value
	for _, op := range graph.Ops(clone) {
		if s.dense(op) == nil {
			continue
		}
		if x := op.Inputs[0]; !slices.Contains(read, x) && s.wanted(x) {
			read = append(read, x)
		}
		if y := op.Outputs[0]; s.narrow[op] && graph.Activation(op) == "" && !slices.ContainsFunc(s.Uses[y], func(use graph.Use) bool { return s.narrow[use.Op] }) {
			written = append(written, y)
		}
	}
	seen, sites := opts.Probe(slices.Concat(read, written)), []transform.Site{}
	for _, x := range read {
		if c := seen[x.ID]; c.Mean != nil {
			scale, shift, gain := s.balance(x, c)
			// The estimate leaves the mean to fitting, which a layer that shares a table does not get.
			tied := s.lookups(s.readers(x)[0]) != nil
			sites = append(sites, transform.Site{At: x, Pays: gain > leastGain || tied, Apply: func(*transform.Result) { s.before(x, scale, shift) }})
		}
	}
	for _, y := range written {
		if c := seen[y.ID]; c.Mean != nil && !slices.Contains(read, y) {
			scale, shift, gain := spread(c)
			sites = append(sites, transform.Site{At: y, Pays: gain > leastGain, Apply: func(*transform.Result) { s.after(y, scale, shift) }})
		}
	}
	return transform.Propose(m, clone, sites, s.added.Place)
}

// dense returns op as a dense layer whose weights are its own, or are a table too.
func (s smoother) dense(op *ir.Op) *graph.Layer {
	l := graph.AsDense(op)
	if l == nil || len(s.usersOf(l)) > 1 && s.lookups(l) == nil {
		return nil
	}
	return l
}

func (s smoother) usersOf(l *graph.Layer) []*ir.Op { return s.users[memory.RegionOf(l.Weights().Data)] }

// lookups lists the ops that have a layer's weights for their table, if nothing else has them.
func (s smoother) lookups(l *graph.Layer) []*ir.Op {
	if lookups, layers, ok := graph.TableUsers(s.usersOf(l), l.Weights()); ok && len(layers) == 1 {
		return lookups
	}
	return nil
}

func (s smoother) readers(x *ir.Value) (layers []*graph.Layer) {
	for _, use := range s.Uses[x] {
		if l := s.dense(use.Op); l != nil && use.Index == 0 {
			layers = append(layers, l)
		}
	}
	return layers
}

// wanted reports whether a map of x can be applied with more bits than its readers have.
func (s smoother) wanted(x *ir.Value) bool {
	readers := s.readers(x)
	switch {
	case x.Const() || !s.Allowed.All(&ir.Op{Kind: "MUL", Inputs: []*ir.Value{x, x}, Outputs: []*ir.Value{x}}), lists.Sum(readers, func(l *graph.Layer) int { return l.Out }) < max(leastOutputs, graph.Channels(x)):
		return false
	case s.Stream == ir.Int8: // Equalizing serves all other such pairs of layers.
		return s.maker(x) != nil && s.lookups(readers[0]) != nil
	}
	return !s.narrow[s.Producer[x]] && (s.Producer[x] != nil || s.Stream == ir.Float32)
}

// maker returns the layer that makes x for its readers alone, and the values from there to x, or nil.
func (s smoother) maker(x *ir.Value) []*ir.Value {
	if len(s.Uses[x]) != len(s.readers(x)) {
		return nil
	}
	values := []*ir.Value{x}
	for s.Source(x, "RESHAPE") != nil {
		if x = s.Producer[x].Inputs[0]; s.OnlyUser(x) == nil || graph.Channels(x) != graph.Channels(values[0]) {
			return nil
		}
		values = slices.Insert(values, 0, x)
	}
	if l := graph.AsLayer(s.Producer[x]); l == nil || graph.Activation(l.Op) != "" || len(s.usersOf(l)) > 1 || x.Origin != nil {
		return nil
	}
	return values
}

// balance divides the difficulty between a value and the weights that read it. The estimate of the error takes each
// to be rounded with a step that its largest channel sets.
func (s smoother) balance(x *ir.Value, c transform.Channels) (scale, shift []float32, gain float64) {
	readers, columns := s.readers(x), make([]float64, len(c.Mean))
	for _, l := range readers {
		for i, size := range l.InputSizes() {
			columns[i] = math.Hypot(columns[i], float64(size))
		}
	}
	const usualReach = 3.5 // deviations
	wide := s.Inputs != ir.Int8 || s.narrow != nil && !s.narrow[readers[0].Op]
	reach, plain, leastColumn := make([]float64, len(columns)), 0.0, lists.Median(columns)/widestRatio+1e-12
	for i := range reach {
		lo, hi := float64(c.Min[i]), float64(c.Max[i])
		if s.Stream == ir.Float32 || wide { // A rare extreme seldom sets the range of a row, and harms no wide type.
			far := usualReach * float64(c.Deviation[i])
			lo, hi = float64(c.Mean[i])-far, float64(c.Mean[i])+far
		}
		reach[i], plain, shift = (hi-lo)/2+1e-12, max(plain, hi, -lo), append(shift, float32(lo+hi)/2)
		columns[i] = max(columns[i], leastColumn)
	}
	noise := func(scale []float32, peak float64) float64 {
		var widest, weights, inputs float64
		for i, column := range columns {
			by := float64(scale[i])
			widest, weights, inputs = max(widest, usualReach*column*by), weights+column*by*column*by, inputs+math.Pow(float64(c.Deviation[i])/by, 2)
			peak = max(peak, reach[i]/by)
		}
		if wide {
			peak = 0
		}
		return peak*peak*weights + widest*widest*inputs
	}
	before := noise(slices.Repeat([]float32{1}, len(reach)), plain)
	scale = bounded(lists.Map(lists.Below(len(reach)), func(i int) float64 { return math.Sqrt(reach[i] / columns[i]) }))
	return scale, shift, before / noise(scale, 0)
}

// spread centres each channel, and gives it the range of the largest, with room for what the samples did not show.
func spread(c transform.Channels) (scale, shift []float32, gain float64) {
	const headroom = 1.25
	reach := make([]float64, len(c.Min))
	for i := range reach {
		reach[i], shift = float64(c.Max[i]-c.Min[i])/2+1e-12, append(shift, c.Max[i]/2+c.Min[i]/2)
	}
	top, width := slices.Max(reach), float64(max(slices.Max(c.Max), 0)-min(slices.Min(c.Min), 0))/2
	scale = bounded(lists.Map(reach, func(r float64) float64 { return min(headroom*r, top) }))
	squares := lists.Sum(scale, func(x float32) float64 { return float64(x * x) })
	return scale, shift, width * width * float64(len(scale)) / (top * top * squares)
}

// bounded makes the largest scale 1, and none too small.
func bounded(scales []float64) []float32 {
	top := slices.Max(scales)
	return lists.Map(scales, func(x float64) float32 { return float32(max(x/top, 1.0/widestRatio)) })
}

func inverse(scale []float32) []float32 {
	return lists.Map(scale, func(x float32) float32 { return 1 / x })
}

func negative(shift []float32) []float32 {
	return lists.Map(shift, func(x float32) float32 { return -x })
}

func channels(owner *ir.Value, name string, values []float32) *ir.Value {
	return graph.Constant(owner, name, ir.Shape{len(values)}, values...)
}

// before has the readers of x take (x − shift)/scale.
func (s smoother) before(x *ir.Value, scale, shift []float32) {
	readers, made, smoothed := s.readers(x), s.maker(x), x
	if made == nil {
		centered := s.added.Add(readers[0].Op, graph.Like(x, x, "shifted"), "ADD", nil, x, channels(x, "shift", negative(shift)))
		smoothed = s.added.Add(readers[0].Op, graph.Like(x, x, "smoothed"), "MUL", nil, centered, channels(x, "scale", inverse(scale)))
		transform.Disown(centered, smoothed)
	} else {
		restate(graph.AsLayer(s.Producer[made[0]]), scale, shift, made...)
	}
	for _, l := range readers {
		lookups := s.lookups(l)
		l.MapInput(scale, shift)
		l.Inputs[0] = smoothed
		for _, lookup := range lookups {
			s.retie(lookup, l.Weights(), scale)
		}
	}
}

func restate(l *graph.Layer, scale, shift []float32, values ...*ir.Value) {
	l.MapOutput(nil, negative(shift))
	l.MapOutput(inverse(scale), nil)
	for _, v := range values {
		v.Origin = &ir.Origin{Name: v.Name, Scale: scale, Shift: shift}
	}
}

// retie has a lookup read a table whose columns were scaled, and undoes that after it.
func (s smoother) retie(lookup *ir.Op, table *ir.Value, scale []float32) {
	y := lookup.Outputs[0]
	lookup.Inputs[slices.Index(lookup.Inputs, graph.Table(lookup))] = table
	if l := graph.AsLayer(s.OnlyUser(y)); l != nil && l.Data() == y && len(s.usersOf(l)) <= 1 {
		l.MapInput(inverse(scale), nil)
		y.Origin = &ir.Origin{Name: y.Name, Scale: inverse(scale)}
		return
	}
	rows := s.added.Add(lookup, graph.Like(y, y, "smoothed"), lookup.Kind, lookup.Options, lookup.Inputs...)
	transform.Disown(rows)
	*lookup = ir.Op{Kind: "MUL", Inputs: []*ir.Value{rows, channels(y, "scale", inverse(scale))}, Outputs: lookup.Outputs}
}

// after has the layer that makes y give (y − shift)/scale, and undoes that.
func (s smoother) after(y *ir.Value, scale, shift []float32) {
	op := s.Producer[y]
	restate(graph.AsLayer(op), scale, shift)
	smoothed := s.added.Add(op, graph.Like(y, y, "smoothed"), op.Kind, op.Options, op.Inputs...)
	scaled := s.added.Add(op, graph.Like(y, y, "scaled"), "MUL", nil, smoothed, channels(y, "scale", scale))
	transform.Disown(smoothed, scaled)
	*op = ir.Op{Kind: "ADD", Inputs: []*ir.Value{scaled, channels(y, "shift", shift)}, Outputs: op.Outputs}
}
