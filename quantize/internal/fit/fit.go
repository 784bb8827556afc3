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

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
	"github.com/qtool-dev/qtool/runtime"
)

// Options says which methods to use.
type Options struct {
	solve.Methods
	// Rough halves the samples and rows, for a trial.
	Rough bool
	// Spared holds the IDs of the outputs of layers that must stay as they are.
	Spared  []int
	Sizes   executor.Sizes
	Runtime runtime.Options
}

type fitter struct {
	Options
	float     *ir.Module
	functions []*function
}

// Run fits, in place, the layers of a quantized module to the float module that it was lowered from.
// It uses as many of the samples as its budgets allow.
func Run(ctx context.Context, float, quantized *ir.Module, data dataset.Data, opts Options) error {
	f, twins, layers := &fitter{Options: opts, float: float}, findTwins(float), 0
	for _, fn := range quantized.Funcs {
		if found := newFunction(fn, twins, opts.Spared); len(found.layers) > 0 {
			f.functions, layers = append(f.functions, found), layers+len(found.layers)
			defer found.restore()
		}
	}
	if layers == 0 {
		return nil
	}
	calls, err := f.record(ctx, drive.Spread(data, f.capacity()))
	done := 0
	for i := 0; i < len(f.functions) && err == nil; i++ {
		fn := f.functions[i]
		err = fn.walk(ctx, calls[fn], f.Runtime, func(l *layer) {
			f.fitLayer(l, calls[fn])
			if done++; f.Runtime.Progress != nil {
				f.Runtime.Progress("fitting weights", done, layers)
			}
		})
	}
	return err
}
