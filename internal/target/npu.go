package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// npu is an Ethos-U with its memories. Times are in cycles. A pair holds the figures for 8-bit and for 16-bit data.
type npu struct {
	name string
	// The MAC array gives one of these tiles of the output in a step.
	tiles []volume
	// A block of the output is at most largest, and its sums and its input must fit one of the ways to divide the buffers.
	largest volume
	buffers [2][]buffers
	// A convolution reads this many channels at a time, if it goes through them before it goes through the window.
	slice [2]float64
	// An elementwise pass reads this many bytes of a cell at a time.
	operandBytes float64
	// perElement is the time that the output stage takes.
	perElement map[stage][2]float64
	// composites holds the ops that Vela spells with many small passes.
	composites map[string]composite
	// Far memory is flash or DRAM, and holds the constants.
	sram, far memory
	// If cache is not 0, tensors lie in far memory too, but for that many bytes.
	cache int
	// chain is how many ops one pass can run, if all but the first are elementwise.
	chain int
	// second marks the U85's generation, which spells several ops in other ways and schedules its MAC array differently.
	second bool
}

type composite struct {
	fixed      float64
	perElement [2]float64
}

type buffers struct{ sums, inputBytes float64 }

// memory has bandwidths in bytes a cycle: in all, and for each kind of transfer. A short transfer takes as long as a burst.
type memory struct {
	all float64
	transfers
	burst, latency float64
}

type transfers struct{ read, write, weights, scales float64 }

// u55 has 128 MACs, and the memories of Vela's Ethos_U55_High_End_Embedded in the mode Shared_Sram.
var u55 = &npu{
	name:  "an Ethos-U55-128",
	tiles: []volume{{1, 2, 8}}, largest: volume{32, 64, 128}, slice: [2]float64{32, 16}, operandBytes: 64,
	buffers:    [2][]buffers{{{1024, 6144}, {2048, 2048}}, {{1228, 4096}}},
	perElement: map[stage][2]float64{rescaling: {0.5, 0.75}, multiplying: {0.75, 0.75}, adding: {1.5, 1.5}, lookingUp: {1, 1}, dividing: {33, 33}},
	composites: map[string]composite{
		"SOFTMAX": {900, [2]float64{18, 24}}, "SQUARED_DIFFERENCE": {250, [2]float64{15, 17}}, ops.SequenceLSTM: {1400, [2]float64{20, 20}},
	},
	sram: memory{8, transfers{8, 8, 8, 8}, 32, 32}, far: memory{1, transfers{1, 1, 1, 1}, 128, 64},
	chain: 1,
}

// u85 has 512 MACs, and the memories of Ethos_U85_SYS_DRAM_Mid in the mode Dedicated_Sram_384KB.
var u85 = &npu{
	name:  "an Ethos-U85-512",
	tiles: []volume{{2, 2, 16}, {1, 4, 16}}, largest: volume{128, 128, 1024}, slice: [2]float64{64, 64}, operandBytes: 32,
	buffers:    [2][]buffers{{{4096, 8192}}, {{2730, 8192}}},
	perElement: map[stage][2]float64{rescaling: {0.125, 0.125}, multiplying: {0.125, 0.125}, adding: {0.125, 0.125}, dividing: {33, 33}},
	composites: map[string]composite{
		"SOFTMAX": {450, [2]float64{5, 6}}, "SQUARED_DIFFERENCE": {1100, [2]float64{1.7, 2.5}}, ops.SequenceLSTM: {3500, [2]float64{4, 4}},
	},
	sram: memory{32, transfers{20.5, 20.5, 20.5, 20.5}, 64, 32}, far: memory{12, transfers{3.3, 10.5, 6.55, 0.41}, 128, 500},
	cache: 384 << 10, chain: 4, second: true,
}

func (n *npu) device() device {
	return device{name: n.name, accelerator: "NPU", timeUnit: "cycles", schedule: n.schedule, arena: n.arena}
}

// schedule gives each op the time of its passes. An op that joins the pass before it takes what that grows by.
func (n *npu) schedule(t *Target, f *ir.Func) []slot {
	l := n.layOut(t, f)
	slots := make([]slot, len(f.Ops))
	type run struct {
		pass
		time, slack float64
	}
	wrote := map[*ir.Value]run{}
	slack := 0.0 // The time in which the weights of the next pass can be fetched.
	for i, op := range f.Ops {
		if l.off[op] {
			slots[i], slack = slot{cortexInstructions(op), true}, 0
			continue
		}
		passes := l.passes(op)
		if at := slices.IndexFunc(op.Inputs, func(v *ir.Value) bool { return l.fused[v] }); at >= 0 && len(passes) == 1 {
			if r, ok := wrote[op.Inputs[at]]; ok {
				joined := r.then(passes[0])
				time := max(n.cycles(joined, r.slack), r.time)
				slots[i].time, wrote[op.Outputs[0]] = time-r.time, run{joined, time, r.slack}
				continue
			}
		}
		for _, p := range passes {
			time := n.cycles(p, slack)
			if slots[i].time += time; len(op.Outputs) > 0 {
				wrote[op.Outputs[0]] = run{p, time, slack}
			}
			slack = max(0, min(time, time+slack-p.weights/n.far.read)) / p.times
		}
	}
	return slots
}
