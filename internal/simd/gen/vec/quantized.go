package main

import (
	"fmt"
	"math"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// combination is an op on two quantized operands, which it may scale first.
type combination struct {
	name           string
	scaled, linear bool
	f              func(a, b vector) vector
}

var combinations = []combination{
	{"add", true, true, by(x86.VPADDD)},
	{"sub", true, true, by(x86.VPSUBD)},
	{"mul", false, false, by(x86.VPMULLD)},
	{"squaredDifference", true, false, func(a, b vector) vector { d := do(x86.VPSUBD, a, b); return do(x86.VPMULLD, d, d) }},
}

func emitQuantized() {
	function("scaleSums", "(dst []float32, sums []int32, scales, biases []float32, scale, lo, hi float32)", scaleSums)
	for _, e := range []element{int8s, uint8s, int16s} {
		function("quantize"+e.title(), fmt.Sprintf("(dst []%s, x []float32, scale float32, zero int32)", e.name), e.quantize)
		function("dequantize"+e.title(), fmt.Sprintf("(dst []float32, x []%s, scale float32, zero int32)", e.name), e.dequantize)
	}
	for _, e := range []element{int8s, int16s} {
		function("requantize"+e.title(), fmt.Sprintf("(dst []%s, x []int32, offset int32, out [7]int32)", e.name), func() {
			x, offset := param("x", int32s), splat("offset")
			e.requantize(packed(requantized(func(i reg.Register, at int) vector { return do(x86.VPADDD, offset, x.at(i, at)) })))
		})
		for _, op := range combinations {
			if e.size == 1 && op.linear {
				function(op.name+e.title(), "(dst, a, b []int8, inA, inB, out [7]int32, estimate [4]float32)", func() {
					a, b := param("a", e), param("b", e)
					e.requantize(estimated(a, b, op.exact(a, b)))
				})
				continue
			}
			function(op.name+e.title(), fmt.Sprintf("(dst, a, b []%s, inA, inB, out [7]int32)", e.name), func() {
				e.requantize(op.exact(param("a", e), param("b", e)))
			})
		}
	}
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

// field returns memory that holds an element of an array parameter in every lane.
func field(name string, i int) source { return spill(splat(name, i)) }

// rescaler returns what applies a stage's multiplier.
func rescaler(stage string) func(vector) vector {
	left, half, right := field(stage, stageLeft), field(stage, stageHalf), field(stage, stageRight)
	m, nudge := splat(stage, stageMultiplier), load(constant(1<<30, 0))
	return func(x vector) vector {
		x = do(x86.VPSLLVD, x, left)
		product := func(x vector) vector { return do(x86.VPADDQ, do(x86.VPMULDQ, x, m), nudge) }
		even, odd := product(x), product(do(x86.VPSHUFD, x, operand.U8(0b11110101)))
		high := do(x86.VPBLENDD, do(x86.VPSRLQ, even, operand.U8(31)), do(x86.VPADDQ, odd, odd), operand.U8(0b10101010))
		return do(x86.VPSIGND, do(x86.VPSRLVD, do(x86.VPADDD, do(x86.VPABSD, high), half), right), high)
	}
}

type (
	// computation gives the 8 elements from i + at on.
	computation func(i reg.Register, at int) vector
	// words gives the 16 elements from i on, saturated to 16 bits, in the order that VPACKSSDW leaves them in.
	words func(i reg.Register) vector
)

func packed(f computation) words {
	return func(i reg.Register) vector { return do(x86.VPACKSSDW, f(i, 0), f(i, lanes)) }
}

func requantized(sum computation) computation {
	rescale, zero := rescaler("out"), field("out", stageZero)
	return func(i reg.Register, at int) vector { return do(x86.VPADDD, rescale(sum(i, at)), zero) }
}

func (op combination) exact(a, b slice) words {
	input := func(x slice, stage string) computation {
		zero, rescale := field(stage, stageZero), func(x vector) vector { return x }
		if op.scaled {
			rescale = rescaler(stage)
		}
		return func(i reg.Register, at int) vector { return rescale(do(x86.VPSUBD, x.load(i, at), zero)) }
	}
	left, right := input(a, "inA"), input(b, "inB")
	return packed(requantized(func(i reg.Register, at int) vector { return op.f(left(i, at), right(i, at)) }))
}

// estimated rounds a*estimate[0] + b*estimate[1] + estimate[2]. It falls back on exact
// if any of those is as far as estimate[3] from its integer.
func estimated(a, b slice, exact words) words {
	wa, wb, offset, safe := splat("estimate", 0), splat("estimate", 1), field("estimate", 2), field("estimate", 3)
	return func(i reg.Register) vector {
		var misses []vector
		result := packed(func(i reg.Register, at int) vector {
			y := mulAdd(do(x86.VCVTDQ2PS, a.load(i, at)), wa, mulAdd(do(x86.VCVTDQ2PS, b.load(i, at)), wb, offset))
			nearest := do(x86.VCVTPS2DQ, y)
			misses = append(misses, abs(sub(y, do(x86.VCVTDQ2PS, nearest))))
			return nearest
		})(i)
		doubts, sure := do(x86.VCMPPS, do(x86.VMAXPS, misses[0], misses[1]), safe, notLess), label("sure")
		x86.VTESTPS(doubts, doubts)
		x86.JZ(sure)
		x86.VMOVDQU(exact(i), result)
		x86.Label(string(sure))
		return result
	}
}

// requantize fills dst from f, within the limits of the stage out.
func (e element) requantize(f words) {
	limit := func(i int) source { v := splat("out", i); return spill(do(x86.VPACKSSDW, v, v)) }
	lo, hi := limit(stageLo), limit(stageHi)
	e.store(func(i reg.Register) vector { return do(x86.VPMINSW, do(x86.VPMAXSW, f(i), lo), hi) })
}

// store fills dst from f, saturated.
func (e element) store(f words) {
	dst, i := param("dst", e), zero()
	stepping(i, length("dst"), 2*lanes, func() {
		ordered := do(x86.VPERMQ, f(i), operand.U8(0b11011000))
		if e.size == 2 {
			x86.VMOVDQU(ordered, dst.at(i, 0))
			return
		}
		pack, upper := x86.VPACKSSWB, x86.XMM()
		if e.name == "uint8" {
			pack = x86.VPACKUSWB
		}
		x86.VEXTRACTI128(operand.U8(1), ordered, upper)
		pack(upper, ordered.AsX(), upper)
		x86.VMOVDQU(upper, dst.at(i, 0))
	})
}

// quantize rounds by adding the float just under a half, away from zero, and truncating.
func (e element) quantize() {
	const beyond = 1 << 17
	x, scale, zero := param("x", float32s), splat("scale"), splat("zero")
	e.store(packed(func(i reg.Register, at int) vector {
		steps := do(x86.VMINPS, do(x86.VMAXPS, do(x86.VDIVPS, x.load(i, at), scale), float(-beyond)), float(beyond))
		half := do(x86.VORPS, do(x86.VANDPS, steps, constant(signBit)), constant(math.Float32bits(0.5)-1))
		return do(x86.VPADDD, do(x86.VCVTTPS2DQ, add(steps, half)), zero)
	}))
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

func scaleSums() {
	scale, lo, hi := splat("scale"), splat("lo"), splat("hi")
	masked([]string{"sums", "scales", "biases"}, func(x ...vector) vector {
		return clamp(add(mul(do(x86.VCVTDQ2PS, x[0]), mul(scale, x[1])), x[2]), lo, hi)
	})
}
