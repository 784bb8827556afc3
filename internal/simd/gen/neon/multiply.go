package main

import (
	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

// The general registers of a tile kernel. R0 to R5 point at the input of each row.
const (
	in, out, finish        = "R6", "R7", "R8"
	rows, places, rowsLeft = "R9", "R10", "R11"
	panel, taps, tapsLeft  = "R12", "R13", "R14"
	offset, address        = "R15", "R16"
)

// The vector registers: four of weights, four of inputs, and then four of sums for each row.
const weights, inputs, firstSum = 0, 4, 8

type block struct{ tile.Kernel }

// columns is how many vectors the sums of a row take.
func (b block) columns() int { return b.Width / 4 }

func sum(row, column int) int { return firstSum + 4*row + column }

func multiply(kernel tile.Kernel) {
	b := block{kernel}
	start := finish // points at what the sums start from
	if b.raw() {
		start = b.enterRaw()
	} else {
		arm.Function(b.Symbol(), 0, 104)
	}
	arm.Emit("MOVD in+0(FP), %s", in)
	arm.Emit("MOVD out+16(FP), %s", out)
	arm.Emit("MOVD finish+24(FP), %s", finish)
	arm.Emit("MOVD rows_base+32(FP), %s", rows)
	arm.Emit("MOVD rows_len+40(FP), %s", rowsLeft)
	arm.Emit("MOVD places_base+56(FP), %s", places)

	arm.Label("tile")
	for r := range tile.Rows {
		arm.Emit("MOVWU.P 4(%s), %s", rows, offset)
		arm.Emit("ADD %s<<%d, %s, R%d", offset, b.InSize/2, in, r)
		arm.Emit("VLD1 (%s), %s", start, arm.List(sum(r, 0), b.columns(), "S4"))
	}
	arm.Emit("MOVD panel+8(FP), %s", panel)
	arm.Emit("MOVD taps_base+80(FP), %s", taps)
	arm.Emit("MOVD taps_len+88(FP), %s", tapsLeft)

	arm.Label("step")
	b.loadWeights()
	tapsInStep := 1
	if b.PairsTaps() {
		tapsInStep = 2
	}
	for tap := range tapsInStep {
		arm.Emit("MOVWU.P 4(%s), %s", taps, offset)
		if !b.raw() {
			arm.Emit("LSL $%d, %s", b.InSize/2, offset)
		}
		for r := range tile.Rows {
			if b.Depthwise {
				b.stepDepthwise(r, tap)
			} else {
				b.stepMatrix(r)
			}
		}
	}
	arm.Emit("SUBS $%d, %s", tapsInStep, tapsLeft)
	arm.Emit("BGT step")

	finishes[b.Finish](b)
	arm.Emit("SUBS $%d, %s", tile.Rows, rowsLeft)
	arm.Emit("BGT tile")
	arm.Emit("RET")
}

// loadWeights parts pairs of int16: for each 8 channels, one vector holds the first weights and one the second.
func (b block) loadWeights() {
	if b.InSize != 2 {
		arm.Emit("VLD1.P %d(%s), %s", 4*b.Width, panel, arm.List(weights, b.columns(), "S4"))
		return
	}
	for first := 0; first < b.columns(); first += 2 {
		arm.Emit("VLD2.P 32(%s), %s", panel, arm.List(weights+first, 2, "H8"))
	}
}

// byLane holds, by the size of an input, the instructions that take all 32 bits of a tap at once.
var byLane = map[int]arm.Instruction{1: arm.SdotLane8, 4: arm.FmlaLane}

func (b block) stepMatrix(r int) {
	x := inputs + r%4
	arm.Emit("FMOVS (R%d)(%s), F%d", r, offset, x)
	if multiplyAdd, whole := byLane[b.InSize]; whole {
		for c := range b.columns() {
			multiplyAdd(sum(r, c), weights+c, x)
		}
		return
	}
	for lane, multiplyAdd := range arm.SmlalLane {
		for c := range b.columns() {
			multiplyAdd[c%2](sum(r, c), weights+c&^1+lane, x)
		}
	}
}

func (b block) stepDepthwise(r, tap int) {
	arm.Emit("ADD %s, R%d, %s", offset, r, address)
	arm.Emit("VLD1 (%s), %s", address, arm.List(inputs, b.Width*b.InSize/16, "B16"))
	for c := range b.columns() {
		if b.Finish == tile.Float {
			arm.Fmla(sum(r, c), weights+c, inputs+c)
		} else {
			arm.Smlal16[c%2](sum(r, c), weights+c&^1+tap, inputs+c/2)
		}
	}
}
