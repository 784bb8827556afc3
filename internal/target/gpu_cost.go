package target

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

var phoneGPU = device{name: "a phone's GPU, untested", accelerator: "GPU", timeUnit: "seconds", schedule: onGPU, arena: liveBytes}

// Guesses, in seconds. The GPU computes in floats whatever the file's types are.
const (
	gpuPerOp, gpuPerMultiplyAdd, gpuPerElement = 5e-6, 5e-12, 2e-10
	// A hand-over copies values between the CPU and an accelerator, and waits for them.
	handOver = 2e-4
)

// onGPU gives the GPU the largest part of a function that it can run in one turn, as LiteRT does, and the CPU the rest.
func onGPU(t *Target, f *ir.Func) []slot {
	slots := make([]slot, len(f.Ops))
	for i, op := range t.asLoaded(f) {
		broken, _ := t.judge(op)
		slots[i].off = broken != nil || expandsHalves(op)
	}
	turns := turnsOf(f, slots)
	sizes, largest := make([]int, len(turns)+1), 0
	for i, turn := range turns {
		if !slots[i].off {
			sizes[turn]++
		}
	}
	for turn, size := range sizes {
		if size > sizes[largest] {
			largest = turn
		}
	}
	for i := range slots {
		slots[i].off = !expandsHalves(f.Ops[i]) && (slots[i].off || turns[i] != largest)
	}
	return besideOneCore(f, slots, func(op *ir.Op) float64 {
		return gpuPerOp + gpuPerMultiplyAdd*float64(graph.MultiplyAdds(op)) + gpuPerElement*amountsOf(op).element
	})
}

// besideOneCore fills in the times of slots, for an accelerator that has one turn, with a hand-over at each end.
func besideOneCore(f *ir.Func, slots []slot, accelerated func(*ir.Op) float64) []slot {
	onCPU, handOvers := onOneCore(nil, f), 2*handOver
	for i, op := range f.Ops {
		if slots[i].time = onCPU[i].time; !slots[i].off && !expandsConstant(op) {
			slots[i].time, handOvers = accelerated(op)+handOvers, 0
		}
	}
	return slots
}
