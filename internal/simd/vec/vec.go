// Package vec has the loops that compute on slices element by element, or along one axis.
//
// Each function's Go loop is its specification. Where the active instruction set has a vector loop for the
// element types in hand, that runs in its place: with the same result for integers, and within rounding for floats.
// The length of dst says how much is computed, and a source that is too short panics before any loop starts.
// [Unary.Apply], [Pairwise] and [ScaleSums] may work in place. In all other loops, dst must overlap no source.
package vec

//go:generate go run -C ../gen ./vec -out ../vec/loops_amd64.s -stubs ../vec/loops_amd64.go -pkg vec
//go:generate go run -C ../gen ./neonvec -out ../vec/loops_arm64.s -stubs ../vec/loops_arm64.go

// Stored is the type of a quantized activation.
type Stored interface{ int8 | uint8 | int16 }

// Number is any type that the loops compute with.
type Number interface {
	Stored | int32 | int64 | float32
}

type operation uint8

const (
	opClamp operation = iota
	opAffine
	opLeaky
	opAbs
	opSquare
	opSqrt
	opRsqrt
	opHardSwish
	opExp
	opLog
	opLogistic
	opTanh
	opGelu
	opGeluTanh

	opAdd
	opSub
	opMul
	opDiv
	opMaximum
	opMinimum
	opSquaredDifference
	opPrelu

	opSumColumns
	opSumRows
	opMaxColumns
	opMaxRows
	opMinColumns
	opMinRows
	opFiniteRange
	opWidenRanges

	opQuantize
	opDequantize
	opRequantize
	opScaleSums
	opLookup
	opRepeat
	opMix

	opToTerms
	opFromTerms

	operations
)

// vectorLoops holds the active set's loops for each operation. Their function types tell them apart.
var vectorLoops [operations][]any

// vectorLoop returns an operation's vector loop of type F, or nil.
func vectorLoop[F any](op operation) (none F) {
	for _, loop := range vectorLoops[op] {
		if loop, ok := loop.(F); ok {
			return loop
		}
	}
	return none
}

// A vector loop that cannot work in place ends by stepping back over what it has done, so it needs a least length:
// lanes where it writes 32-bit elements, and half or all of a vector's bytes where it writes smaller ones.
const lanes, halfVector, wholeVector = 8, 16, 32

// first returns the first n elements of x. Unlike x[:n], it does not reach into spare capacity.
func first[T any](x []T, n int) []T { return x[:n:len(x)] }
