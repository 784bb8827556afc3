// Command avx2 generates the matrix kernels of package simd for AVX2 with FMA.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

func main() {
	ConstraintExpr("!purego")
	declareConstants()
	for _, kernel := range tile.Kernels() {
		multiply(kernel)
	}
	dot("dotFloats", "func(sums, x []float32, weights *float32, stride int)", true)
	dot("dotInts", "func(sums []int32, x []int16, weights *int8, stride int)", false)
	for _, kernel := range []int{3, 5} {
		for _, stride := range []int{1, 2} {
			line(kernel, stride, 7)
			line(kernel, stride, 8)
		}
	}
	widenBytes()
	transposeStrip()
	Generate()
}

type vector interface {
	reg.Register
	reg.Vec
}

func integer(param string) reg.Register { return Load(Param(param), GP64()) }

// argument is where a parameter lies in memory.
func argument(param string) Mem {
	basic, err := Param(param).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func length(slice string) reg.Register { return Load(Param(slice).Len(), GP64()) }

func pointer(param string) Mem { return Mem{Base: integer(param)} }

func elements(slice string) Mem { return Mem{Base: Load(Param(slice).Base(), GP64())} }

// fresh applies an instruction of one operand, and returns its result in a new register.
func fresh(instruction func(...Op), from Op) vector {
	to := YMM()
	instruction(from, to)
	return to
}

func load(from Op) vector {
	to := YMM()
	VMOVDQU(from, to)
	return to
}

func zero() reg.GPVirtual {
	counter := GP64()
	XORL(counter.As32(), counter.As32())
	return counter
}

// alignLoop starts what follows on a cache line. Otherwise a loop's speed varies by some percent with the code before it.
func alignLoop() { Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(64)}}) }

func leave() {
	VZEROUPPER()
	RET()
}
