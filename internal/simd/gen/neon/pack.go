package main

const index, count, lastIndex = "R0", "R1", "R2"

// overlapping covers count elements in steps. The last step moves back to end with them, so there is no remainder.
func overlapping(step int, body func()) {
	emit("MOVD ZR, %s", index)
	emit("SUB $%d, %s, %s", step, count, lastIndex)
	label("step")
	body()
	emit("ADD $%d, %s", step, index)
	emit("CMP %s, %s", lastIndex, index)
	emit("BLE step")
	emit("CMP %s, %s", count, index)
	emit("MOVD %s, %s", lastIndex, index)
	emit("BLT step")
	emit("RET")
}

func widenBytes() {
	const dst, src = "R3", "R4"
	const stored, lanes, flip, zero = 0, 1, 3, 4
	function("widenBytes", 36)
	emit("MOVD dst_base+0(FP), %s", dst)
	emit("MOVD dst_len+8(FP), %s", count)
	emit("MOVD src+24(FP), %s", src)
	emit("MOVH flip+32(FP), %s", offset)
	emit("VDUP %s, V%d.H8", offset, flip)
	emit("MOVH zero+34(FP), %s", offset)
	emit("VDUP %s, V%d.H8", offset, zero)
	overlapping(16, func() {
		emit("ADD %s, %s, %s", index, src, address)
		emit("VLD1 (%s), %s", address, list(stored, 1, "B16"))
		for half, widen := range uxtl8 {
			widen(lanes+half, stored)
			eor(lanes+half, lanes+half, flip)
			sub16(lanes+half, lanes+half, zero)
		}
		emit("ADD %s<<1, %s, %s", index, dst, address)
		emit("VST1 %s, (%s)", list(lanes, 2, "H8"), address)
	})
}

// transposeStrip takes 8 rows by 4 columns at a time. Rows c and c+4 are in neighbouring vectors.
func transposeStrip() {
	const to, from, width = "R3", "R4", "R5"
	function("transposeStrip", 32)
	emit("MOVD to+0(FP), %s", to)
	emit("MOVD from+8(FP), %s", from)
	emit("MOVD depth+16(FP), %s", count)
	emit("MOVD width+24(FP), %s", width)
	overlapping(4, func() {
		emit("ADD %s<<2, %s, %s", index, from, address)
		for c := range 8 {
			emit("FMOVQ (%s), F%d", address, c%4*2+c/4)
			emit("ADD %s<<2, %s", count, address)
		}
		for _, first := range []int{0, 8} { // Two perfect shuffles transpose a 4x4 matrix.
			for v := range 8 {
				source := first + v/4*2 + v%2
				zip32[v/2%2](8-first+v, source, source+4)
			}
		}
		emit("MUL %s, %s, %s", width, index, offset)
		emit("ADD %s<<2, %s, %s", offset, to, address)
		for column := range 4 {
			emit("VST1 %s, (%s)", list(2*column, 2, "S4"), address)
			emit("ADD %s<<2, %s", width, address)
		}
	})
}
