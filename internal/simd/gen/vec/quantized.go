package main

import (
	"fmt"
	"math"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// combinations says how each op joins two operands, and whether they are scaled first.
var combinations = []struct {
	name   string
	scaled bool
	f      func(a, b vector) vector
}{
	{"add", true, by(x86.VPADDD)},
	{"sub", true, by(x86.VPSUBD)},
	{"mul", false, by(x86.VPMULLD)},
	{"squaredDifference", true, func(a, b vector) vector { d := do(x86.VPSUBD, a, b); return do(x86.VPMULLD, d, d) }},
}

func emitQuantized() {
	for _, e := range []element{int8s, uint8s, int16s} {
		function("quantize"+e.title(), fmt.Sprintf("(dst []%s, x []float32, scale float32, zero int32)", e.name), e.quantize)
		function("dequantize"+e.title(), fmt.Sprintf("(dst []float32, x []%s, scale float32, zero int32)", e.name), e.dequantize)
	}
	for _, e := range []element{int8s, int16s} {
		function("requantize"+e.title(), fmt.Sprintf("(dst []%s, x []int32, offset int32, out [7]int32)", e.name), func() {
			x, offset := param("x", int32s), splat("offset")
			e.requantize(func(i reg.Register, at int) vector { return do(x86.VPADDD, offset, x.at(i, at)) })
		})
		for _, op := range combinations {
			function(op.name+e.title(), fmt.Sprintf("(dst, a, b []%s, inA, inB, out [7]int32)", e.name), func() {
				a, b := e.input("a", "inA", op.scaled), e.input("b", "inB", op.scaled)
				e.requantize(func(i reg.Register, at int) vector { return op.f(a(i, at), b(i, at)) })
			})
		}
	}
	function("lookup", "(dst, x []byte, table *[256]byte)", lookup)
	emitRepeat(int8s, x86.VPBROADCASTB)
	emitRepeat(float32s, x86.VPBROADCASTD)
	emitMix(float32s, float32s, x86.VMULPS, x86.VADDPS)
	emitMix(int32s, int32s, x86.VPMULLD, x86.VPADDD)
	emitMix(int32s, int8s, x86.VPMULLD, x86.VPADDD)
}

// The elements of a stage parameter, as package vec lays them out.
const (
	stageZero = iota
	stageLeft
	stageMultiplier
	stageHalf
	stageRight
	stageLo
	stageHi
)

// rescaler loads a stage's multiplier, and returns what applies it. The values that hold moves stay in memory.
func rescaler(stage string, hold func(vector) source) func(vector) vector {
	field := func(i int) source { return hold(splat(stage, i)) }
	left, m, half, right := field(stageLeft), splat(stage, stageMultiplier), field(stageHalf), field(stageRight)
	nudge := load(constant(1<<30, 0))
	return func(x vector) vector {
		x = do(x86.VPSLLVD, x, left)
		product := func(x vector) vector { return do(x86.VPADDQ, do(x86.VPMULDQ, x, m), nudge) }
		even, odd := product(x), product(do(x86.VPSHUFD, x, operand.U8(0b11110101)))
		high := do(x86.VPBLENDD, do(x86.VPSRLQ, even, operand.U8(31)), do(x86.VPADDQ, odd, odd), operand.U8(0b10101010))
		return do(x86.VPSIGND, do(x86.VPSRLVD, do(x86.VPADDD, do(x86.VPABSD, high), half), right), high)
	}
}

// computation gives the vector for the elements from i + at on.
type computation func(i reg.Register, at int) vector

func (e element) input(name, stage string, scaled bool) computation {
	x, zero := param(name, e), spill(splat(stage, stageZero))
	rescale := func(x vector) vector { return x }
	if scaled {
		rescale = rescaler(stage, func(v vector) source { return spill(v) })
	}
	return func(i reg.Register, at int) vector { return rescale(do(x86.VPSUBD, x.load(i, at), zero)) }
}

// requantize fills dst from sums, by the stage out.
func (e element) requantize(sum computation) {
	rescale, zero := rescaler("out", func(v vector) source { return v }), spill(splat("out", stageZero))
	bound := func(i int) source { v := splat("out", i); return spill(do(x86.VPACKSSDW, v, v)) }
	lo, hi := bound(stageLo), bound(stageHi)
	e.store(func(i reg.Register, at int) vector { return do(x86.VPADDD, rescale(sum(i, at)), zero) },
		func(words vector) vector { return do(x86.VPMINSW, do(x86.VPMAXSW, words, lo), hi) })
}

// store fills dst with the results of f, saturated, 16 at a time. On the way, limit sees them as 16-bit words.
func (e element) store(f computation, limit func(words vector) vector) {
	dst, i := param("dst", e), zero()
	stepping(i, length("dst"), 2*lanes, func() {
		words := do(x86.VPERMQ, limit(do(x86.VPACKSSDW, f(i, 0), f(i, lanes))), operand.U8(0b11011000))
		if e.size == 2 {
			x86.VMOVDQU(words, dst.at(i, 0))
			return
		}
		pack, upper := x86.VPACKSSWB, x86.XMM()
		if e.name == "uint8" {
			pack = x86.VPACKUSWB
		}
		x86.VEXTRACTI128(operand.U8(1), words, upper)
		pack(upper, words.AsX(), upper)
		x86.VMOVDQU(upper, dst.at(i, 0))
	})
}

// quantize rounds by adding the float just under a half, away from zero, and truncating.
func (e element) quantize() {
	const beyond = 1 << 17
	x, scale, zero := param("x", float32s), splat("scale"), splat("zero")
	e.store(func(i reg.Register, at int) vector {
		steps := do(x86.VMINPS, do(x86.VMAXPS, do(x86.VDIVPS, x.load(i, at), scale), float(-beyond)), float(beyond))
		half := do(x86.VORPS, do(x86.VANDPS, steps, constant(signBit)), constant(math.Float32bits(0.5)-1))
		return do(x86.VPADDD, do(x86.VCVTTPS2DQ, add(steps, half)), zero)
	}, func(words vector) vector { return words })
}

// fill sets the 32-bit elements of dst to the results of f.
func fill(e element, f func(i reg.Register) vector) {
	dst, i := param("dst", e), zero()
	stepping(i, length("dst"), lanes, func() { x86.VMOVUPS(f(i), dst.at(i, 0)) })
}

func (e element) dequantize() {
	x, scale, zero := param("x", e), splat("scale"), splat("zero")
	fill(float32s, func(i reg.Register) vector { return mul(do(x86.VCVTDQ2PS, do(x86.VPSUBD, x.load(i, 0), zero)), scale) })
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
