package main

import (
	"fmt"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func emitMoves() {
	function("lookup", "(dst, x []byte, table *[256]byte)", lookup)
	emitRepeat(int8s, x86.VPBROADCASTB)
	emitRepeat(float32s, x86.VPBROADCASTD)
	emitMix(float32s, float32s, x86.VMULPS, x86.VADDPS)
	emitMix(int32s, int32s, x86.VPMULLD, x86.VPADDD)
	emitMix(int32s, int8s, x86.VPMULLD, x86.VPADDD)
}

func emitMix(to, from element, times, plus instruction) {
	function("mix"+from.title(), fmt.Sprintf("(dst []%[1]s, a, b []%[2]s, wa, wb %[1]s)", to.name, from.name), func() {
		a, b, wa, wb := param("a", from), param("b", from), splat("wa"), splat("wb")
		fill(to, func(i reg.Register) vector { return do(plus, do(times, a.load(i, 0), wa), do(times, b.load(i, 0), wb)) })
	})
}

func emitRepeat(e element, broadcast instruction) {
	function("repeat"+e.title(), fmt.Sprintf("(dst, x []%s, times int)", e.name), func() {
		dst, x, times, run := param("dst", e), param("x", e), integer("times"), zero()
		while(run, length("x"), 1, func() {
			v := do(broadcast, x.at(run, 0))
			strips(times, 4*lanes/e.size, func(i reg.Register, offsets []int) {
				for _, offset := range offsets {
					x86.VMOVUPS(v, dst.at(i, offset))
				}
			})
			dst.advance(times)
		})
	})
}

// lookup cuts each half of the table into 8 rows of 16, and keeps the XOR of each row with the one before.
// A shuffle gives 0 for a negative index, so with the index lowered by 16 for each row, the XOR of all
// the shuffles stops at the row that is wanted.
func lookup() {
	table := operand.Mem{Base: integer("table")}
	var rows [2][8]source
	for half := range rows {
		before := load(constant(0))
		for k := range rows[half] {
			row := do(x86.VBROADCASTI128, table.Offset(128*half+16*k))
			rows[half][k], before = spill(do(x86.VPXOR, row, before)), row
		}
	}
	dst, x, i, sixteen := param("dst", uint8s), param("x", uint8s), zero(), load(constant(0x10101010))
	stepping(i, length("dst"), 4*lanes, func() {
		keys := load(x.at(i, 0))
		index := do(x86.VPAND, keys, constant(0x7f7f7f7f))
		low, high := do(x86.VPSHUFB, load(rows[0][0]), index), do(x86.VPSHUFB, load(rows[1][0]), index)
		for k := 1; k < len(rows[0]); k++ {
			index = do(x86.VPSUBB, index, sixteen)
			low = do(x86.VPXOR, low, do(x86.VPSHUFB, load(rows[0][k]), index))
			high = do(x86.VPXOR, high, do(x86.VPSHUFB, load(rows[1][k]), index))
		}
		x86.VMOVDQU(do(x86.VPBLENDVB, low, high, keys), dst.at(i, 0))
	})
}
