package main

import (
	"runtime"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// limitThreads holds the whole process to n threads, reading included. Zero changes nothing.
func limitThreads(n int) { runtime.GOMAXPROCS(min(n, runtime.GOMAXPROCS(0))) }

// fitThreads allows as many threads as fit in half of the memory, unless --threads is given.
// The other half is for what they share.
func (c *call) fitThreads(data dataset.Data) {
	const modelsInThread = 2 // the float one and the quantized one
	if c.IsSet("threads") {
		return
	}
	for _, set := range data {
		limitThreads(max(allowed.Load().Bytes/2/(modelsInThread*workerBytes(set)), 1))
	}
}

// workerBytes estimates the memory that one thread takes to run the model of a set, with the samples that it holds.
func workerBytes(set *dataset.Set) int {
	const scratchBytes = 4 << 20
	f, growth := set.Signature.Func, 1.0
	bytes := lists.Sum(graph.Reachable(f), func(f *ir.Func) float64 { return executor.NewPath(f.Ops, f.Outputs...).LiveBytes(nil) })
	for _, v := range slices.Concat(f.Inputs, f.Outputs) {
		bytes += drive.LeastBacklog * float64(v.Bytes())
	}
	var first dataset.Sample // Where sizes are left open, it can be far larger than the model declares.
	if slices.ContainsFunc(f.Inputs, func(v *ir.Value) bool { return v.Dynamic != nil }) && set.Read(0, &first) == nil {
		for i, t := range first.Inputs {
			growth = max(growth, float64(t.Shape.Elements())/float64(max(f.Inputs[set.Signature.Inputs[i].Index].Shape.Elements(), 1)))
		}
	}
	return scratchBytes + int(min(bytes*growth, 1<<50))
}
