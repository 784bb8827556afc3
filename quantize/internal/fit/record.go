package fit

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
	"github.com/qtool-dev/qtool/runtime"
)

const (
	leastSamples, mostSamples = 16, 512
	mostCallsPerSample        = 32
	leastRows, rowsPerUnknown = 4096, 16
	// rowsPerWholeUnknown is for the whole Hessian of a deep layer.
	rowsPerWholeUnknown = 4
	// passes is about how often a search runs a sample to fit its candidates and the winner, with the solving.
	passes = 16
)

// capacity is how many samples of a set fit the budgets of memory and work.
func (f *fitter) capacity() int {
	var bytes, work float64
	least := leastSamples
	for _, fn := range f.functions {
		calls, sizes := 1.0, f.Sizes
		if !slices.ContainsFunc(f.float.Entries(), func(entry ir.Signature) bool { return entry.Func.Name == fn.name }) {
			calls, sizes = mostCallsPerSample, nil
		}
		bytes += calls * fn.LiveBytes(sizes)
		for _, op := range fn.Ops {
			work += calls * sizes.MultiplyAdds(op)
			// A sample gives a dense layer a row for each token, which is few beside its depth. One row is too few to chase.
			if l := fn.layers[op]; l != nil && op.Kind == "FULLY_CONNECTED" {
				if tokens := int(sizes.Elements(op)) / l.outputs(); tokens >= leastSamples {
					least = max(least, min(rowsPerWholeUnknown*l.depth()/tokens, mostSamples))
				}
			}
		}
	}
	return min(executor.Cached(bytes), f.effort(executor.Samples(work, passes, least, mostSamples)))
}

func (f *fitter) effort(full int) int {
	if f.Rough {
		return full / 2
	}
	return full
}

// target is a sample of a layer's results in one call of the float model, before its activation.
type target struct {
	shape     ir.Shape
	positions []int
	rows      []float32
	seed      uint64
}

// record runs the float model, and returns the calls of each function in the order of the samples.
func (f *fitter) record(ctx context.Context, data dataset.Data) (map[*function][]*call, error) {
	samples := 0
	for _, set := range data {
		samples = max(samples, set.Len())
	}
	observed, takers := f.observable(samples)
	program, err := runtime.Compile(rewrite.CutUnknownTail(observed, f.Runtime.CanRun), f.Runtime)
	if err != nil {
		return nil, err
	}
	calls := map[*function][]*call{}
	for _, set := range data {
		recordings := make([]map[*function][]*call, set.Len())
		start := func(instances []*runtime.Instance) func(drive.Result) error {
			r := &recorder{takers: takers}
			r.reset()
			instances[0].Observe(r.observe)
			return func(result drive.Result) error {
				recordings[result.Index] = r.calls
				r.reset()
				return nil
			}
		}
		if err := drive.Run(ctx, set, []*runtime.Program{program}, drive.Job{Stage: "recording layers", Start: start}); err != nil {
			return nil, err
		}
		for _, recording := range recordings {
			for fn, some := range recording {
				calls[fn] = append(calls[fn], some...)
			}
		}
	}
	return calls, nil
}

// taker stores a float value in a call of a function.
type taker struct {
	function *function
	take     func(*call, ir.Tensor)
}

// observable returns the float module with each layer's activation split off, and the takers of values by ID.
func (f *fitter) observable(samples int) (*ir.Module, map[int]taker) {
	takers, layers, width := map[int]taker{}, map[int]taker{}, 0
	for _, fn := range f.functions {
		for _, l := range fn.layers {
			width += l.outputs()
		}
	}
	for _, fn := range f.functions {
		for _, source := range fn.Sources {
			takers[source.ID] = taker{fn, func(c *call, t ir.Tensor) { c.values[source] = storedAs(source.Type, t) }}
		}
		for _, l := range fn.layers {
			rows := min(f.effort(max(rowsPerUnknown*min(l.depth(), solve.WidestBlock), leastRows)), executor.Cached(float64(4*width)))
			layers[l.Outputs[0].ID] = taker{fn, func(c *call, t ir.Tensor) { c.targets[l] = sampleRows(t, rows/samples+1) }}
		}
	}
	m, id := f.float.Clone(), 0
	for _, fn := range m.Funcs {
		graph.Edit(fn, func(e *graph.Editor, op *ir.Op) {
			if len(op.Outputs) != 1 || layers[op.Outputs[0].ID].take == nil {
				return
			}
			sums, activation := op.Outputs[0], graph.Activation(op)
			if activation != "" {
				id--
				sums = e.Add(graph.Like(sums, sums, "sums"), op.Kind, graph.Activated(op.Options, ""), op.Inputs...)
				sums.ID = id
				e.Become(op, activation, nil, sums)
			}
			takers[sums.ID] = layers[op.Outputs[0].ID]
		})
	}
	return m, takers
}

// recorder collects one sample's calls. A value is made once in each call, so its count tells the call.
type recorder struct {
	takers map[int]taker
	seen   map[int]int
	calls  map[*function][]*call
}

func (r *recorder) reset() { r.seen, r.calls = map[int]int{}, map[*function][]*call{} }

func (r *recorder) observe(v *ir.Value, t ir.Tensor) {
	taker, wanted := r.takers[v.ID]
	if !wanted || r.seen[v.ID] == mostCallsPerSample {
		return
	}
	calls := r.calls[taker.function]
	if r.seen[v.ID] == len(calls) {
		calls = append(calls, &call{values: executor.Activations{}, targets: map[*layer]target{}})
	}
	taker.take(calls[r.seen[v.ID]], t)
	r.calls[taker.function] = calls
	r.seen[v.ID]++
}

func storedAs(stored ir.Type, t ir.Tensor) ir.Tensor {
	if stored.Quant == nil {
		return t.Clone()
	}
	return metric.Store(stored, t.Shape, t.Floats())
}

// sampleRows takes count rows of t. The values seed the choice, which so differs from sample to sample and not with the threads.
func sampleRows(t ir.Tensor, count int) target {
	values, width := t.Floats(), t.Shape[len(t.Shape)-1]
	sample := target{shape: slices.Clone(t.Shape)}
	for i := 0; i < len(t.Data); i += len(t.Data)/64 + 1 {
		sample.seed = sample.seed*131 + uint64(t.Data[i])
	}
	sample.positions = stratified(len(values)/width, count, sample.seed)
	sample.rows = make([]float32, 0, len(sample.positions)*width)
	for _, position := range sample.positions {
		sample.rows = append(sample.rows, values[position*width:][:width]...)
	}
	return sample
}

// stratified takes one number from each of count stretches of those below total.
func stratified(total, count int, seed uint64) []int {
	random, positions := rand.New(rand.NewPCG(seed, 0)), make([]int, min(count, total))
	for i := range positions {
		start, end := i*total/len(positions), (i+1)*total/len(positions)
		positions[i] = start + random.IntN(end-start)
	}
	return positions
}
