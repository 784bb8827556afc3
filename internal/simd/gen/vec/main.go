// Vec generates the AVX2 loops of package vec, whose Go loops say what each computes.
package main

import (
	"fmt"
	"math"
	"slices"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	x86.ConstraintExpr("amd64,!purego")
	emitFloats()
	emitFolds()
	emitQuantized()
	emitMoves()
	emitWinograd()
	x86.Generate()
}

const lanes = 8

// The predicates of VCMPPS.
const (
	less      = operand.U8(1)
	unordered = operand.U8(3)
	notLess   = operand.U8(5)
)

type (
	vector = reg.VecVirtual
	// source is a vector or the memory that holds one.
	source      = operand.Op
	instruction = func(...operand.Op)
)

// function emits an assembly function. Results are stored by the body.
func function(name, signature string, body func()) {
	x86.TEXT(name+"AVX2", 0, "func"+signature)
	x86.Pragma("noescape")
	labels = 0
	body()
	x86.VZEROUPPER()
	x86.RET()
}

// do emits an instruction into a new vector. Its sources are in the order of a formula: do(VSUBPS, a, b) is a - b.
func do[I instruction | func(a, b operand.Op) | func(a, b, c operand.Op) | func(a, b, c, d operand.Op)](emit I, sources ...source) vector {
	result := x86.YMM()
	switch emit := any(emit).(type) {
	case func(a, b operand.Op):
		emit(sources[0], result)
	case func(a, b, c operand.Op):
		emit(sources[1], sources[0], result)
	case func(a, b, c, d operand.Op):
		emit(sources[2], sources[1], sources[0], result)
	case instruction:
		operands := append([]source{result}, sources...)
		slices.Reverse(operands)
		emit(operands...)
	}
	return result
}

func load(from source) vector { return do(x86.VMOVUPS, from) }

var constants = map[[lanes]uint32]operand.Mem{}

// constant returns memory that holds the given words, repeated to fill a vector.
func constant(words ...uint32) operand.Mem {
	key := [lanes]uint32(slices.Repeat(words, lanes/len(words)))
	if _, ok := constants[key]; !ok {
		constants[key] = x86.GLOBL(fmt.Sprint("constant", len(constants)), x86.RODATA|x86.NOPTR)
		for i := 0; i < lanes; i += 2 {
			x86.DATA(4*i, operand.U64(uint64(key[i+1])<<32|uint64(key[i])))
		}
	}
	return constants[key]
}

func float(x float64) operand.Mem { return constant(math.Float32bits(float32(x))) }

// splat returns a vector with a 32-bit parameter, or an element of one that is an array, in every lane.
func splat(name string, index ...int) vector {
	param := x86.Param(name)
	for _, i := range index {
		param = param.Index(i)
	}
	basic, err := param.Resolve()
	if err != nil {
		panic(err)
	}
	return do(x86.VBROADCASTSS, basic.Addr)
}

// spill moves a vector to the stack, to leave its register free.
func spill(v vector) operand.Mem {
	slot := x86.AllocLocal(4 * lanes)
	x86.VMOVUPS(v, slot)
	return slot
}
