package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

const (
	// farApart is the ratio of sizes at which one scale costs the smaller values three bits.
	farApart = 8
	// maskDepth is how far below zero a value lies that is meant as minus infinity.
	maskDepth = 1000
	// A channel is starved if its values deviate by less than starvedSteps.
	starvedSteps = 2
	// StrayShare is how many of an input's values may lie outside its range by chance, and not by other preprocessing.
	StrayShare = 0.01
	// nearby is how many ops away a cause is looked for.
	nearby = 8
)

// cause explains a kind of loss. explain gives the end of a sentence about the layer, and the remedy,
// or empty strings if the layer shows no sign of it.
type cause struct {
	name    string
	explain func(d *Diagnosis, l *Layer) (text, fix string)
}

// causes is tried in order. The first fits every layer whose result is not quantized, and the last every other.
var causes = []cause{
	{"weights", coarseWeights},
	{"dead_state", deadState},
	{"decision", decision},
	{"mask", mask},
	{"fixed_range", fixedRange},
	{"clipped", clipped},
	{"joined", joined},
	{"loose_range", looseRange},
	{"offset", offset},
	{"uneven_channels", unevenChannels},
	{"small_values", smallValues},
	{"sensitive", sensitive},
}

func coarseWeights(d *Diagnosis, l *Layer) (text, fix string) {
	if !l.roundsWeights() || l.Type.Quant != nil && l.Own.Noise < 3*l.roundingNoise {
		return "", ""
	}
	row := ops.Named(l.Kind)
	if row.Find(ops.Weights) < 0 {
		if uneven, _ := unevenChannels(d, l); uneven != "" {
			return "", "" // A constant with an entry for each of such channels is as uneven as they are.
		}
		return fmt.Sprintf("loses most in rounding its constant to %s", l.weights.DType), d.keepFloat(l)
	}
	text = fmt.Sprintf("loses most in rounding its weights to %s", l.weights.DType)
	if q := l.weights.Quant; q != nil && len(q.Scales) == 1 && row.Has(ops.PerChannel) {
		text += ", with one scale for all channels"
	}
	return text, anyOf(d.atEffort("standard", "fits the rounding to the samples"), d.keepFloat(l))
}

// deadState finds a sum over a stream that cannot grow, since each of its terms is under half a step.
func deadState(d *Diagnosis, l *Layer) (text, fix string) {
	if !d.stream || l.Levels() > 1 || l.Max-l.Min < starvedSteps*l.Type.Scale() {
		return "", ""
	}
	return fmt.Sprintf("never moves in this stream, though in the float model it spans %s: a step is %s, "+
		"so what each sample adds to the state is rounded away", display.Span(l.Min, l.Max), l.step()), d.budget()
}

// decision finds an error that no rounding of the layer's own makes: it came in with truth values or indices.
func decision(d *Diagnosis, l *Layer) (text, fix string) {
	op := d.matching.float.Producer[l.float]
	decided := func(v *ir.Value) bool { return v != nil && !v.Const() && !metric.IsReal(v.Type) }
	if op == nil || !slices.ContainsFunc(op.Inputs, decided) || l.Own.Noise < 3*(l.roundingNoise+l.clippingNoise) {
		return "", ""
	}
	return "follows a comparison or an index that comes out differently on rounded values", d.budget()
}

func mask(d *Diagnosis, l *Layer) (text, fix string) {
	lo, hi := metric.Range(l.Type)
	if lo > -maskDepth || farApart*hi > -lo || d.downstream(l.float, ops.Traits(0), "SOFTMAX", "LOG_SOFTMAX", "EXP") == nil {
		return "", ""
	}
	text = fmt.Sprintf("has a scale that must hold an attention mask of %s, so a step is %s and the scores are lost",
		display.Number(float64(lo)), l.step())
	return text, anyOf(d.atEffort("standard", "cuts the mask to what the softmax can see"), "mask with a small number, such as -20, in the model")
}

// fixedRange finds a range that no samples and no estimator can change.
func fixedRange(d *Diagnosis, l *Layer) (text, fix string) {
	op := d.matching.quantized.Producer[d.matching.toQuantized[l.float]]
	if op == nil || op.Outputs[0].Quant == nil || ops.Named(op.Kind).Fixed == nil || !l.clippingHarms && !l.loose() {
		return "", ""
	}
	return l.rangeAgainstSamples() + ", and its integer kernel allows no other range", d.widen(l)
}

func clipped(d *Diagnosis, l *Layer) (text, fix string) {
	if !l.clippingHarms {
		return "", ""
	}
	text = fmt.Sprintf("%s, so %s of its values are clipped", l.rangeAgainstSamples(), display.Share(l.Clipped, l.Count))
	// No estimator cuts the range of a port, but a user may have pinned it.
	switch {
	case l.Kind == inputKind && float64(l.Clipped) > StrayShare*float64(l.Count):
		return text, fixInputRange
	case l.Kind == inputKind:
		return text, anyOf(moreSamples, l.pin("input", l.Name))
	case d.outputNames[l.float] != "":
		return text, anyOf(moreSamples, l.pin("output", d.outputNames[l.float]))
	case d.Effort == "fast" || d.downstreamOutput(l.float):
		return text, moreSamples
	}
	return text, anyOf(moreSamples, uncutRanges)
}

