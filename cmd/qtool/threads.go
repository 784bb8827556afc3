package main

import (
	"runtime"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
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
		limitThreads(max(allowed.Load().Bytes/2/(modelsInThread*drive.WorkerBytes(set)), 1))
	}
}
