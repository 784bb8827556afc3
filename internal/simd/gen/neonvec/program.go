package main

import (
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/gotypes"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

// vector names a value. It gets a register when its function is written.
type vector int

type line struct {
	instruction arm.Instruction
	operands    []vector
}

// program is a function that is being made.
type program struct {
	signature *gotypes.Signature
	// The prologue computes the invariants, each of which is known by the instruction that loads it.
	prologue, lines []line
	invariants      map[string]vector
	// These count what has been handed out.
	vectors, registers, labels int
}

var current program

// write emits the lines. A vector holds a register from the first line that names it to the last.
func (p *program) write() {
	lines := slices.Concat(p.prologue, p.lines)
	last := make([]int, p.vectors)
	for i, l := range lines {
		for _, v := range l.operands {
			last[v] = i
		}
	}
	var busyUntil [32]int
	assigned := map[vector]int{}
	for i, l := range lines {
		registers := make([]int, len(l.operands))
		for k, v := range slices.Backward(l.operands) {
			if _, ok := assigned[v]; !ok {
				free := slices.IndexFunc(busyUntil[:], func(until int) bool { return until <= i })
				if len(registers) > 1 && busyUntil[registers[1]] == i { // This spares most copies.
					free = registers[1]
				}
				if free < 0 {
					log.Fatal("there are too few vector registers")
				}
				assigned[v], busyUntil[free] = free, last[v]
			}
			registers[k] = assigned[v]
		}
		l.instruction(registers...)
	}
}

// update emits an instruction whose destination, the first operand, has a value already.
func update(instruction arm.Instruction, operands ...vector) {
	current.lines = append(current.lines, line{instruction, operands})
}

// do emits an instruction into a new vector.
func do(instruction arm.Instruction, sources ...vector) vector {
	result := vector(current.vectors)
	current.vectors++
	update(instruction, append([]vector{result}, sources...)...)
	return result
}

// onto emits an instruction that also reads its destination, which starts as a copy of v.
func onto(instruction arm.Instruction, v vector, sources ...vector) vector {
	result := do(func(r ...int) {
		if r[0] != r[1] {
			arm.Emit("VMOV V%d.B16, V%d.B16", r[1], r[0])
		}
	}, v)
	update(instruction, append([]vector{result}, sources...)...)
	return result
}

// text returns an instruction in the syntax of Go's assembler, where %d stands for a vector's register.
func text(syntax string) arm.Instruction { return func(r ...int) { arm.Emit(syntax, r[0]) } }

// emit emits an instruction that names no vector.
func emit(format string, operands ...any) { update(func(...int) { arm.Emit(format, operands...) }) }

// scratch is a general register that holds nothing for longer than the next instruction.
const scratch = "R16"

// register returns a new general register that is set from an operand.
func register(from string) string {
	if current.registers == 16 {
		log.Fatal("there are too few general registers")
	}
	name := fmt.Sprint("R", current.registers)
	current.registers++
	emit("MOVD %s, %s", from, name)
	return name
}

func newLabel(name string) string {
	current.labels++
	return fmt.Sprint(name, current.labels)
}

func label(name string) { update(func(...int) { arm.Label(name) }) }

// loop emits a body that may branch back to its top. The vectors that it takes from outside keep their registers,
// and the general registers that it takes for itself are free again after it.
func loop(body func(top string)) {
	top, start, older, registers := newLabel("loop"), len(current.lines), vector(current.vectors), current.registers
	label(top)
	body(top)
	current.registers = registers
	var kept []vector
	for _, l := range current.lines[start:] {
		for _, v := range l.operands {
			if v < older || slices.ContainsFunc(current.prologue, func(l line) bool { return l.operands[0] == v }) {
				kept = append(kept, v)
			}
		}
	}
	update(func(...int) {}, kept...)
}

// invariant returns a vector with the 32 bits of an operand in every lane. It is set once, as the function begins.
func invariant(operand string) vector {
	if _, ok := current.invariants[operand]; !ok {
		current.invariants[operand] = vector(current.vectors)
		current.vectors++
		current.prologue = append(current.prologue, line{func(r ...int) {
			arm.Emit("MOVW %s, %s", operand, scratch)
			arm.Emit("VDUP %s, V%d.S4", scratch, r[0])
		}, []vector{current.invariants[operand]}})
	}
	return current.invariants[operand]
}

func constant(bits uint32) vector { return invariant(fmt.Sprintf("$%#x", bits)) }

func float(x float64) vector { return constant(math.Float32bits(float32(x))) }

func splat(name string) vector { return invariant(place(argument(name))) }

// fresh returns a copy of v that may be updated.
func fresh(v vector) vector { return onto(func(...int) {}, v) }
