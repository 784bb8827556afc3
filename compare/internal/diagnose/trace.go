package diagnose

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// mostRounds is how often a layer inside a loop is measured in one sample.
const mostRounds = 256

// The four runs that measure a sample, in their order. In the two guided runs every layer's result is replaced by
// the rounded truth, so both models compute each layer from the same flawless operands, and differ by its own error.
const (
	floatRun = iota
	quantizedRun
	guidedQuantizedRun
	guidedFloatRun
	runs
)

// trace is what one sample showed of one layer. Its lists have an entry for each time that the layer ran.
type trace struct {
	Tally
	truth, guided [][]float32
	own           ownErrors
	rounds        [runs]int
}

// ownErrors holds what a layer got wrong by itself, each time that it ran. It needs float64: adding the error of a
// mask of -1e9 that is stored as -20 must give -20.
type ownErrors [][]float64

// record is what one sample showed.
type record struct {
	traces []trace
	// peaks holds the largest magnitude of each float value.
	peaks map[*ir.Value]float64
}

// tracer fills a record from the runs of one worker.
type tracer struct {
	record
	layers  []*Layer
	layerOf map[*ir.Value]int
}

func newTracer(layers []*Layer, instances []*runtime.Instance) *tracer {
	t := &tracer{layers: layers, layerOf: map[*ir.Value]int{}}
	for i, l := range layers {
		t.layerOf[l.float], t.layerOf[l.quantized] = i, i
	}
	t.take()
	instances[floatRun].Observe(t.seeTruth)
	instances[quantizedRun].Observe(t.against(quantizedRun, seeQuantized))
	instances[guidedQuantizedRun].Intercept(t.against(guidedQuantizedRun, guideQuantized))
	instances[guidedFloatRun].Intercept(t.against(guidedFloatRun, guideFloat))
	return t
}

// take returns the record so far, and begins the next.
func (t *tracer) take() record {
	r := t.record
	t.record = record{make([]trace, len(t.layers)), map[*ir.Value]float64{}}
	return r
}

func (t *tracer) seeTruth(v *ir.Value, tensor ir.Tensor) {
	if tensor.DType != ir.Float32 {
		return
	}
	if lo, hi, _ := vec.FiniteRange(tensor.Floats()); lo <= hi {
		t.peaks[v] = math.Max(t.peaks[v], float64(max(-lo, hi)))
	}
	if i, ok := t.layerOf[v]; ok && len(t.traces[i].truth) < mostRounds {
		trace := &t.traces[i]
		trace.truth = append(trace.truth, slices.Clone(tensor.Floats()))
		trace.guided, trace.own = append(trace.guided, nil), append(trace.own, nil)
		trace.addTruth(t.layers[i], tensor)
	}
}

// against returns an observer that calls see wherever a layer's result lines up with one of the float run.
func (t *tracer) against(run int, see func(l *Layer, trace *trace, round int, tensor ir.Tensor)) func(*ir.Value, ir.Tensor) {
	return func(v *ir.Value, tensor ir.Tensor) {
		i, ok := t.layerOf[v]
		if !ok {
			return
		}
		trace := &t.traces[i]
		round := trace.rounds[run]
		trace.rounds[run]++
		if round < len(trace.truth) && len(trace.truth[round]) == tensor.Shape.Elements() {
			see(t.layers[i], trace, round, tensor)
		}
	}
}

func seeQuantized(l *Layer, trace *trace, round int, tensor ir.Tensor) {
	trace.Accumulated.Add(metric.Between(trace.truth[round], l.read(tensor, trace.truth[round])))
	trace.addLevels(tensor)
}

func guideQuantized(l *Layer, trace *trace, round int, tensor ir.Tensor) {
	trace.guided[round] = l.read(tensor, trace.truth[round])
	copy(tensor.Data, l.store(trace.truth[round]).Data)
}

func guideFloat(l *Layer, trace *trace, round int, tensor ir.Tensor) {
	values, guided := tensor.Floats(), trace.guided[round]
	if guided == nil {
		return
	}
	own := make([]float64, len(values))
	for i, x := range values {
		if truth, miss := float64(trace.truth[round][i]), float64(guided[i])-float64(x); metric.Finite(truth + miss) {
			own[i] = miss
			trace.Own.Add(metric.Sums{Signal: truth * truth, Noise: miss * miss})
		}
	}
	copy(values, l.read(l.store(trace.truth[round]), trace.truth[round]))
	trace.own[round], trace.truth[round], trace.guided[round] = own, nil, nil
}
