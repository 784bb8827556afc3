package main

import "github.com/qtool-dev/qtool/internal/simd/gen/arm"

const index, count, lastIndex = "R0", "R1", "R2"

// overlapping covers count elements in steps. The last step moves back to end with them, so there is no remainder.
func overlapping(step int, body func()) {
	arm.Emit("MOVD ZR, %s", index)
	arm.Emit("SUB $%d, %s, %s", step, count, lastIndex)
	arm.Label("step")
	body()
	arm.Emit("ADD $%d, %s", step, index)
	arm.Emit("CMP %s, %s", lastIndex, index)
	arm.Emit("BLE step")
	arm.Emit("CMP %s, %s", count, index)
	arm.Emit("MOVD %s, %s", lastIndex, index)
	arm.Emit("BLT step")
	arm.Emit("RET")
}

func widenBytes() {
	const dst, src = "R3", "R4"
	const stored, lanes, flip, zero = 0, 1, 3, 4
	arm.Function("widenBytes", 0, 36)
	arm.Emit("MOVD dst_base+0(FP), %s", dst)
	arm.Emit("MOVD dst_len+8(FP), %s", count)
	arm.Emit("MOVD src+24(FP), %s", src)
	arm.Emit("MOVH flip+32(FP), %s", offset)
	arm.Emit("VDUP %s, V%d.H8", offset, flip)
	arm.Emit("MOVH zero+34(FP), %s", offset)
	arm.Emit("VDUP %s, V%d.H8", offset, zero)
	overlapping(16, func() {
		arm.Emit("ADD %s, %s, %s", index, src, address)
		arm.Emit("VLD1 (%s), %s", address, arm.List(stored, 1, "B16"))
		for half, widen := range arm.Uxtl8 {
			widen(lanes+half, stored)
			arm.Eor(lanes+half, lanes+half, flip)
			arm.Sub16(lanes+half, lanes+half, zero)
		}
		arm.Emit("ADD %s<<1, %s, %s", index, dst, address)
		arm.Emit("VST1 %s, (%s)", arm.List(lanes, 2, "H8"), address)
	})
}

// transposeStrip takes 8 rows by 4 columns at a time. Rows c and c+4 are in neighbouring vectors.
func transposeStrip() {
	const to, from, width = "R3", "R4", "R5"
	arm.Function("transposeStrip", 0, 32)
	arm.Emit("MOVD to+0(FP), %s", to)
	arm.Emit("MOVD from+8(FP), %s", from)
	arm.Emit("MOVD depth+16(FP), %s", count)
	arm.Emit("MOVD width+24(FP), %s", width)
	overlapping(4, func() {
		arm.Emit("ADD %s<<2, %s, %s", index, from, address)
		for c := range 8 {
			arm.Emit("FMOVQ (%s), F%d", address, c%4*2+c/4)
			arm.Emit("ADD %s<<2, %s", count, address)
		}
		for _, first := range []int{0, 8} { // Two perfect shuffles transpose a 4x4 matrix.
			for v := range 8 {
				source := first + v/4*2 + v%2
				arm.Zip32[v/2%2](8-first+v, source, source+4)
			}
		}
		arm.Emit("MUL %s, %s, %s", width, index, offset)
		arm.Emit("ADD %s<<2, %s, %s", offset, to, address)
		for column := range 4 {
			arm.Emit("VST1 %s, (%s)", arm.List(2*column, 2, "S4"), address)
			arm.Emit("ADD %s<<2, %s", width, address)
		}
	})
}
