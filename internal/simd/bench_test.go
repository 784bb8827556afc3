package simd

import (
	"math/rand/v2"
	"testing"
	"time"
)

// BenchmarkTile measures the matrix kernels, with their operands in cache, in multiply-adds for each cycle.
// It keeps the fastest call, which other work on the machine has not disturbed.
func BenchmarkTile(b *testing.B) {
	const rows, depth = 96, 256
	random, places := rand.New(rand.NewPCG(1, 2)), Strided(rows, WidePanel)
	floats := &Tile[float32]{In: draw[float32](random, rows*depth, 9), Panel: draw[float32](random, depth*WidePanel, 9),
		Rows: Strided(rows, depth), Taps: Strided(depth, 1), Places: places, Width: WidePanel}
	ints := &Tile[int16]{In: draw[int16](random, rows*depth, 9), Panel: draw[int16](random, depth*WidePanel, 9),
		Rows: Strided(rows, depth), Taps: Strided(depth/2, 2), Places: places, Width: WidePanel}
	floatOut, floatFinish := make([]float32, rows*WidePanel), &FloatFinish{}
	byteOut, byteFinish := make([]byte, rows*WidePanel), &ByteFinish{}
	run := func(name string, multiply func()) {
		b.Run(name, func(b *testing.B) {
			call, chain := time.Hour, time.Hour
			for b.Loop() {
				call, chain = min(call, timed(multiply)), min(chain, timed(spin))
			}
			gigahertz := spinCycles / float64(chain.Nanoseconds())
			b.ReportMetric(gigahertz, "GHz")
			b.ReportMetric(rows*depth*WidePanel/float64(call.Nanoseconds())/gigahertz, "MAC/cycle")
		})
	}
	run("float32", func() { MultiplyFloats(floatOut, floats, floatFinish) })
	run("int8", func() { MultiplyBytes(byteOut, ints, byteFinish) })
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

const spinCycles = 40_000

var spun int

// spin is a chain of operations that take one cycle each and wait for one another, so it reveals the clock.
func spin() {
	x := spun
	for i := range spinCycles / 4 {
		x = (((x + i) ^ i) + i) ^ i
	}
	spun = x
}
