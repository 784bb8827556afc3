package main

import "fmt"

// instruction emits an instruction on vector registers, destination first.
type instruction func(registers ...int)

// encoded returns an instruction that is written as its bits, since Go's assembler lacks many of them.
// Arm's own syntax follows as a comment.
func encoded(bits uint32, syntax string) instruction {
	return func(registers ...int) {
		word, operands := bits, make([]any, len(registers))
		for i, register := range registers {
			word, operands[i] = word|uint32(register)<<[]int{0, 5, 16}[i], register
		}
		emit("WORD $0x%08x // %s", word, fmt.Sprintf(syntax, operands...))
	}
}

// A pair is an instruction on the low half of a vector, and the same on the high half.
type pair [2]instruction

var (
	eor = encoded(0x6e201c00, "eor v%d.16b, v%d.16b, v%d.16b")

	fadd     = encoded(0x4e20d400, "fadd v%d.4s, v%d.4s, v%d.4s")
	faddp    = encoded(0x6e20d400, "faddp v%d.4s, v%d.4s, v%d.4s")
	fmax     = encoded(0x4e20f400, "fmax v%d.4s, v%d.4s, v%d.4s")
	fmin     = encoded(0x4ea0f400, "fmin v%d.4s, v%d.4s, v%d.4s")
	fmla     = encoded(0x4e20cc00, "fmla v%d.4s, v%d.4s, v%d.4s")
	fmlaLane = encoded(0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s[0]")

	smax8 = encoded(0x4e206400, "smax v%d.16b, v%d.16b, v%d.16b")
	smin8 = encoded(0x4e206c00, "smin v%d.16b, v%d.16b, v%d.16b")
	sxtl8 = pair{encoded(0x0f08a400, "sxtl v%d.8h, v%d.8b"), encoded(0x4f08a400, "sxtl2 v%d.8h, v%d.16b")}
	uxtl8 = pair{encoded(0x2f08a400, "uxtl v%d.8h, v%d.8b"), encoded(0x6f08a400, "uxtl2 v%d.8h, v%d.16b")}

	add16   = encoded(0x4e608400, "add v%d.8h, v%d.8h, v%d.8h")
	sub16   = encoded(0x6e608400, "sub v%d.8h, v%d.8h, v%d.8h")
	smax16  = encoded(0x4e606400, "smax v%d.8h, v%d.8h, v%d.8h")
	smin16  = encoded(0x4e606c00, "smin v%d.8h, v%d.8h, v%d.8h")
	halve16 = encoded(0x4f1f2400, "srshr v%d.8h, v%d.8h, #1")
	sqxtn16 = pair{encoded(0x0e214800, "sqxtn v%d.8b, v%d.8h"), encoded(0x4e214800, "sqxtn2 v%d.16b, v%d.8h")}
	smlal16 = pair{encoded(0x0e608000, "smlal v%d.4s, v%d.4h, v%d.4h"), encoded(0x4e608000, "smlal2 v%d.4s, v%d.8h, v%d.8h")}
	// The last register of these is one of the first 16.
	smlalLane = [2]pair{
		{encoded(0x0f402000, "smlal v%d.4s, v%d.4h, v%d.h[0]"), encoded(0x4f402000, "smlal2 v%d.4s, v%d.8h, v%d.h[0]")},
		{encoded(0x0f502000, "smlal v%d.4s, v%d.4h, v%d.h[1]"), encoded(0x4f502000, "smlal2 v%d.4s, v%d.8h, v%d.h[1]")},
	}

	add32     = encoded(0x4ea08400, "add v%d.4s, v%d.4s, v%d.4s")
	addp32    = encoded(0x4ea0bc00, "addp v%d.4s, v%d.4s, v%d.4s")
	sub32     = encoded(0x6ea08400, "sub v%d.4s, v%d.4s, v%d.4s")
	neg32     = encoded(0x6ea0b800, "neg v%d.4s, v%d.4s")
	sshl32    = encoded(0x4ea04400, "sshl v%d.4s, v%d.4s, v%d.4s")
	addSign32 = encoded(0x4f211400, "ssra v%d.4s, v%d.4s, #31")
	sqrdmulh  = encoded(0x6ea0b400, "sqrdmulh v%d.4s, v%d.4s, v%d.4s")
	evens32   = encoded(0x4e801800, "uzp1 v%d.4s, v%d.4s, v%d.4s")
	zip32     = pair{encoded(0x4e803800, "zip1 v%d.4s, v%d.4s, v%d.4s"), encoded(0x4e807800, "zip2 v%d.4s, v%d.4s, v%d.4s")}
	sqxtn32   = pair{encoded(0x0e614800, "sqxtn v%d.4h, v%d.4s"), encoded(0x4e614800, "sqxtn2 v%d.8h, v%d.4s")}
	smull32   = pair{encoded(0x0ea0c000, "smull v%d.2d, v%d.2s, v%d.2s"), encoded(0x4ea0c000, "smull2 v%d.2d, v%d.4s, v%d.4s")}

	add64  = encoded(0x4ee08400, "add v%d.2d, v%d.2d, v%d.2d")
	neg64  = encoded(0x6ee0b800, "neg v%d.2d, v%d.2d")
	ushl64 = encoded(0x6ee04400, "ushl v%d.2d, v%d.2d, v%d.2d")
	zip64  = pair{encoded(0x4ec03800, "zip1 v%d.2d, v%d.2d, v%d.2d"), encoded(0x4ec07800, "zip2 v%d.2d, v%d.2d, v%d.2d")}
)
