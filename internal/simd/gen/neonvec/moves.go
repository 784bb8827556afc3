package main

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

func emitMoves() {
	function("lookup", "(dst, x []byte, table *[256]byte)", lookup)
	for _, e := range []element{int8s, float32s} {
		function("repeat"+e.title(), fmt.Sprintf("(dst, x []%s, times int)", e.name), e.repeat)
	}
	emitMix(float32s, float32s, mul, add)
	for _, e := range []element{int32s, int8s} {
		emitMix(int32s, e, by(arm.Mul32), by(arm.Add32))
	}
}

func emitMix(to, from element, times, plus func(a, b vector) vector) {
	function("mix"+from.title(), fmt.Sprintf("(dst []%[1]s, a, b []%[2]s, wa, wb %[1]s)", to.name, from.name), func() {
		a, b := param("a", from), param("b", from)
		fill(to, []cursor{a, b}, func() []vector {
			return eachPair(a.widened(run), b.widened(run), func(a, b vector) vector {
				return plus(times(a, splat("wa")), times(b, splat("wb")))
			})
		})
	})
}

func (e element) repeat() {
	dst, x := param("dst", e), param("x", e)
	whole(length("x"), 1, func(int) {
		v := x.read(1)
		strips(integer("times"), []cursor{dst}, func(width int) { dst.write(width, slices.Repeat(v, max(width<<e.shift/16, 1))...) })
	})
}

// lookup searches each quarter of the table in turn. TBX leaves a byte as it is if its key lies beyond the quarter.
// A quarter must be in four neighbouring registers, so the table takes the upper 16, which these few vectors never reach.
func lookup() {
	const quarters = 4
	quarter := func(k int) string { return arm.List(16+4*k, 4, "B16") }
	dst, x, table := param("dst", uint8s), param("x", uint8s), integer("table")
	for k := range quarters {
		emit("VLD1.P 64(%s), %s", table, quarter(k))
	}
	stepping(length("dst"), 32, []cursor{dst, x}, func(width int) {
		dst.write(width, each(x.read(width), func(keys vector) vector {
			search := func(name string, k int) arm.Instruction {
				return func(r ...int) { arm.Emit("%s V%d.B16, %s, V%d.B16", name, r[1], quarter(k), r[0]) }
			}
			found := do(search("VTBL", 0), keys)
			for k := 1; k < quarters; k++ {
				update(search("VTBX", k), found, do(arm.Eor, keys, constant(0x40404040*uint32(k))))
			}
			return found
		})...)
	})
}
