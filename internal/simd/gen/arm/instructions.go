package arm

import "fmt"

// Instruction emits an instruction on vector registers, destination first.
type Instruction func(registers ...int)

// encoded returns an instruction that is written as its bits, since Go's assembler lacks many of them.
// Arm's own syntax follows as a comment.
func encoded(bits uint32, syntax string) Instruction {
	return func(registers ...int) {
		word, operands := bits, make([]any, len(registers))
		for i, register := range registers {
			word, operands[i] = word|uint32(register)<<[]int{0, 5, 16}[i], register
		}
		Emit("WORD $0x%08x // %s", word, fmt.Sprintf(syntax, operands...))
	}
}

// A Pair is an instruction on the low half of a vector, and the same on the high half.
type Pair [2]Instruction

// The instructions. A number in a name is the bits of the integers that the instruction reads.
var (
	Eor = encoded(0x6e201c00, "eor v%d.16b, v%d.16b, v%d.16b")
	And = encoded(0x4e201c00, "and v%d.16b, v%d.16b, v%d.16b")
	Bsl = encoded(0x6e601c00, "bsl v%d.16b, v%d.16b, v%d.16b")

	Fadd     = encoded(0x4e20d400, "fadd v%d.4s, v%d.4s, v%d.4s")
	Faddp    = encoded(0x6e20d400, "faddp v%d.4s, v%d.4s, v%d.4s")
	Fmax     = encoded(0x4e20f400, "fmax v%d.4s, v%d.4s, v%d.4s")
	Fmin     = encoded(0x4ea0f400, "fmin v%d.4s, v%d.4s, v%d.4s")
	Fmla     = encoded(0x4e20cc00, "fmla v%d.4s, v%d.4s, v%d.4s")
	FmlaLane = encoded(0x4f801000, "fmla v%d.4s, v%d.4s, v%d.s[0]")
	Fmls     = encoded(0x4ea0cc00, "fmls v%d.4s, v%d.4s, v%d.4s")
	Fsub     = encoded(0x4ea0d400, "fsub v%d.4s, v%d.4s, v%d.4s")
	Fmul     = encoded(0x6e20dc00, "fmul v%d.4s, v%d.4s, v%d.4s")
	Fdiv     = encoded(0x6e20fc00, "fdiv v%d.4s, v%d.4s, v%d.4s")
	Fabs     = encoded(0x4ea0f800, "fabs v%d.4s, v%d.4s")
	Fneg     = encoded(0x6ea0f800, "fneg v%d.4s, v%d.4s")
	Fsqrt    = encoded(0x6ea1f800, "fsqrt v%d.4s, v%d.4s")
	Fmaxnm   = encoded(0x4e20c400, "fmaxnm v%d.4s, v%d.4s, v%d.4s")
	Fminnm   = encoded(0x4ea0c400, "fminnm v%d.4s, v%d.4s, v%d.4s")
	Fmaxv    = encoded(0x6e30f800, "fmaxv s%d, v%d.4s")
	Fminv    = encoded(0x6eb0f800, "fminv s%d, v%d.4s")
	Fcmeq    = encoded(0x4e20e400, "fcmeq v%d.4s, v%d.4s, v%d.4s")
	Fcmgt    = encoded(0x6ea0e400, "fcmgt v%d.4s, v%d.4s, v%d.4s")
	Fcvtas   = encoded(0x4e21c800, "fcvtas v%d.4s, v%d.4s")
	Scvtf    = encoded(0x4e21d800, "scvtf v%d.4s, v%d.4s")

	Smaxv8 = encoded(0x0e30a800, "smaxv b%d, v%d.8b")
	Smax8  = encoded(0x4e206400, "smax v%d.16b, v%d.16b, v%d.16b")
	Smin8  = encoded(0x4e206c00, "smin v%d.16b, v%d.16b, v%d.16b")
	Sxtl8  = Pair{encoded(0x0f08a400, "sxtl v%d.8h, v%d.8b"), encoded(0x4f08a400, "sxtl2 v%d.8h, v%d.16b")}
	Uxtl8  = Pair{encoded(0x2f08a400, "uxtl v%d.8h, v%d.8b"), encoded(0x6f08a400, "uxtl2 v%d.8h, v%d.16b")}
	// These need the dot product extension.
	Sdot8     = encoded(0x4e809400, "sdot v%d.4s, v%d.16b, v%d.16b")
	SdotLane8 = encoded(0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b[0]")

	Add16    = encoded(0x4e608400, "add v%d.8h, v%d.8h, v%d.8h")
	Sub16    = encoded(0x6e608400, "sub v%d.8h, v%d.8h, v%d.8h")
	Smax16   = encoded(0x4e606400, "smax v%d.8h, v%d.8h, v%d.8h")
	Smin16   = encoded(0x4e606c00, "smin v%d.8h, v%d.8h, v%d.8h")
	Halve16  = encoded(0x4f1f2400, "srshr v%d.8h, v%d.8h, #1")
	Sxtl16   = Pair{encoded(0x0f10a400, "sxtl v%d.4s, v%d.4h"), encoded(0x4f10a400, "sxtl2 v%d.4s, v%d.8h")}
	Sqxtun16 = encoded(0x2e212800, "sqxtun v%d.8b, v%d.8h")
	Sqxtn16  = Pair{encoded(0x0e214800, "sqxtn v%d.8b, v%d.8h"), encoded(0x4e214800, "sqxtn2 v%d.16b, v%d.8h")}
	Smlal16  = Pair{encoded(0x0e608000, "smlal v%d.4s, v%d.4h, v%d.4h"), encoded(0x4e608000, "smlal2 v%d.4s, v%d.8h, v%d.8h")}
	// The last register of these is one of the first 16.
	SmlalLane = [2]Pair{
		{encoded(0x0f402000, "smlal v%d.4s, v%d.4h, v%d.h[0]"), encoded(0x4f402000, "smlal2 v%d.4s, v%d.8h, v%d.h[0]")},
		{encoded(0x0f502000, "smlal v%d.4s, v%d.4h, v%d.h[1]"), encoded(0x4f502000, "smlal2 v%d.4s, v%d.8h, v%d.h[1]")},
	}

	Add32          = encoded(0x4ea08400, "add v%d.4s, v%d.4s, v%d.4s")
	Addp32         = encoded(0x4ea0bc00, "addp v%d.4s, v%d.4s, v%d.4s")
	Sub32          = encoded(0x6ea08400, "sub v%d.4s, v%d.4s, v%d.4s")
	Mul32          = encoded(0x4ea09c00, "mul v%d.4s, v%d.4s, v%d.4s")
	Sqadd32        = encoded(0x4ea00c00, "sqadd v%d.4s, v%d.4s, v%d.4s")
	Addv32         = encoded(0x4eb1b800, "addv s%d, v%d.4s")
	Srshl32        = encoded(0x4ea05400, "srshl v%d.4s, v%d.4s, v%d.4s")
	ToExponent32   = encoded(0x4f375400, "shl v%d.4s, v%d.4s, #23")
	FromExponent32 = encoded(0x4f290400, "sshr v%d.4s, v%d.4s, #23")
	Neg32          = encoded(0x6ea0b800, "neg v%d.4s, v%d.4s")
	Sshl32         = encoded(0x4ea04400, "sshl v%d.4s, v%d.4s, v%d.4s")
	AddSign32      = encoded(0x4f211400, "ssra v%d.4s, v%d.4s, #31")
	Sqrdmulh       = encoded(0x6ea0b400, "sqrdmulh v%d.4s, v%d.4s, v%d.4s")
	Evens32        = encoded(0x4e801800, "uzp1 v%d.4s, v%d.4s, v%d.4s")
	Zip32          = Pair{encoded(0x4e803800, "zip1 v%d.4s, v%d.4s, v%d.4s"), encoded(0x4e807800, "zip2 v%d.4s, v%d.4s, v%d.4s")}
	Sqxtn32        = Pair{encoded(0x0e614800, "sqxtn v%d.4h, v%d.4s"), encoded(0x4e614800, "sqxtn2 v%d.8h, v%d.4s")}
	Smull32        = Pair{encoded(0x0ea0c000, "smull v%d.2d, v%d.2s, v%d.2s"), encoded(0x4ea0c000, "smull2 v%d.2d, v%d.4s, v%d.4s")}

	Add64  = encoded(0x4ee08400, "add v%d.2d, v%d.2d, v%d.2d")
	Neg64  = encoded(0x6ee0b800, "neg v%d.2d, v%d.2d")
	Ushl64 = encoded(0x6ee04400, "ushl v%d.2d, v%d.2d, v%d.2d")
	Zip64  = Pair{encoded(0x4ec03800, "zip1 v%d.2d, v%d.2d, v%d.2d"), encoded(0x4ec07800, "zip2 v%d.2d, v%d.2d, v%d.2d")}
)
