package diagnose

import (
	"math"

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

// trace is what one sample showed of one layer.
type trace struct {
	Tally
	// rounds has an entry for each time that the layer ran, and seen counts those times in each run.
	rounds []round
	seen   [runs]int
}

// round holds a layer's results. Its own error is guided less float, which takes less room than that difference,
// for it needs float64: adding the error of a mask of -1e9 that is stored as -20 must give -20.
type round struct {
	// truth is of the float run, until float takes its place. float is NaN where the error does not count.
	truth, guided, float *parcel
}

// record is what one sample showed.
type record struct {
	*stash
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
	instances[guidedQuantizedRun].Intercept(t.against(guidedQuantizedRun, t.guideQuantized))
	instances[guidedFloatRun].Intercept(t.against(guidedFloatRun, t.guideFloat))
	return t
}

// take returns the record so far, and begins the next.
func (t *tracer) take() record {
	r := t.record
	t.record = record{&stash{}, make([]trace, len(t.layers)), map[*ir.Value]float64{}}
	return r
}

func (t *tracer) seeTruth(v *ir.Value, tensor ir.Tensor) {
	if tensor.DType != ir.Float32 {
		return
	}
	if lo, hi, _ := vec.FiniteRange(tensor.Floats()); lo <= hi {
		t.peaks[v] = math.Max(t.peaks[v], float64(max(-lo, hi)))
	}
	if i, ok := t.layerOf[v]; ok && len(t.traces[i].rounds) < mostRounds {
		trace := &t.traces[i]
		trace.rounds = append(trace.rounds, round{truth: t.put(tensor)})
		trace.addTruth(t.layers[i], tensor)
	}
}

// against returns an observer that calls see wherever a layer's result lines up with one of the float run.
func (t *tracer) against(run int, see func(l *Layer, tally *Tally, r *round, truth []float32, tensor ir.Tensor)) func(*ir.Value, ir.Tensor) {
	return func(v *ir.Value, tensor ir.Tensor) {
		i, ok := t.layerOf[v]
		if !ok {
			return
		}
		trace := &t.traces[i]
		at := trace.seen[run]
		trace.seen[run]++
		if at < len(trace.rounds) && trace.rounds[at].truth.Shape.Elements() == tensor.Shape.Elements() {
			see(t.layers[i], &trace.Tally, &trace.rounds[at], t.get(trace.rounds[at].truth).Floats(), tensor)
		}
	}
}

func seeQuantized(l *Layer, tally *Tally, _ *round, truth []float32, tensor ir.Tensor) {
	tally.Accumulated.Add(metric.Between(truth, l.read(tensor, truth)))
	tally.addLevels(tensor)
}

func (t *tracer) guideQuantized(l *Layer, _ *Tally, r *round, truth []float32, tensor ir.Tensor) {
	if l.origin == nil {
		r.guided = t.put(tensor)
	} else { // To undo that may take the truth, which is not kept.
		r.guided = t.put(ir.NewTensor(tensor.Shape, l.read(tensor, truth)))
	}
	copy(tensor.Data, l.store(truth).Data)
}

func (t *tracer) guideFloat(l *Layer, tally *Tally, r *round, truth []float32, tensor ir.Tensor) {
	if r.guided == nil {
		return
	}
	values, guided, own := tensor.Floats(), metric.Reals(t.get(r.guided)), tally.Own
	for i, x := range values {
		if truth, miss := float64(truth[i]), float64(guided[i])-float64(x); metric.Finite(truth + miss) {
			own.Add(metric.Sums{Signal: truth * truth, Noise: miss * miss})
		} else {
			values[i] = float32(math.NaN())
		}
	}
	rounded := l.read(l.store(truth), truth)
	t.replace(r.truth, tensor.Data)
	tally.Own, r.truth, r.float = own, nil, r.truth
	copy(values, rounded)
}
