package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// overlapping covers count elements in steps. The last step moves back to end with them, so there is no remainder.
func overlapping(count reg.Register, step uint8, label string, body func(i reg.Register)) {
	i, last := zero(), GP64()
	LEAQ(Mem{Base: count, Disp: -int(step)}, last)
	Label(label)
	body(i)
	ADDQ(U8(step), i)
	CMPQ(i, last)
	JLE(LabelRef(label))
	CMPQ(i, count)
	MOVQ(last, i)
	JLT(LabelRef(label))
}

func widenBytes() {
	TEXT("widenBytes", NOSPLIT, "func(dst []int16, src *byte, flip, zero int16)")
	dst, src := elements("dst"), pointer("src")
	broadcast := func(param string) vector {
		scalar := XMM()
		VMOVD(Load(Param(param), GP32()), scalar)
		return fresh(VPBROADCASTW, scalar)
	}
	flip, zeroPoint := broadcast("flip"), broadcast("zero")
	overlapping(length("dst"), 16, "step", func(i reg.Register) {
		lanes := fresh(VPMOVZXBW, src.Idx(i, 1))
		VPXOR(flip, lanes, lanes)
		VPSUBW(zeroPoint, lanes, lanes)
		VMOVDQU(lanes, dst.Idx(i, 2))
	})
	leave()
}

// transposeStrip takes 8 rows by 4 columns at a time, with rows c and c+4 in the halves of one vector.
func transposeStrip() {
	TEXT("transposeStrip", NOSPLIT, "func(to, from *uint32, depth, width int)")
	to, depth, width := pointer("to"), integer("depth"), integer("width")
	rows := []Mem{pointer("from")}
	for c := range 7 {
		rows = append(rows, Mem{Base: GP64()})
		LEAQ(rows[c].Idx(depth, 4), rows[c+1].Base)
	}
	overlapping(depth, 4, "step", func(k reg.Register) {
		var v [4]vector
		for c := range v {
			v[c] = YMM()
			VMOVDQU(rows[c].Idx(k, 4), v[c].AsX())
			VINSERTI128(U8(1), rows[c+4].Idx(k, 4), v[c], v[c])
		}
		for range 2 { // Two perfect shuffles transpose a 4x4 matrix.
			next := [4]vector{YMM(), YMM(), YMM(), YMM()}
			for c := range 2 {
				VPUNPCKLDQ(v[c+2], v[c], next[2*c])
				VPUNPCKHDQ(v[c+2], v[c], next[2*c+1])
			}
			v = next
		}
		place := GP64()
		MOVQ(k, place)
		IMULQ(width, place)
		for _, column := range v {
			VMOVDQU(column, to.Idx(place, 4))
			ADDQ(width, place)
		}
	})
	leave()
}
