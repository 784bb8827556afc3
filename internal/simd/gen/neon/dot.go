package main

import "github.com/qtool-dev/qtool/internal/simd/gen/arm"

// dot multiplies x by four rows of weights at a time. R0 to R3 point into them, and each has two vectors of sums.
func dot(name string, float bool) {
	const sums, sumsLeft, x, xLeft, nextRow, stride = "R4", "R5", "R6", "R7", "R8", "R9"
	weightShift, step, add, addPairs := 0, 16, arm.Add32, arm.Addp32
	if float {
		weightShift, step, add, addPairs = 2, 8, arm.Fadd, arm.Faddp
	}
	arm.Function(name, 0, 64)
	arm.Emit("MOVD sums_base+0(FP), %s", sums)
	arm.Emit("MOVD sums_len+8(FP), %s", sumsLeft)
	arm.Emit("MOVD weights+48(FP), %s", nextRow)
	arm.Emit("MOVD stride+56(FP), %s", stride)

	arm.Label("rows")
	for r := range 4 {
		arm.Emit("MOVD %s, R%d", nextRow, r)
		arm.Emit("ADD %s<<%d, %s", stride, weightShift, nextRow)
		for c := range 2 {
			arm.Eor(sum(r, c), sum(r, c), sum(r, c))
		}
	}
	arm.Emit("MOVD x_base+24(FP), %s", x)
	arm.Emit("MOVD x_len+32(FP), %s", xLeft)

	arm.Label("step")
	arm.Emit("VLD1.P 32(%s), %s", x, arm.List(inputs, 2, "B16"))
	for r := range 4 {
		if float {
			arm.Emit("VLD1.P 32(R%d), %s", r, arm.List(weights, 2, "S4"))
			arm.Fmla(sum(r, 0), weights, inputs)
			arm.Fmla(sum(r, 1), weights+1, inputs+1)
			continue
		}
		arm.Emit("VLD1.P 16(R%d), %s", r, arm.List(weights, 1, "B16"))
		for half, widen := range arm.Sxtl8 {
			widen(weights+1, weights)
			for c, multiplyAdd := range arm.Smlal16 {
				multiplyAdd(sum(r, c), weights+1, inputs+half)
			}
		}
	}
	arm.Emit("SUBS $%d, %s", step, xLeft)
	arm.Emit("BGT step")

	for r := range 4 {
		add(r, sum(r, 0), sum(r, 1))
	}
	addPairs(0, 0, 1)
	addPairs(2, 2, 3)
	addPairs(0, 0, 2)
	arm.Emit("VST1.P [V0.S4], 16(%s)", sums)
	arm.Emit("SUBS $4, %s", sumsLeft)
	arm.Emit("BGT rows")
	arm.Emit("RET")
}
