package main

// dot multiplies x by four rows of weights at a time. R0 to R3 point into them, and each has two vectors of sums.
func dot(name string, float bool) {
	const sums, sumsLeft, x, xLeft, nextRow, stride = "R4", "R5", "R6", "R7", "R8", "R9"
	weightShift, step, add, addPairs := 0, 16, add32, addp32
	if float {
		weightShift, step, add, addPairs = 2, 8, fadd, faddp
	}
	function(name, 64)
	emit("MOVD sums_base+0(FP), %s", sums)
	emit("MOVD sums_len+8(FP), %s", sumsLeft)
	emit("MOVD weights+48(FP), %s", nextRow)
	emit("MOVD stride+56(FP), %s", stride)

	label("rows")
	for r := range 4 {
		emit("MOVD %s, R%d", nextRow, r)
		emit("ADD %s<<%d, %s", stride, weightShift, nextRow)
		for c := range 2 {
			eor(sum(r, c), sum(r, c), sum(r, c))
		}
	}
	emit("MOVD x_base+24(FP), %s", x)
	emit("MOVD x_len+32(FP), %s", xLeft)

	label("step")
	emit("VLD1.P 32(%s), %s", x, list(inputs, 2, "B16"))
	for r := range 4 {
		if float {
			emit("VLD1.P 32(R%d), %s", r, list(weights, 2, "S4"))
			fmla(sum(r, 0), weights, inputs)
			fmla(sum(r, 1), weights+1, inputs+1)
			continue
		}
		emit("VLD1.P 16(R%d), %s", r, list(weights, 1, "B16"))
		for half, widen := range sxtl8 {
			widen(weights+1, weights)
			for c, multiplyAdd := range smlal16 {
				multiplyAdd(sum(r, c), weights+1, inputs+half)
			}
		}
	}
	emit("SUBS $%d, %s", step, xLeft)
	emit("BGT step")

	for r := range 4 {
		add(r, sum(r, 0), sum(r, 1))
	}
	addPairs(0, 0, 1)
	addPairs(2, 2, 3)
	addPairs(0, 0, 2)
	emit("VST1.P [V0.S4], 16(%s)", sums)
	emit("SUBS $4, %s", sumsLeft)
	emit("BGT rows")
	emit("RET")
}
