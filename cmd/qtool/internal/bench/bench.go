// Package bench times a model in the interpreter, as a whole and op by op.
package bench

import (
	"context"
	"slices"
	"time"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Timing is that of one signature, on one thread.
type Timing struct {
	Signature string     `json:"signature" doc:"the signature's key"`
	Runs      int        `json:"runs" doc:"how many runs were timed"`
	MedianMS  float64    `json:"median_ms" doc:"the median time of a run, in milliseconds"`
	FastestMS float64    `json:"fastest_ms" doc:"the time of the fastest run"`
	Ops       []OpTiming `json:"ops" doc:"the ops that ran, in order, but for those that only call functions"`
}

// OpTiming is the time that an op takes in one run, over all its turns in a loop.
type OpTiming struct {
	Kind   string  `json:"op" doc:"the kind of op"`
	Name   string  `json:"name" doc:"the name of its first output"`
	MeanMS float64 `json:"mean_ms" doc:"its mean time in a run, measured in further runs"`
}

// Measure times the set's first sample, over the given number of runs or, if that is 0, for about half a second.
// The first run, which packs the weights, is left out.
func Measure(ctx context.Context, program *runtime.Program, set *dataset.Set, runs int) (Timing, error) {
	ports, err := drive.Find(set, program)
	if err != nil {
		return Timing{}, err
	}
	instance, inputs, err := warmUp(ctx, program, set, ports.Func)
	if err != nil {
		return Timing{}, err
	}
	var times []float64
	for begun := time.Now(); len(times) < runs || runs == 0 && (len(times) < 3 || time.Since(begun) < time.Second/2); {
		start := time.Now()
		if _, err := instance.Run(ctx, ports.Func, inputs); err != nil {
			return Timing{}, err
		}
		times = append(times, milliseconds(time.Since(start)))
	}
	slices.Sort(times)
	timing := Timing{Signature: set.Signature.Key, Runs: len(times), MedianMS: times[len(times)/2], FastestMS: times[0]}
	instance.Profile(timing.recorder())
	for range timing.Runs {
		if _, err := instance.Run(ctx, ports.Func, inputs); err != nil {
			return Timing{}, err
		}
	}
	return timing, nil
}

// warmUp runs the first sample, and returns the instance that did with the stored inputs that it got.
func warmUp(ctx context.Context, program *runtime.Program, set *dataset.Set, f *ir.Func) (*runtime.Instance, []ir.Tensor, error) {
	var instance *runtime.Instance
	var inputs []ir.Tensor
	err := drive.Run(ctx, set.Subset([]int{0}), []*runtime.Program{program}, drive.Job{
		Stage: "warming up",
		Start: func(instances []*runtime.Instance) func(drive.Result) error {
			instance = instances[0]
			instance.Observe(func(_ *ir.Value, t ir.Tensor) {
				if len(inputs) < len(f.Inputs) { // They are the first values that a run shows.
					inputs = append(inputs, t.Clone())
				}
			})
			return nil
		},
	})
	if err != nil {
		return nil, nil, err
	}
	instance.Observe(nil)
	return instance, inputs, nil
}

func (t *Timing) recorder() func(*ir.Op, time.Duration) {
	position := map[*ir.Op]int{}
	return func(op *ir.Op, took time.Duration) {
		if len(op.Calls) > 0 {
			return
		}
		if _, known := position[op]; !known {
			entry := OpTiming{Kind: op.Kind}
			if op.Custom != "" {
				entry.Kind = op.Custom
			}
			if len(op.Outputs) > 0 {
				entry.Name = op.Outputs[0].Name
			}
			position[op], t.Ops = len(t.Ops), append(t.Ops, entry)
		}
		t.Ops[position[op]].MeanMS += milliseconds(took) / float64(t.Runs)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
