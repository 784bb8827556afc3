package main

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

// dot multiplies x by four rows of weights at a time. R0 to R3 point into them, and each has two vectors of sums.
type dot struct {
	name string
	// xSize and weightSize are the bytes of an element. A step takes the given number of elements.
	xSize, weightSize, step int
	// multiply takes a step along row r, whose weights are loaded.
	multiply func(r int)
	// join makes one vector of a row's two.
	join, addPairs arm.Instruction
}

const dotZero = inputs + 1

var dots = []dot{
	{"dotFloats", 4, 4, 8, func(r int) {
		arm.Fmla(sum(r, 0), weights, inputs)
		arm.Fmla(sum(r, 1), weights+1, inputs+1)
	}, arm.Fadd, arm.Faddp},
	{"dotInts", 2, 1, 16, func(r int) {
		for half, widen := range arm.Sxtl8 {
			widen(weights+1, weights)
			for c, multiplyAdd := range arm.Smlal16 {
				multiplyAdd(sum(r, c), weights+1, inputs+half)
			}
		}
	}, arm.Add32, arm.Addp32},
	{"dotRaw", 1, 1, 16, func(r int) {
		arm.Sdot8(sum(r, 0), weights, inputs)
		arm.Sdot8(sum(r, 1), weights, dotZero)
	}, arm.Sub32, arm.Addp32},
}

func (d dot) generate() {
	const sums, sumsLeft, x, xLeft, nextRow, stride = "R4", "R5", "R6", "R7", "R8", "R9"
	if d.xSize == 1 {
		arm.Function(d.name, 0, 65)
		loadZero(64, dotZero)
	} else {
		arm.Function(d.name, 0, 64)
	}
	arm.Emit("MOVD sums_base+0(FP), %s", sums)
	arm.Emit("MOVD sums_len+8(FP), %s", sumsLeft)
	arm.Emit("MOVD weights+48(FP), %s", nextRow)
	arm.Emit("MOVD stride+56(FP), %s", stride)

	arm.Label("rows")
	for r := range 4 {
		arm.Emit("MOVD %s, R%d", nextRow, r)
		arm.Emit("ADD %s<<%d, %s", stride, d.weightSize/2, nextRow)
		for c := range 2 {
			arm.Eor(sum(r, c), sum(r, c), sum(r, c))
		}
	}
	arm.Emit("MOVD x_base+24(FP), %s", x)
	arm.Emit("MOVD x_len+32(FP), %s", xLeft)

	arm.Label("step")
	loadNext(x, d.step*d.xSize, inputs)
	for r := range 4 {
		loadNext(fmt.Sprint("R", r), d.step*d.weightSize, weights)
		d.multiply(r)
	}
	arm.Emit("SUBS $%d, %s", d.step, xLeft)
	arm.Emit("BGT step")

	for r := range 4 {
		d.join(r, sum(r, 0), sum(r, 1))
	}
	d.addPairs(0, 0, 1)
	d.addPairs(2, 2, 3)
	d.addPairs(0, 0, 2)
	arm.Emit("VST1.P [V0.S4], 16(%s)", sums)
	arm.Emit("SUBS $4, %s", sumsLeft)
	arm.Emit("BGT rows")
	arm.Emit("RET")
}

func loadNext(from string, bytes, first int) {
	arm.Emit("VLD1.P %d(%s), %s", bytes, from, arm.List(first, bytes/16, "B16"))
}
