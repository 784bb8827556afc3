package main

import "github.com/qtool-dev/qtool/internal/simd/gen/tile"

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
	function(b.Symbol(), 104)
	emit("MOVD in+0(FP), %s", in)
	emit("MOVD out+16(FP), %s", out)
	emit("MOVD finish+24(FP), %s", finish)
	emit("MOVD rows_base+32(FP), %s", rows)
	emit("MOVD rows_len+40(FP), %s", rowsLeft)
	emit("MOVD places_base+56(FP), %s", places)

	label("tile")
	for r := range tile.Rows {
		emit("MOVWU.P 4(%s), %s", rows, offset)
		emit("ADD %s<<%d, %s, R%d", offset, b.InSize/2, in, r)
		emit("VLD1 (%s), %s", finish, list(sum(r, 0), b.columns(), "S4"))
	}
	emit("MOVD panel+8(FP), %s", panel)
	emit("MOVD taps_base+80(FP), %s", taps)
	emit("MOVD taps_len+88(FP), %s", tapsLeft)

	label("step")
	b.loadWeights()
	tapsInStep := 1
	if b.PairsTaps() {
		tapsInStep = 2
	}
	for tap := range tapsInStep {
		emit("MOVWU.P 4(%s), %s", taps, offset)
		emit("LSL $%d, %s", b.InSize/2, offset)
		for r := range tile.Rows {
			if b.Depthwise {
				b.stepDepthwise(r, tap)
			} else {
				b.stepMatrix(r)
			}
		}
	}
	emit("SUBS $%d, %s", tapsInStep, tapsLeft)
	emit("BGT step")

	finishes[b.Finish](b)
	emit("SUBS $%d, %s", tile.Rows, rowsLeft)
	emit("BGT tile")
	emit("RET")
}

// loadWeights parts pairs of integers: for each 8 channels, one vector holds the first weights and one the second.
func (b block) loadWeights() {
	if b.Finish == tile.Float {
		emit("VLD1.P %d(%s), %s", 4*b.Width, panel, list(weights, b.columns(), "S4"))
		return
	}
	for first := 0; first < b.columns(); first += 2 {
		emit("VLD2.P 32(%s), %s", panel, list(weights+first, 2, "H8"))
	}
}

func (b block) stepMatrix(r int) {
	x := inputs + r%4
	emit("FMOVS (R%d)(%s), F%d", r, offset, x)
	if b.Finish == tile.Float {
		for c := range b.columns() {
			fmlaLane(sum(r, c), weights+c, x)
		}
		return
	}
	for lane, multiplyAdd := range smlalLane {
		for c := range b.columns() {
			multiplyAdd[c%2](sum(r, c), weights+c&^1+lane, x)
		}
	}
}

func (b block) stepDepthwise(r, tap int) {
	emit("ADD %s, R%d, %s", offset, r, address)
	emit("VLD1 (%s), %s", address, list(inputs, b.Width*b.InSize/16, "B16"))
	for c := range b.columns() {
		if b.Finish == tile.Float {
			fmla(sum(r, c), weights+c, inputs+c)
		} else {
			smlal16[c%2](sum(r, c), weights+c&^1+tap, inputs+c/2)
		}
	}
}
