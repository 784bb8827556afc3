package main

import (
	"fmt"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

// combinations are the ops on two quantized operands, which they may scale first.
var combinations = []struct {
	name   string
	scaled bool
	f      func(a, b vector) vector
}{
	{"add", true, by(arm.Add32)},
	{"sub", true, by(arm.Sub32)},
	{"mul", false, by(arm.Mul32)},
	{"squaredDifference", true, func(a, b vector) vector { d := do(arm.Sub32, a, b); return do(arm.Mul32, d, d) }},
}

func emitQuantized() {
	function("scaleSums", "(dst []float32, sums []int32, scales, biases []float32, scale, lo, hi float32)", scaleSums)
	for _, e := range []element{int8s, uint8s, int16s} {
		function("quantize"+e.title(), fmt.Sprintf("(dst []%s, x []float32, scale float32, zero int32)", e.name), e.quantize)
		function("dequantize"+e.title(), fmt.Sprintf("(dst []float32, x []%s, scale float32, zero int32)", e.name), e.dequantize)
	}
	for _, e := range []element{int8s, int16s} {
		function("requantize"+e.title(), fmt.Sprintf("(dst []%s, x []int32, offset int32, out [7]int32)", e.name), func() {
			x := param("x", int32s)
			e.requantize([]cursor{x}, func() []vector {
				return each(x.read(run), func(x vector) vector { return do(arm.Add32, x, splat("offset")) })
			})
		})
		for _, op := range combinations {
			function(op.name+e.title(), fmt.Sprintf("(dst, a, b []%s, inA, inB, out [7]int32)", e.name), func() {
				a, b := param("a", e), param("b", e)
				inA, inB := input("inA", op.scaled), input("inB", op.scaled)
				e.requantize([]cursor{a, b}, func() []vector {
					return eachPair(each(a.widened(run), inA), each(b.widened(run), inB), op.f)
				})
			})
		}
	}
}

// The elements of a stage parameter, as package vec lays them out.
const stageZero, stageLeft, stageMultiplier, stageRight, stageLo, stageHi = 0, 1, 2, 4, 5, 6

func field(stage string, i int) vector { return invariant(place(argument(stage).Index(i))) }

// rescaler returns what applies a stage's multiplier. SRSHL rounds ties up, so negative values first lose one,
// unless the shift is zero and so lacks the sign bit.
func rescaler(stage string) func(vector) vector {
	shift := do(arm.Neg32, field(stage, stageRight))
	return func(x vector) vector {
		high := do(arm.Sqrdmulh, do(arm.Sshl32, x, field(stage, stageLeft)), field(stage, stageMultiplier))
		return do(arm.Srshl32, onto(arm.AddSign32, high, do(arm.And, high, shift)), shift)
	}
}

func input(stage string, scaled bool) func(vector) vector {
	rescale := func(x vector) vector { return x }
	if scaled {
		rescale = rescaler(stage)
	}
	return func(x vector) vector { return rescale(do(arm.Sub32, x, field(stage, stageZero))) }
}

// requantize fills dst from sums by the stage out.
func (e element) requantize(sources []cursor, sums func() []vector) {
	limit := func(i int) vector { return packed([]vector{field("out", i), field("out", i)}) }
	rescale, lo, hi := rescaler("out"), limit(stageLo), limit(stageHi)
	fill(e, sources, func() []vector {
		words := packed(each(sums(), func(x vector) vector { return do(arm.Add32, rescale(x), field("out", stageZero)) }))
		return e.narrowed(do(arm.Smin16, do(arm.Smax16, words, lo), hi))
	})
}

// packed saturates a run to 16 bits.
func packed(halves []vector) vector {
	words := do(arm.Sqxtn32[0], halves[0])
	update(arm.Sqxtn32[1], words, halves[1])
	return words
}

// narrowed saturates a run of 16 bits to the element's type.
func (e element) narrowed(words vector) []vector {
	if narrow, ok := map[string]arm.Instruction{"int8": arm.Sqxtn16[0], "uint8": arm.Sqxtun16}[e.name]; ok {
		words = do(narrow, words)
	}
	return []vector{words}
}

// quantize leaves rounding and saturation to FCVTAS. That would make 0 of NaN, so FMAXNM first makes it very low.
func (e element) quantize() {
	x := param("x", float32s)
	fill(e, []cursor{x}, func() []vector {
		return e.narrowed(packed(each(x.read(run), func(x vector) vector {
			steps := do(arm.Fmaxnm, div(x, splat("scale")), float(-1<<17))
			return do(arm.Sqadd32, do(arm.Fcvtas, steps), splat("zero"))
		})))
	})
}

func (e element) dequantize() {
	x := param("x", e)
	fill(float32s, []cursor{x}, func() []vector {
		return each(x.widened(run), func(x vector) vector {
			return mul(do(arm.Scvtf, do(arm.Sub32, x, splat("zero"))), splat("scale"))
		})
	})
}

func scaleSums() {
	sums, scales, biases := param("sums", int32s), param("scales", float32s), param("biases", float32s)
	inPlace(func(width int) vector {
		scaled := mul(do(arm.Scvtf, sums.read(width)[0]), mul(splat("scale"), scales.read(width)[0]))
		return clamp(add(scaled, biases.read(width)[0]), splat("lo"), splat("hi"))
	})
}
