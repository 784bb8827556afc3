// Package transform says how a float rewrite that rests on statistics meets the pipeline. It first proposes where it
// could act, and then acts where it is told to. So a build can repeat the decisions of another on other samples: it gets
// the same graph, with numbers that fit its own statistics.
package transform

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// Options is what a recipe tells a transform.
type Options struct {
	// Allowed is asked about each op that the transform would bring in.
	Allowed graph.Allowed
	// Strength says how far to go, from 0 to 1.
	Strength float64
	// Inputs is the type in which large dense layers multiply their inputs, and Stream that of the ops around them.
	// For the scheme dynamic these are int8 and float32.
	Inputs, Stream ir.DType
	// IntegerOnly says that no op should stay float, and FloatOutputs that one may at the very end.
	IntegerOnly, FloatOutputs bool
	// Probe measures some values of the module, or of a clone of it, by their IDs. It leaves out those that it cannot.
	Probe func(values []*ir.Value) map[int]Channels
	// Spared lists the IDs of the results of layers whose weights must stay as they are.
	Spared []int
	// Precisions holds what earlier transforms asked for.
	Precisions map[int]ir.DType
}

// Channels describes a value by the indices of its last axis.
type Channels struct{ Mean, Deviation, Min, Max []float32 }

// Transform makes a proposal. Neither it nor the proposal changes m. There are no statistics if activations stay float.
type Transform func(m *ir.Module, stats *calibrate.Stats, opts Options) Proposal

// Proposal is what a transform could do to one module.
type Proposal struct {
	// Sites holds the ID of a value for each choice that there is, and whether the statistics say that it pays.
	Sites map[int]bool
	// Apply, which is called once, takes those choices that are true in chosen.
	Apply func(chosen map[int]bool) Result
}

// Result is a transformed module. If nothing changed, it holds the module that was given.
type Result struct {
	Module *ir.Module
	// Stats, if not nil, is derived from the given statistics. Otherwise the module must be measured again.
	Stats *calibrate.Stats
	// Adopt, if not nil, makes better statistics once the values that Derived lists have been measured on Module.
	Derived []*ir.Value
	Adopt   func(measured *calibrate.Stats) *calibrate.Stats
	// Spared lists the IDs of the results of added layers that no fitting may touch.
	Spared []int
	// Precisions holds, by their results, the ops that want float, int8 in a wider stream, or int16 wherever the stream has it.
	Precisions map[*ir.Value]ir.DType
}

// Site is one choice of a transform, at a value of a clone of the module.
type Site struct {
	At    *ir.Value
	Pays  bool
	Apply func(*Result)
}

// Propose makes a proposal of sites that each edit the same clone of m. If they leave anything to do, finish does that.
func Propose(m, clone *ir.Module, sites []Site, finish ...func(*ir.Func)) Proposal {
	pays := map[int]bool{}
	for _, site := range sites {
		pays[site.At.ID] = site.Pays
	}
	return Proposal{pays, func(chosen map[int]bool) Result {
		result := Result{Module: m, Precisions: map[*ir.Value]ir.DType{}}
		for _, site := range slices.DeleteFunc(sites, func(site Site) bool { return !chosen[site.At.ID] }) {
			result.Module = clone
			site.Apply(&result)
		}
		for _, f := range clone.Funcs {
			for _, edit := range finish {
				edit(f)
			}
			graph.Prune(f)
		}
		graph.Number(clone)
		return result
	}}
}

// Disown marks values that no longer hold what they did in the float model, in any way that an origin could tell.
func Disown(values ...*ir.Value) {
	for _, v := range values {
		v.Origin = &ir.Origin{}
	}
}

// Insertions holds new ops by the op that they are to come before.
type Insertions map[*ir.Op]graph.Replacement

// Add inserts an op with one output, and returns that output.
func (in Insertions) Add(before *ir.Op, output *ir.Value, kind string, options ir.Options, inputs ...*ir.Value) *ir.Value {
	s := in[before]
	s.Add(output, kind, options, inputs...)
	in[before] = s
	return output
}

// Place puts the new ops into f.
func (in Insertions) Place(f *ir.Func) {
	var ops []*ir.Op
	for _, op := range f.Ops {
		ops = append(append(ops, in[op]...), op)
	}
	f.Ops = ops
}

// Gains returns the operand, factors and offsets of an op that maps each channel by itself. The operand is nil for any other.
func Gains(op *ir.Op) (x *ir.Value, scale, shift []float32) {
	if op == nil {
		return nil, nil, nil
	}
	if x, constant, ok := graph.WithConstant(op); ok && op.Kind == "MUL" && graph.PerChannel(constant, x) != nil {
		return x, graph.PerChannel(constant, x), nil
	}
	l := graph.AsLayer(op)
	if l == nil || op.Kind != "DEPTHWISE_CONV_2D" || len(l.Weights().Floats()) != l.In || !slices.Equal(l.Data().Shape, op.Outputs[0].Shape) {
		return nil, nil, nil
	}
	if bias := op.Input(2); bias != nil {
		shift = bias.Floats()
	}
	return l.Data(), l.Weights().Floats(), shift
}
