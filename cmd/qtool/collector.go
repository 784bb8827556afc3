package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// collector sets how far the heap may grow between two collections, unless GOGC does.
type collector struct{ percent int }

func (c *collector) pace() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	if percent := growthPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); percent != c.percent && os.Getenv("GOGC") == "" {
		c.percent = percent
		debug.SetGCPercent(percent)
	}
}

// growthPercent is less for a large heap of tensors, since a collection costs only as much as there is to scan.
func growthPercent(live, scanned uint64) int {
	const ample, least, usual = 128 << 20, 10, 100
	return int(min(max(usual*max(ample, scanned)/max(live, 1), least), usual))
}
