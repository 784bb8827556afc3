package main

import (
	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

// Raw kernels multiply bytes as they are stored, by SDOT.
var (
	rawSum  = tile.Finish{Name: "rawSum", InSize: 1, OutSize: 4}
	rawByte = tile.Finish{Name: "rawByte", InSize: 1, OutSize: 1}

	rawKernels = []tile.Kernel{
		{Finish: rawSum, Width: 8}, {Finish: rawSum, Width: 16}, {Finish: rawByte, Width: 8}, {Finish: rawByte, Width: 16},
	}
)

func (b block) raw() bool { return b.InSize == 1 }

// loadZero sets each byte of a vector to the argument zero, which lies at the given offset.
func loadZero(at, register int) {
	arm.Emit("MOVB zero+%d(FP), %s", at, offset)
	arm.Emit("VDUP %s, V%d.B16", offset, register)
}

// enterRaw begins a raw kernel, and returns a register that points at the bias less zero * Σ weights.
// That costs as much as one more row, and serves all the rows of the call.
func (b block) enterRaw() (start string) {
	const zero = inputs
	start = "R17"
	arm.Function(b.Symbol(), 64, 105)
	loadZero(104, zero)
	arm.Emit("MOVD panel+8(FP), %s", panel)
	arm.Emit("MOVD taps_len+88(FP), %s", tapsLeft)
	for c := range b.columns() {
		arm.Eor(sum(1, c), sum(1, c), sum(1, c))
	}

	arm.Label("weigh")
	b.loadWeights()
	for c := range b.columns() {
		arm.Sdot8(sum(1, c), weights+c, zero)
	}
	arm.Emit("SUBS $1, %s", tapsLeft)
	arm.Emit("BGT weigh")

	biases := arm.List(sum(0, 0), b.columns(), "S4")
	arm.Emit("MOVD finish+24(FP), %s", start)
	arm.Emit("VLD1 (%s), %s", start, biases)
	for c := range b.columns() {
		arm.Sub32(sum(0, c), sum(0, c), sum(1, c))
	}
	arm.Emit("MOVD $start-64(SP), %s", start)
	arm.Emit("VST1 %s, (%s)", biases, start)
	return start
}
