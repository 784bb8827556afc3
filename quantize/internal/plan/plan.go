// Package plan decides how a float module is quantized, and changes nothing.
//
// [Make] splits the module into steps, gives each a precision, finds the range that each value needs, joins
// values that must share parameters, widens scales to the runtimes' limits, and last derives weight and bias scales.
package plan

import (
	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Plan says how each value is stored where it is made and where it is read. What it leaves out stays float32.
type Plan struct {
	Module   *ir.Module
	Ops      map[*ir.Op]Decision
	Produced map[*ir.Value]Format
	Consumed map[Use]Format
	Guards   []Guard
	// Pins holds the values that are stored somewhere in the range that was pinned for them.
	Pins map[*ir.Value]bool
	// Lookups holds the tables, by the last of the ops that each replaces.
	Lookups map[*ir.Op]Lookup
	// Respelled holds the kinds that comparisons must have to keep their meaning on rounded values.
	Respelled map[*ir.Op]string
}

// Use is operand Index of Op or, if Op is nil, output Index of Func.
type Use struct {
	Op    *ir.Op
	Func  *ir.Func
	Index int
}

// Decision is the type that an op computes in, and why if that is not the scheme's own.
type Decision struct {
	Precision ir.DType
	Reason    string
	// Unreached says that the op stays float only for lack of samples that run it.
	Unreached bool
	// Dropped says that the quantized module does without the op.
	Dropped bool
}

// Format is a way to store real values.
type Format struct {
	DType ir.DType
	// Quant is nil for half floats.
	Quant *ir.Quant
	// Expanded marks a constant that is only stored so: the op reads it through a DEQUANTIZE.
	Expanded bool
	// Narrow keeps 4-bit weights above −8, which the hybrid kernel of TensorFlow 2.19 misreads.
	Narrow bool
	// Overflows says that a float value reaches so far below, and above, the format that a QUANTIZE would overflow.
	Overflows [2]bool
	// Obstacle says why a float op's integer weights are not read as its choice would have them.
	Obstacle Obstacle
	// Calibrated says that the scale rests on statistics.
	Calibrated bool
	Reason     string
}

// Choice is what is wanted for one op. The plan follows it as far as kernels exist.
type Choice struct {
	// Activations is Int8, Int16 or Float32. Weights is Int4, Int8, Float16 or Float32.
	Activations, Weights ir.DType
	// Dynamic has a float op multiply by its integer weights, instead of expanding them first.
	Dynamic   bool
	PerTensor bool
	BlockSize int
	// Ranges is nil for the observed extremes. It must be comparable.
	Ranges calibrate.Estimator
	Reason string
}

// Options steers [Make].
type Options struct {
	Choose func(*ir.Op) Choice
	// Runs reports whether the target runs an op in a precision. Nil stands for LiteRT.
	Runs func(op *ir.Op, precision ir.DType) bool
	// CanRun reports whether calibration could run an op.
	CanRun func(*ir.Op) bool
	// Input and Output are the types of the entries' real-valued ports.
	Input, Output ir.DType
	// IntegerOnly keeps float out of every op that has any integer form.
	IntegerOnly bool
	// MayWiden lets an op that fails in int8 take int16, under IntegerOnly.
	MayWiden bool
	// CentresProducts gives the right side of BATCH_MATMUL the zero point 0, without which XNNPACK does not take it.
	CentresProducts bool
	// Tight cuts ranges to what consumers can see, and leaves slicing and joining at float ports in float.
	Tight bool
	// SpareInputs keeps the observed extremes of the entries' inputs, whatever the estimator.
	SpareInputs bool
	// LooksUp lets a table take the place of elementwise ops.
	LooksUp bool
	// Trained says that training may have left weights on a grid.
	Trained bool
	// Pinned holds the ranges that the user gave to inputs and outputs, and those that training gave to any values.
	Pinned map[*ir.Value]Span
	// FeedBack lists pairs of an output and the input that receives it on the next call.
	FeedBack [][2]*ir.Value
}

type planner struct {
	Options
	*Plan
	graph.Links
	stats *calibrate.Stats
	// unrunnable holds the ops that calibration cannot run, and those after them.
	unrunnable map[*ir.Op]bool
	steps      []*step
	// producer and consumers link the steps as Producer and Uses link the ops.
	producer  map[*ir.Value]*step
	consumers map[*ir.Value][]*step
	// needed is the range that all consumers of a value need, and neededAt that of one use of a constant.
	needed    map[*ir.Value]Span
	neededAt  map[Use]Span
	estimates map[estimation]*Span
	groups    map[holding]*group
	groupAt   map[Use]*group
	// idleScale serves values that were always zero.
	idleScale float64
	peaks     map[any][]float32
}

// Make plans the quantization of a canonical module. With no statistics, all activations stay float.
func Make(m *ir.Module, stats *calibrate.Stats, opts Options) *Plan {
	return newPlanner(m, stats, opts).Plan
}

func newPlanner(m *ir.Module, stats *calibrate.Stats, opts Options) *planner {
	unknown := map[*ir.Op]bool{}
	for _, op := range graph.Ops(m) {
		unknown[op] = !opts.CanRun(op)
	}
	p := &planner{
		Options: opts, Links: graph.Link(m.Funcs...), stats: stats, unrunnable: graph.Downstream(m, unknown),
		Plan: &Plan{
			Module: m, Ops: map[*ir.Op]Decision{}, Produced: map[*ir.Value]Format{}, Consumed: map[Use]Format{}, Pins: map[*ir.Value]bool{},
			Lookups: map[*ir.Op]Lookup{}, Respelled: map[*ir.Op]string{},
		},
		producer: map[*ir.Value]*step{}, consumers: map[*ir.Value][]*step{},
		needed: map[*ir.Value]Span{}, neededAt: map[Use]Span{},
	}
	p.findSteps()
	if stats != nil {
		p.findRanges()
	}
	p.settle()
	for _, s := range p.steps {
		p.record(s)
	}
	if stats != nil {
		p.planGuards()
	}
	return p
}

// mostSteps bounds what a QUANTIZE may read, since the kernels convert to int32 before they clamp.
const mostSteps = 0x1p30

// record writes down what was decided for a step.
func (p *planner) record(s *step) {
	for _, op := range s.ops {
		if known, ok := p.Ops[op]; !ok || s.precision.Bits() > known.Precision.Bits() {
			p.Ops[op] = p.decision(s, op)
		}
	}
	if orderings[s.kind] != nil {
		p.planComparison(s.ops[0])
	}
	if s.precision == ir.Float32 {
		p.storeConstants(s)
		return
	}
	for _, in := range s.ins {
		format := s.atPort(p.groupAt[in.Use].format(p.idleScale))
		if producer := p.producer[in.value]; producer != nil && producer.precision == ir.Float32 {
			observed, most := p.observed(in.value), mostSteps*float64(format.Quant.Scales[0])
			format.Overflows = [2]bool{-observed.Lo > most, observed.Hi > most}
		}
		if in.value.Const() && s.tied {
			format.Reason = "shared with the result"
		}
		p.Consumed[in.Use] = format
		p.Pins[in.value] = p.Pins[in.value] || format.Reason == pinnedReason
	}
	for _, v := range s.outs {
		p.Produced[v] = s.atPort(p.group(v, s.precision).format(p.idleScale))
		p.Pins[v] = p.Pins[v] || p.Produced[v].Reason == pinnedReason
	}
	switch {
	case s.chain != nil:
		p.planLookup(s)
	case s.isOp() && p.isIdle(s.ops[0]):
		p.Ops[s.ops[0]] = Decision{Precision: s.precision, Reason: "it is left out, since it changes no integer", Dropped: true}
	case s.kind == ops.SequenceLSTM:
		p.planLSTM(s)
	case s.kind == "SVDF":
		p.planSVDF(s)
	case s.weights() != nil:
		p.planLayer(s)
	}
}

func (p *planner) decision(s *step, op *ir.Op) Decision {
	switch {
	case s.reason != unreached:
		return Decision{Precision: s.precision, Reason: s.reason}
	case p.unrunnable[op]:
		return Decision{Precision: s.precision, Reason: "qtool cannot run it, or an op before it"}
	case len(op.Calls) > 0:
		return Decision{Precision: s.precision, Reason: "no sample reached a function that it calls"}
	}
	return Decision{Precision: s.precision, Reason: s.reason, Unreached: true}
}
