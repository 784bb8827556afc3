// Package fit improves the integer weights and biases of a quantized module, layer by layer, so that each layer gives
// what it gave in the float model although its inputs now come from the quantized layers before it.
//
// One pass of the float model records a sample of each layer's results. The quantized functions are then run a few
// ops at a time, on all recorded calls at once, so that no op runs twice. What a function gets from outside, from
// state or from the functions that it calls is taken from the float pass. A loop's body and a step of a stream so
// become functions of their inputs like any other.
package fit

import (
	"context"
	"sync"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Options says which methods to use.
type Options struct {
	// Bias removes each layer's mean error, Refit has its weights undo errors in its inputs, and Compensate rounds
	// each weight to make up for those rounded before it.
	Bias, Refit, Compensate bool
	// Rough halves the samples and rows, for a trial.
	Rough bool
	// Spared holds the IDs of the outputs of layers that must stay as they are.
	Spared map[int]bool
	// Growth tells how many times its declared size a value has in the samples.
	Growth  func(*ir.Value) float64
	Runtime runtime.Options
}

// Fitter fits one quantized module to the float module that it was lowered from.
type Fitter struct {
	Options
	float     *ir.Module
	functions []*function
	layers    int
}

// New finds the layers of quantized that can be fitted.
func New(float, quantized *ir.Module, opts Options) *Fitter {
	f := &Fitter{Options: opts, float: float}
	twins := findTwins(float)
	for _, fn := range quantized.Funcs {
		if found := newFunction(fn, twins, opts); len(found.layers) > 0 {
			f.functions, f.layers = append(f.functions, found), f.layers+len(found.layers)
		}
	}
	return f
}

// Run fits the layers, in place, on no more samples of each set than [Fitter.Capacity].
func (f *Fitter) Run(ctx context.Context, data dataset.Data) error {
	if f.layers == 0 {
		return nil
	}
	calls, err := f.record(ctx, data)
	if err != nil {
		return err
	}
	done := 0
	for _, fn := range f.functions {
		err := f.walk(ctx, fn, calls[fn], func(l *layer) {
			f.fitLayer(l, calls[fn])
			if done++; f.Runtime.Progress != nil {
				f.Runtime.Progress("fitting weights", done, f.layers)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inParallel divides the numbers below n among workers. Each number must have results of its own.
func inParallel(workers, n int, work func(worker, i int)) {
	var others sync.WaitGroup
	share := func(worker int) {
		for i := worker; i < n; i += workers {
			work(worker, i)
		}
	}
	for worker := 1; worker < min(workers, n); worker++ {
		others.Go(func() { share(worker) })
	}
	share(0)
	others.Wait()
}
