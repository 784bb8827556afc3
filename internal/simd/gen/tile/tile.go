// Package tile lists the tile kernels and the layout of their arguments, for the generators of all instruction sets.
package tile

import "fmt"

// Rows is how many rows of sums a kernel keeps in registers.
const Rows = 6

// Finish is what a kernel does with its sums.
type Finish struct {
	Name string
	// InSize and OutSize are the bytes of one input and of one output.
	InSize, OutSize int
}

// The finishes.
var (
	Float = Finish{"float", 4, 4}
	Sum   = Finish{"sum", 2, 4}
	Byte  = Finish{"byte", 2, 1}
	Word  = Finish{"word", 2, 2}
)

// The offsets of the fields of simd.FloatFinish, simd.ByteFinish and simd.WordFinish.
const (
	FloatLo, FloatHi = 64, 68

	ByteSignificand, ByteShift         = 64, 128
	ByteZero, ByteLo, ByteHi, ByteFlip = 192, 194, 195, 196

	WordSignificand, WordExcess = 64, 128
	WordAddend, WordShift       = 192, 320
	WordOdd                     = 64 // from the even channels of WordAddend and WordShift to the odd ones
	WordLo, WordHi              = 448, 450
)

// Kernel is one tile kernel.
type Kernel struct {
	Finish
	Depthwise bool
	Width     int
}

// Kernels lists all the tile kernels.
func Kernels() []Kernel {
	var kernels []Kernel
	for _, finish := range []Finish{Float, Sum, Byte, Word} {
		for _, depthwise := range []bool{false, true} {
			kernels = append(kernels, Kernel{finish, depthwise, 8}, Kernel{finish, depthwise, 16})
		}
	}
	return kernels
}

// Symbol is the kernel's name in package simd.
func (k Kernel) Symbol() string {
	if k.Depthwise {
		return fmt.Sprint(k.Name, "Depthwise", k.Width)
	}
	return fmt.Sprint(k.Name, "Matrix", k.Width)
}

// PairsTaps reports whether each step of the kernel takes two taps.
func (k Kernel) PairsTaps() bool { return k.Depthwise && k.Finish != Float }