// joined finds a value that shares its scale with far larger ones: a join itself, or a part of one.
func joined(d *Diagnosis, l *Layer) (text, fix string) {
	join, small := d.matching.float.Producer[l.float], d.peaks[l.float]
	if later := d.downstream(l.float, ops.SameScale, joins...); later != nil && l.loose() {
		join = slices.MaxFunc(later, func(a, b *ir.Op) int { return cmp.Compare(d.peaks[a.Outputs[0]], d.peaks[b.Outputs[0]]) })
	} else if join == nil || !slices.Contains(joins, join.Kind) {
		return "", ""
	}
	for _, part := range join.Inputs {
		if peak := d.peak(part); peak > 0 && join.Outputs[0] == l.float {
			small = min(small, peak)
		}
	}
	large := d.peaks[join.Outputs[0]]
	if large < farApart*small {
		return "", ""
	}
	text = fmt.Sprintf("has one scale for joined parts of very different size: one reaches %s and another only %s, "+
		"but a step is %s", display.Number(large), display.Number(small), l.step())
	if d.splits(join.Outputs[0]) {
		return text, anyOf(splitOutputs, d.atFloatPorts("joins them in float"))
	}
	return text, d.budget()
}

var joins = ops.Kinds(ops.Joins)

func looseRange(d *Diagnosis, l *Layer) (text, fix string) {
	if !l.loose() {
		return "", ""
	}
	text = fmt.Sprintf("%s, so it uses only %s", l.rangeAgainstSamples(), display.Count(l.Levels(), "level"))
	setAside := d.atEffort("standard", "sets aside calibration samples that lie far outside the rest")
	if l.Kind == inputKind {
		return text, anyOf(setAside, fixInputRange)
	}
	return text, anyOf(setAside, likeSamples, d.widen(l))
}

func offset(d *Diagnosis, l *Layer) (text, fix string) {
	if farApart*(l.Max-l.Min) > max(l.Max, -l.Min) {
		return "", ""
	}
	return fmt.Sprintf("spans only %s, but its range must include zero, so a step is %s", display.Span(l.Min, l.Max), l.step()),
		anyOf(d.widen(l), "take the offset out of the model, and apply it in the app")
}

func unevenChannels(d *Diagnosis, l *Layer) (text, fix string) {
	var starved int
	var largest float64
	for _, channel := range l.channels {
		largest = max(largest, math.Sqrt(channel.squares/max(channel.count, 1)))
		if deviation := channel.deviation(); deviation > 0 && deviation < starvedSteps {
			starved++
		}
	}
	if starved == 0 || 10*starved < len(l.channels) || largest < farApart*starvedSteps {
		return "", ""
	}
	const form = "has one scale for %s of very different size: it spans %s, so a step is %s, " +
		"and %d of its %d %[1]s vary by less than %[6]d steps"
	if l.Kind == inputKind {
		return fmt.Sprintf(form, "columns", display.Span(l.Min, l.Max), l.step(), starved, len(l.channels), starvedSteps),
			anyOf(d.atFloatPorts("keeps it in float until the model has scaled the columns"), d.budget(), "scale the columns before they reach the model")
	}
	return fmt.Sprintf(form, "channels", display.Span(l.Min, l.Max), l.step(), starved, len(l.channels), starvedSteps),
		anyOf(d.atEffort("standard", "equalizes the channels"), d.widen(l))
}

func smallValues(d *Diagnosis, l *Layer) (text, fix string) {
	if 3*l.erased <= l.nonzero {
		return "", ""
	}
	text = fmt.Sprintf("spans %s, so a step is %s, but its small values matter and %s of them round to zero",
		display.Span(l.Min, l.Max), l.step(), display.Share(l.erased, l.nonzero))
	return text, anyOf(d.atFloatPorts("keeps such a head or tail in float"), d.budget(), d.widen(l))
}

func sensitive(d *Diagnosis, l *Layer) (text, fix string) {
	text = fmt.Sprintf("has an SQNR of %s by itself, which is too coarse for what follows it", display.Decibels(l.Own.SQNR()))
	return text, anyOf(d.budget(), d.widen(l))
}

func (l *Layer) roundsWeights() bool { return l.weights != nil && l.weights.DType != ir.Float32 }

// loose reports whether the values, with zero, fill little of the range.
func (l *Layer) loose() bool {
	lo, hi := metric.Range(l.Type)
	return farApart*(max(l.Max, 0)-min(l.Min, 0)) < hi-lo
}

func (l *Layer) step() string { return display.Number(float64(l.Type.Scale())) }

func (l *Layer) rangeAgainstSamples() string {
	return fmt.Sprintf("has the range %s, but on these samples it spans %s", display.Span(metric.Range(l.Type)), display.Span(l.Min, l.Max))
}

// peak is the largest magnitude of a float value, which may be a constant.
func (d *Diagnosis) peak(v *ir.Value) float64 {
	if !v.Const() {
		return d.peaks[v]
	}
	lo, hi, _ := vec.FiniteRange(v.Floats())
	return float64(max(-lo, hi))
}

// follow lists the values that v becomes nearby through ops with the given traits, itself first.
func (d *Diagnosis) follow(v *ir.Value, through ops.Traits) []*ir.Value {
	values := []*ir.Value{v}
	for i := 0; i < min(len(values), nearby); i++ {
		for _, use := range d.matching.float.Uses[values[i]] {
			if use.Op != nil && ops.Named(use.Op.Kind).Has(through) {
				values = append(values, use.Op.Outputs...)
			}
		}
	}
	return values
}

// downstream lists the nearby ops of the given kinds that v reaches through ops with the given traits.
func (d *Diagnosis) downstream(v *ir.Value, through ops.Traits, kinds ...string) (found []*ir.Op) {
	for _, v := range d.follow(v, through) {
		for _, use := range d.matching.float.Uses[v] {
			if use.Op != nil && slices.Contains(kinds, use.Op.Kind) {
				found = append(found, use.Op)
			}
		}
	}
	return found
}

func (d *Diagnosis) downstreamOutput(v *ir.Value) bool {
	return slices.ContainsFunc(d.follow(v, ops.Moves), d.matching.float.IsOutput)
}
